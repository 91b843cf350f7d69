"""Tells an edited model from another model."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from simsnap.engines.mujoco._native import differing
from simsnap.engines.mujoco.layout import Arrays, values
from simsnap.engines.mujoco.saved_state import (
    ModelArrays,
    local_scalars,
    structural_sizes,
)
from simsnap.engines.mujoco.validate.model import EDITABLE
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

import numpy as np

# Arrays of bytes are flags or pixels, except for these.
_FIXED_BYTES = ("names", "paths", "plugin_attr", "text_data", "body_simple")
_COMPILING_CALLS = frozenset({"from_xml_string", "MjSpec", "recompile"})


def another_model(difference: str) -> MismatchError:
    """The error for a snapshot that does not fit the live model."""
    return MismatchError(f"the snapshot is of another model: {difference}")


def may_differ(name: str, array: np.ndarray) -> bool:
    """Whether a file may give this array other values than the live model has."""
    if name == "wrap_prm":  # Holds the index of a side site, as a float.
        return False
    if array.dtype == np.uint8:
        return name not in _FIXED_BYTES
    return array.dtype.kind in "fb" or name.endswith(EDITABLE)


def check_sizes(node: Node, live: np.void) -> None:
    """Raise unless the saved model has as many of everything as the live one."""
    sizes = values(live)
    for name in structural_sizes(live.dtype):
        if (found := node.value(name, int)) != sizes[name]:
            raise another_model(f"its {name} is {found}, this one's is {sizes[name]}")


def check_edits(edited: Arrays, live: Arrays) -> None:
    """Raise if one of the arrays that differ is part of the model's structure."""
    # Names first, since they tell the user most.
    for name in sorted(edited, key=lambda name: name != "names"):
        if not may_differ(name, live[name]) and edited[name].tobytes() != live[name].tobytes():
            raise another_model(_difference(name, edited[name], live[name]))


def has_same_structure(one: ModelArrays, other: ModelArrays) -> bool:
    """Whether either model's memory can be copied over the other's, and they differ by edits."""
    kept = (*structural_sizes(one.header.dtype), *local_scalars(one.header.dtype))
    return all(one.header[name] == other.header[name] for name in kept) and all(
        may_differ(name, one.arrays[name]) for name in differing(other.comparable, one.comparable)
    )


def _difference(name: str, saved: np.ndarray, live: np.ndarray) -> str:
    if name == "names":
        pairs = zip(saved.tobytes().split(b"\0"), live.tobytes().split(b"\0"), strict=False)
        theirs, ours = next((a, b) for a, b in pairs if a != b)
        return f"it has the name {repr(theirs)[1:]} where this one has {repr(ours)[1:]}"
    index = int(np.argmax(saved.ravel() != live.ravel()))
    return f"its {name}[{index}] is {saved.flat[index]}, this one's is {live.flat[index]}"


def has_same_name(node: Node, live: ModelArrays) -> bool:
    """Whether both models have one name, which comes first among their names."""
    names = (node.array("names", np.uint8, (None,)), live.arrays["names"])
    return len({each.tobytes().partition(b"\0")[0] for each in names}) == 1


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
