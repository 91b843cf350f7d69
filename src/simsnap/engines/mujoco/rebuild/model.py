"""Models that the run compiled after the build, with other bodies than the live model has.

Only a simulation that can compile models gets such a one from a file. For any other, a model of
another structure means a file of another simulation.
"""

from __future__ import annotations

import ctypes
from typing import Any

from simsnap.engines._kit.nodes import component, require
from simsnap.engines.mujoco import decode, layout, ownership, plugins, saved_state
from simsnap.engines.mujoco.library import function
from simsnap.engines.mujoco.validate.model import check_header
from simsnap.model.errors import FormatError
from simsnap.model.tree import Node

import mujoco
import numpy as np

_MODEL = layout.struct("mjModel")
_PART = "compilation"
_OWN = saved_state.local_scalars(_MODEL)


def is_whole(node: Node) -> bool:
    """Whether a model can be made from the tree."""
    return any(each.name == _PART for each in node.components)


def read_signature(node: Node, record: np.void) -> None:
    """`bind` compares it with the spec's."""
    if "signature" in _OWN and is_whole(node):
        decode.read_fields(component(node, _PART), record, ["signature"])


def make(node: Node) -> Any:
    """The model in an untrusted tree. MuJoCo checks it as it does any binary model file."""
    node = decode.model_values(node)
    record, own = np.zeros(1, _MODEL), component(node, _PART)
    decode.read_fields(node, record[0], saved_state.structural_sizes(_MODEL))
    decode.read_fields(own, record[0], _OWN)
    decode.read_options(node, record[0])
    check_header(record[0])
    sizes = layout.sizes_of(record[0])
    arrays = {}
    for pointer in layout.pointers("mjModel"):
        shape = pointer.shape(sizes)
        require(min(shape) >= 0, pointer.name, "has a negative size")
        source = own if saved_state.is_local(pointer.name) else node
        found = source.array(pointer.name, pointer.dtype, shape) if all(shape) else np.zeros(1)
        arrays[pointer.name] = np.ascontiguousarray(found)
        record[pointer.name] = arrays[pointer.name].ctypes.data
    slots = arrays["plugin"].tolist() if sizes["nplugin"] else ()
    require(all(map(plugins.is_registered, slots)), "plugin", "is not registered")
    model = _loaded(record.ctypes.data)
    live = layout.live_struct(model, "mjModel")
    decode.read_options(node, live)
    read_signature(node, live)
    ownership.remade.add(model)
    return model


def _loaded(struct: int) -> Any:
    size = function("mj_sizeModel", ctypes.c_int, ctypes.c_void_p)(struct)
    require(size > 0, "the model", "is too large")
    binary = ctypes.create_string_buffer(size)
    save = function("mj_saveModel", None, *[ctypes.c_void_p] * 3, ctypes.c_int64)
    save(struct, None, binary, size)
    try:
        return mujoco.MjModel.from_binary_path("saved.mjb", {"saved.mjb": binary.raw})
    except (ValueError, mujoco.FatalError) as error:
        raise FormatError(f"MuJoCo rejects the saved model: {error}") from error
