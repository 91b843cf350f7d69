"""MjData, whole: the derived fields are a step old, so computing them again would change them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines.mujoco import indices, layout, plugins, records, shapes
from simsnap.engines.mujoco._native import DataCopier, DataState
from simsnap.engines.mujoco.following import keep
from simsnap.engines.mujoco.frame import BUFFER, Frame, copier_of
from simsnap.engines.mujoco.model import ENGINE, saved_contents
from simsnap.model.errors import MismatchError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

import mujoco
import numpy as np

_INLINE = ("solver", "solver_niter", "solver_nnz", "solver_fwdinv", "warning", "timer", "energy")
_FLEX_METRIC_SIZES = ("efm_active", "nefmK", "nefmdof", "nefmcon", "nefmconK", "nefmL")
_FLEX_METRIC = (
    *("efm_K_rownnz", "efm_K_rowadr", "efm_K_colind", "efm_dofid"),
    *("efm_con_ind", "efm_conK", "efm_L"),
)


class DataAdapter(Adapter):
    """One that the simulation lacks, such as a planner's scratch copy, is made from its model."""

    fixed = False

    def __init__(self) -> None:
        # Asking the bindings for the model and the address would cost a tenth of a small save.
        self._followed: dict[int, tuple[DataCopier, References]] = {}

    def _follow(self, data: Any) -> tuple[DataCopier, References]:
        plugins.check(data.model)
        return keep(self._followed, data, (copier_of(data), {"model": data.model}))

    def save(self, obj: Any) -> tuple[DataState, References]:
        copier, references = self._followed.get(id(obj)) or self._follow(obj)
        return copier.save(), references

    def restore(self, obj: Any, state: DataState) -> None:
        self._followed[id(obj)][0].restore(state)

    def engine(self, obj: Any, state: DataState) -> Engine:
        return ENGINE

    def describe(self, obj: Any, state: DataState, writer: Writer) -> Node:
        frame = Frame.unpack(state, obj.model)
        model = saved_contents(obj.model, writer.state_of(obj.model))
        return frame.node(shapes.scene(model.arrays, frame.arrays))

    def check(self, obj: Any, node: Node) -> None:
        if obj is not None:
            indices.check(Frame.read(node, obj), obj.model)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        model = loader.reference(node, "model")
        records.require(isinstance(model, mujoco.MjModel), "model", "is not an MjModel")
        if obj is None:
            obj = mujoco.MjData(model)
            self.check(obj, node)
        if obj.model is not model:
            raise MismatchError("in the snapshot this MjData belongs to another of the models")
        copier_of(obj).restore(Frame.read(node, obj).pack())
        return obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        # A flex's metric holds indices in forms that MuJoCo does not document. It is followed only
        # between mj_step1 and mj_step2, when it is what the positions give; else it is stale.
        holds_indices = obj.efm_active > 1 or any(getattr(obj, n) for n in _FLEX_METRIC_SIZES[1:])
        if obj.efm_active and holds_indices and not _metric_is_current(obj):
            obj.efm_active = 0

    def addresses(self, obj: Any, state: DataState) -> Mapping[int, str | None]:
        return {obj._address: ""}

    def locate(self, obj: Any, part: str) -> int:
        return int({"": obj._address}[part])

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        live = layout.live_struct(obj, "mjData")
        found = {name: layout.live_field(obj, "mjData", name) for name in _INLINE}
        found["arena"] = layout.live_bytes(obj, live["arena"], live["narena"])
        found |= {p.name: getattr(obj, p.name) for p in BUFFER if p.name != "plugin_data"}
        return {name: array for name, array in found.items() if array.size}


def _metric_is_current(data: Any) -> bool:
    fresh = mujoco.MjData(data.model)
    mujoco.mj_copyData(fresh, data.model, data)
    fresh.efm_active = 0
    mujoco.mj_fwdPosition(data.model, fresh)
    mujoco.mj_fwdVelocity(data.model, fresh)
    return _flex_metric(fresh) == _flex_metric(data)


def _flex_metric(data: Any) -> dict[str, object]:
    arrays = Frame.unpack(copier_of(data).save(), data.model).arrays
    found: dict[str, object] = {name: getattr(data, name) for name in _FLEX_METRIC_SIZES}
    return found | {name: arrays[name].tobytes() for name in arrays.keys() & _FLEX_METRIC}
