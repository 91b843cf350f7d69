"""What MuJoCo's Python bindings show of a struct, found by looking, so that any version fits."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np


def properties(obj: object) -> dict[str, property]:
    """The fields of one of MuJoCo's objects, without any that a subclass adds."""
    return _properties(obj.__class__.__mro__)


@functools.cache
def _properties(classes: tuple[type, ...]) -> dict[str, property]:
    own = next(base for base in classes if base.__module__.startswith("mujoco._"))
    members = vars(own).items()
    return {name: each for name, each in members if isinstance(each, property) and name[0] != "_"}


def is_struct(value: object) -> bool:
    """Whether it is a struct inside another, such as `model.vis.map`."""
    return type(value).__qualname__.startswith(("MjOption", "MjStatistic", "MjVisual"))


def record_of(obj: Any, only: Iterable[str] = (), *, with_arrays: bool = True) -> np.void:
    """A copy of the numbers, arrays and inner structs, under the names that C gives them."""
    values = {}
    for name in only or properties(obj):
        value = getattr(obj, name)
        if is_struct(value):
            values[name.rstrip("_")] = np.asarray(record_of(value))
        elif isinstance(value, int | float | str) or (
            with_arrays and isinstance(value, np.ndarray)
        ):
            values[name] = np.asarray(value, _dtype(value))
    record: np.void = np.zeros(1, [(name, v.dtype, v.shape) for name, v in values.items()])[0]
    for name, value in values.items():
        record[name] = value
    return record


def _dtype(value: object) -> Any:
    if isinstance(value, str):
        return "U100"  # A geom's label.
    if type(value) is not int:
        return None
    return np.int64 if value < 2**63 else np.uint64


def assign(obj: Any, record: np.void) -> None:
    """Write back what `record_of` took, as far as the bindings allow."""
    held = record.dtype.names or ()
    for name, member in properties(obj).items():
        if name.rstrip("_") not in held:
            continue
        value = record[name.rstrip("_")]
        if value.dtype.names:
            assign(getattr(obj, name), value)
        elif value.ndim:
            getattr(obj, name)[...] = value
        elif member.fset:
            setattr(obj, name, value.item())


def arrays_of(obj: Any) -> dict[str, np.ndarray]:
    """The live arrays. Text, which the bindings copy, is a read-only array of bytes."""
    found = {}
    for name in properties(obj):
        value = getattr(obj, name)
        if isinstance(value, bytes):
            found[name] = np.frombuffer(value, np.uint8)
        elif isinstance(value, np.ndarray):
            found[name] = value
    return found
