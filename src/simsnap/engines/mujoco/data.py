"""MjData, whole: the derived fields are a step old, so computing them again would change them."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.engines.mujoco import layout, ownership, plugins, public_tree, records, shapes
from simsnap.engines.mujoco._native import DataCopier, DataState
from simsnap.engines.mujoco.frame import BUFFER, Frame, copier_of
from simsnap.engines.mujoco.handles import OwnerAdapter
from simsnap.engines.mujoco.model import saved_contents
from simsnap.engines.mujoco.per_object_cache import keep
from simsnap.engines.mujoco.records import names
from simsnap.model.tree import Node

import mujoco
import numpy as np

_DATA = layout.struct("mjData")
_INLINE = tuple(name for name in names(_DATA) if _DATA[name].shape)
_FLEX_METRIC_SIZES = tuple(
    name for name in ("nefmK", "nefmdof", "nefmcon", "nefmconK", "nefmL") if name in names(_DATA)
)
_FLEX_METRIC = (
    *("efm_K_rownnz", "efm_K_rowadr", "efm_K_colind", "efm_dofid"),
    *("efm_con_ind", "efm_conK", "efm_L"),
)


class DataAdapter(OwnerAdapter):
    """One that the simulation lacks, such as a planner's scratch copy, is made from its model."""

    fixed = False
    is_world = True

    def __init__(self) -> None:
        # Asking the bindings for the model and the address would cost a tenth of a small save.
        self._followed: dict[int, tuple[DataCopier, References]] = {}

    def _follow(self, data: Any, model: Any) -> tuple[DataCopier, References]:
        if model is not None:
            plugins.check(model)
        return keep(self._followed, data, (copier_of(data), {"model": model}))

    def save(self, obj: Any) -> tuple[DataState, References]:
        copier, references = self._followed.get(id(obj)) or self._follow(obj, obj.model)
        return copier.save(), references

    def restore(self, obj: Any, state: DataState) -> None:
        self._followed[id(obj)][0].restore(state)

    def describe(self, obj: Any, state: DataState, writer: Writer) -> Node:
        model = ownership.saved_model(obj, writer)
        frame = Frame.unpack(state, obj, model)
        if model is None:
            return frame.node()
        contents = saved_contents(model, writer.state_of(model))
        return frame.node(shapes.scene(contents.arrays, frame.arrays))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # Checked here, as the indices have to fit the model that the restore gives.
        model, data = ownership.destination(obj, node, loader)
        if model is not None and records.part(node, "constraints").get("offsets") is None:
            public_tree.load(model, data, node)
        else:
            copier_of(data).restore(Frame.read(node, data, model).pack())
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
        found["arena"] = layout.live_bytes(obj, live["arena"], layout.arena_size(live))
        found |= {p.name: getattr(obj, p.name) for p in BUFFER if p.name != "plugin_data"}
        return {name: array for name, array in found.items() if array.size}


class DataWithoutModelAdapter(DataAdapter):
    """For the versions whose MjData has no `model`: it is looked for in the simulation."""

    last = True

    def save(self, obj: Any, objects: Sequence[Any] = ()) -> tuple[DataState, References]:
        model = ownership.find_model(obj, objects)
        copier, _ = self._followed.get(id(obj)) or self._follow(obj, model)
        return copier.save(), {"model": model}


def _metric_is_current(data: Any) -> bool:
    fresh = copy.copy(data)
    fresh.efm_active = 0
    mujoco.mj_fwdPosition(data.model, fresh)
    mujoco.mj_fwdVelocity(data.model, fresh)
    return _flex_metric(fresh) == _flex_metric(data)


def _flex_metric(data: Any) -> dict[str, object]:
    arrays = Frame.unpack(copier_of(data).save(), data, data.model).arrays
    found: dict[str, object] = {n: getattr(data, n) for n in ("efm_active", *_FLEX_METRIC_SIZES)}
    return found | {name: arrays[name].tobytes() for name in arrays.keys() & _FLEX_METRIC}
