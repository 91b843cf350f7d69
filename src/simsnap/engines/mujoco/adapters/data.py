"""MjData, whole: the derived fields are a step old, so computing them again would change them."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.memory import live_bytes
from simsnap.engines._kit.nodes import component
from simsnap.engines.mujoco import decode, encode, layout, ownership, plugins
from simsnap.engines.mujoco._native import DataCopier, DataLayout, DataState
from simsnap.engines.mujoco.adapters.accessors import OwnerAdapter
from simsnap.engines.mujoco.followed_model import follow
from simsnap.engines.mujoco.layout import names
from simsnap.engines.mujoco.per_object_cache import keep
from simsnap.engines.mujoco.rebuild import arena
from simsnap.engines.mujoco.saved_state import DataArrays, data_fields
from simsnap.model.tree import Node

import mujoco
import numpy as np

_DATA = layout.struct("mjData")
_INLINE = tuple(name for name in names(_DATA) if _DATA[name].shape)
_IN_BUFFER = tuple(each.name for each in data_fields().in_buffer if each.name != "plugin_data")
_FLEX_METRIC_SIZES = tuple(
    name for name in ("nefmK", "nefmdof", "nefmcon", "nefmconK", "nefmL") if name in names(_DATA)
)
_FLEX_METRIC = (
    *("efm_K_rownnz", "efm_K_rowadr", "efm_K_colind", "efm_dofid"),
    *("efm_con_ind", "efm_conK", "efm_L"),
)


def _native_layout() -> DataLayout:
    fields, at = data_fields(), {name: layout.offset(_DATA, name) for name in names(_DATA)}
    runs = (list(run) for skip, run in groupby(at, fields.skipped.__contains__) if not skip)
    return DataLayout(
        size=_DATA.itemsize,
        islands=fields.islands,
        iterations=fields.iterations,
        entry=layout.struct("mjSolverStat").itemsize,
        written=[(at[run[0]], at[run[-1]] + _DATA[run[-1]].itemsize - at[run[0]]) for run in runs],
        into_arena=[at[each.name] for each in fields.in_arena],
        solver_niter=at[fields.iteration_counts],
        **{n: at[n] for n in ("solver", "parena", "buffer", "arena", "nplugin", "plugin_data")},
    )


_NATIVE_LAYOUT = _native_layout()


def copier_of(data: Any) -> DataCopier:
    """What saves and restores this MjData, for as long as it lives."""
    trees = data.model.ntree if ownership.KNOWS_ITS_MODEL else data_fields().islands
    return DataCopier(_NATIVE_LAYOUT, data._address, data.nbuffer, layout.arena_size(data), trees)


class DataAdapter(OwnerAdapter):
    """One that the simulation lacks, such as a planner's scratch copy, is made from its model."""

    fixed = False
    is_world = True
    last = not ownership.KNOWS_ITS_MODEL

    def __init__(self) -> None:
        # Asking the bindings for the model and the address would cost a tenth of a small save.
        self._copiers: dict[int, tuple[DataCopier, References]] = {}

    def _add_copier(self, data: Any, model: Any) -> tuple[DataCopier, References]:
        if model is not None:
            plugins.check(model)
        ownership.note_owner(data)
        return keep(self._copiers, data, (copier_of(data), {"model": model}))

    def save(self, obj: Any, objects: Sequence[Any] = ()) -> tuple[DataState, References]:
        if self.last:
            model = ownership.find_model(obj, objects)
            copier, _ = self._copiers.get(id(obj)) or self._add_copier(obj, model)
            return copier.save(), {"model": model}
        copier, references = self._copiers.get(id(obj)) or self._add_copier(obj, obj.model)
        return copier.save(), references

    def restore(self, obj: Any, state: DataState) -> None:
        self._copiers[id(obj)][0].restore(state)

    def transfer(self, twin: Any, obj: Any, state: DataState, twins: Twins) -> Any:
        model, twin = ownership.twin_data(twin, obj, twins)
        if twin is None:
            return NotImplemented
        copier, _ = self._copiers.get(id(twin)) or self._add_copier(twin, model)
        copier.restore(state)
        return twin

    def describe(self, obj: Any, state: DataState, writer: Writer) -> Node:
        model = ownership.saved_model(obj, writer)
        saved = DataArrays.from_parts(state.parts(), obj, model)
        if model is None:
            return encode.data_node(saved)
        shapes = follow(model).saved(writer.state_of(model)).shapes
        return encode.data_node(saved, shapes.scene(saved.arrays))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # Checked here, as the indices have to fit the model that the restore gives.
        model, data = ownership.destination(obj, cls, node, loader)
        if model is not None and component(node, "constraints").get("offsets") is None:
            arena.load(model, data, node)  # The public tier wrote it.
        else:
            copier, _ = self._copiers.get(id(data)) or self._add_copier(data, model)
            copier.restore(DataState(decode.read_data(node, data, model).parts()))
        return data

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        # A flex's metric holds indices in forms that MuJoCo does not document. It is followed only
        # between mj_step1 and mj_step2, when it is what the positions give; else it is stale.
        active = getattr(obj, "efm_active", 0)
        holds_indices = active > 1 or any(getattr(obj, name) for name in _FLEX_METRIC_SIZES)
        if active and holds_indices and not _metric_is_current(obj):
            obj.efm_active = 0

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        live = layout.live_struct(obj, "mjData")
        found = {name: layout.live_field(obj, "mjData", name) for name in _INLINE}
        found["arena"] = live_bytes(live["arena"], layout.arena_size(obj), obj)
        found |= {name: getattr(obj, name) for name in _IN_BUFFER}
        return {name: array for name, array in found.items() if array.size}


def _metric_is_current(data: Any) -> bool:
    fresh = copy.copy(data)
    fresh.efm_active = 0
    mujoco.mj_fwdPosition(data.model, fresh)
    mujoco.mj_fwdVelocity(data.model, fresh)
    return _flex_metric(fresh) == _flex_metric(data)


def _flex_metric(data: Any) -> dict[str, object]:
    arrays = DataArrays.from_parts(copier_of(data).save().parts(), data, data.model).arrays
    found: dict[str, object] = {n: getattr(data, n) for n in ("efm_active", *_FLEX_METRIC_SIZES)}
    return found | {name: arrays[name].tobytes() for name in arrays.keys() & _FLEX_METRIC}
