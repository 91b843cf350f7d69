"""The public tier: MuJoCo's own copies in memory, and all that its bindings show in files."""

from __future__ import annotations

import copy
import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines.mujoco import (
    bindings,
    decode,
    encode,
    geometry,
    ownership,
    plugins,
    scene_match,
)
from simsnap.engines.mujoco.adapters.accessors import OwnerAdapter
from simsnap.engines.mujoco.library import function
from simsnap.engines.mujoco.per_object_cache import keep
from simsnap.engines.mujoco.rebuild import arena
from simsnap.engines.mujoco.saved_state import MODEL_STRUCTS, ModelArrays, derived
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Node

import mujoco
import numpy as np


def _call(name: str, *structs: Any) -> None:
    pointers = [ctypes.c_void_p] * len(structs)
    function(name, ctypes.c_void_p, *pointers)(*(each._address for each in structs))


def _contents(model: Any) -> ModelArrays:
    return ModelArrays(bindings.record_of(model, with_arrays=False), bindings.arrays_of(model))


def _serialised(model: Any) -> bytes:
    buffer = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, buffer)
    return buffer.tobytes()


class ModelAdapter(OwnerAdapter):
    """Snapshots share one copy of the model for as long as it does not change."""

    def __init__(self) -> None:
        self._last: dict[int, dict[bytes, Any]] = {}

    def save(self, obj: Any) -> tuple[Any, References]:
        last = self._last.get(id(obj)) or keep(self._last, obj, {})
        if (contents := _serialised(obj)) not in last:
            ownership.note_owner(obj)
            last.clear()
            last[contents] = copy.copy(obj)
        return last[contents], None

    def restore(self, obj: Any, state: Any) -> None:
        _call("mj_copyModel", obj, state)

    def blank(self, obj: Any) -> Any:
        return ownership.copy_model(obj)

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        if twin is None:
            return self.blank(state)
        if not scene_match.has_same_structure(_contents(twin), _contents(state)):
            return NotImplemented
        self.restore(twin, state)
        return twin

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        return encode.model_node(_contents(state))

    def check(self, obj: Any, node: Node) -> None:
        decode.read_model(node, _contents(obj))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        live = _contents(obj)
        saved = decode.read_model(node, live)
        for name, array in saved.arrays.items():
            live.arrays[name][...] = array
        restored = (*derived(saved.header.dtype), *MODEL_STRUCTS)
        bindings.assign(obj, saved.header[list(restored)])
        return obj

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        options = {f"opt.{name}": each for name, each in bindings.arrays_of(obj.opt).items()}
        return {
            name: each for name, each in (bindings.arrays_of(obj) | options).items() if each.size
        }


class DataAdapter(OwnerAdapter):
    """Each snapshot holds an MjData of its own."""

    fixed = False
    is_world = True
    last = not ownership.KNOWS_ITS_MODEL

    def save(self, obj: Any, objects: Sequence[Any] = ()) -> tuple[Any, References]:
        model = ownership.find_model(obj, objects) if self.last else obj.model
        if model is None:
            raise UnsupportedError(ownership.HOLD_THE_MODEL)
        plugins.check(model)
        ownership.note_owner(obj)
        return (model, copy.copy(obj)), {"model": model}

    def restore(self, obj: Any, state: Any) -> None:
        _call("mj_copyData", obj, *state)

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        model, twin = ownership.twin_data(twin, obj, twins)
        if twin is None:
            return NotImplemented
        self.restore(twin, (model, state[1]))
        return twin

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        model, data = state
        shapes = geometry.Shapes(bindings.arrays_of(writer.state_of(model)))
        return encode.public_data_node(data, shapes.scene(bindings.arrays_of(data)))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        model, data = ownership.destination(obj, cls, node, loader)
        arena.load(model, data, node)
        return data

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        return {name: each for name, each in bindings.arrays_of(obj).items() if each.size}
