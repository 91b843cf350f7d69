"""Models that the run compiled after the build, with other bodies than the live model has.

Only a simulation that can compile models gets such a one from a file. For any other, a model of
another structure means a file of another simulation.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from simsnap.engines.mujoco import edits, layout, model_tree, ownership, plugins, records
from simsnap.engines.mujoco.library import function
from simsnap.engines.mujoco.model_tree import Contents
from simsnap.model.errors import FormatError
from simsnap.model.tree import Component, Datum, Node

import mujoco
import numpy as np

_MODEL = layout.struct("mjModel")
_COMPILING_CALLS = frozenset({"from_xml_string", "MjSpec", "recompile"})
_PART = "compilation"
_OWN = tuple(n for n in (*model_tree.LOCAL_SIZES, "signature") if n in records.names(_MODEL))


def compiles_models(objects: Iterable[Any]) -> bool:
    """Whether a simulation holds a spec, or code that compiles generated text."""
    classes: set[Any] = set(map(type, objects))
    return any(cls.__name__ == "MjSpec" or _has_compiling_method(cls) for cls in classes)


@functools.lru_cache(maxsize=1024)
def _has_compiling_method(cls: type) -> bool:
    members = (m for base in cls.__mro__ for name, m in vars(base).items() if name != "__init__")
    functions = (m.__func__ if isinstance(m, classmethod | staticmethod) else m for m in members)
    return any(
        not _COMPILING_CALLS.isdisjoint(each.__code__.co_names)
        for each in functions
        if isinstance(each, FunctionType)
    )


def extras(model: Any, saved: Contents) -> Component:
    """What the tree needs besides, for the model to be made from it. None of it ever changes."""
    paths = (Datum.of(n, a) for n, a in saved.arrays.items() if a.size and model_tree.is_local(n))
    own = records.field_data(layout.live_struct(model, "mjModel"), _OWN)
    return Component(_PART, "mjModel", internal=(*own, *paths))


def is_whole(node: Node) -> bool:
    """Whether a model can be made from the tree."""
    return any(component.name == _PART for component in node.components)


def read_signature(node: Node, record: np.void) -> None:
    """`bind` compares it with the spec's."""
    if "signature" in _OWN and is_whole(node):
        records.read_fields(records.part(node, _PART), record, ["signature"])


def is_kin(node: Node, live: Contents) -> bool:
    """Whether both models have one name, which comes first among their names."""
    names = (node.array("names", np.uint8, (None,)), live.arrays["names"])
    return len({each.tobytes().partition(b"\0")[0] for each in names}) == 1


def make(node: Node) -> Any:
    """The model in an untrusted tree. MuJoCo checks it as it does any binary model file."""
    records.check_layout(node)
    record, own = np.zeros(1, _MODEL), records.part(node, _PART)
    records.read_fields(node, record[0], model_tree.structural_sizes(_MODEL))
    records.read_fields(own, record[0], _OWN)
    model_tree.read_options(node, record[0])
    edits.check_header(record[0])
    sizes = layout.sizes_of(record[0])
    arrays = {}
    for pointer in layout.pointers("mjModel"):
        shape = pointer.shape(sizes)
        records.require(min(shape) >= 0, pointer.name, "has a negative size")
        source = own if model_tree.is_local(pointer.name) else node
        found = source.array(pointer.name, pointer.dtype, shape) if all(shape) else np.zeros(1)
        arrays[pointer.name] = np.ascontiguousarray(found)
        record[pointer.name] = arrays[pointer.name].ctypes.data
    slots = arrays["plugin"].tolist() if sizes["nplugin"] else ()
    records.require(all(map(plugins.is_registered, slots)), "plugin", "is not registered")
    model = _loaded(record.ctypes.data)
    live = layout.live_struct(model, "mjModel")
    model_tree.read_options(node, live)
    read_signature(node, live)
    ownership.remade.add(model)
    return model


def _loaded(struct: int) -> Any:
    size = function("mj_sizeModel", ctypes.c_int, ctypes.c_void_p)(struct)
    records.require(size > 0, "the model", "is too large")
    binary = ctypes.create_string_buffer(size)
    save = function("mj_saveModel", None, *[ctypes.c_void_p] * 3, ctypes.c_int64)
    save(struct, None, binary, size)
    try:
        return mujoco.MjModel.from_binary_path("saved.mjb", {"saved.mjb": binary.raw})
    except (ValueError, mujoco.FatalError) as error:
        raise FormatError(f"MuJoCo rejects the saved model: {error}") from error
