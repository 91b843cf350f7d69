"""MuJoCo's structs as NumPy dtypes, from the tables that its wheel generates from its headers."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from simsnap.model.errors import UnsupportedError

import mujoco
import numpy as np
from mujoco.introspect import ast_nodes, enums, structs

_SCALARS = {
    "char": "u1",
    "double": "f8",
    "float": "f4",
    "int": "i4",
    "mjtBool": "?",
    "mjtByte": "u1",
    "mjtNum": "f8",
    "mjtSize": "i8",
    "size_t": "u8",
    "uint64_t": "u8",
    "uintptr_t": "u8",
}
_PROBE = """
<mujoco><worldbody>
  <body><joint frictionloss="1"/><geom size=".1"/></body>
</worldbody></mujoco>
"""


@functools.cache
def struct(name: str) -> np.dtype[np.void]:
    """A struct's dtype. Pointers are unsigned integers."""
    return _dtype(structs.STRUCTS[name])


def _dtype(declared: Any) -> np.dtype[Any]:
    if isinstance(declared, ast_nodes.PointerType):
        return np.dtype(np.uintp)
    if isinstance(declared, ast_nodes.ArrayType):
        return np.dtype((_dtype(declared.inner_type), declared.extents))
    if isinstance(declared, ast_nodes.ValueType):
        name = declared.name
        return np.dtype(_SCALARS[name]) if name in _SCALARS else struct(name)
    return np.dtype([(field.name, _dtype(field.type)) for field in declared.fields], align=True)


def offset(dtype: np.dtype[np.void], field: str) -> int:
    """Where a field begins."""
    assert dtype.fields is not None
    return dtype.fields[field][1]


def names(dtype: np.dtype[Any]) -> tuple[str, ...]:
    """A struct's fields, in order; none for any other dtype."""
    return dtype.names or ()


@dataclass(frozen=True, slots=True)
class Pointer:
    """A field that points to an array, whose shape is given by other fields."""

    name: str
    dtype: np.dtype[Any]
    extents: tuple[str, ...]

    def shape(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        """The array's shape, from the fields that `sizes_of` gives."""
        return tuple(
            math.prod(int(term) if term.isdigit() else sizes[term] for term in extent.split("*"))
            for extent in self.extents
        )

    def view(self, memory: Any, start: int, sizes: Mapping[str, int]) -> np.ndarray:
        """The array, where it begins at `start` in `memory`."""
        shape = self.shape(sizes)
        return np.ndarray(shape, self.dtype, memory, start if all(shape) else 0)


@functools.cache
def pointers(name: str) -> tuple[Pointer, ...]:
    """A struct's arrays, in order."""
    return tuple(
        Pointer(field.name, _dtype(field.type.inner_type), tuple(map(str, field.array_extent)))
        for field in structs.STRUCTS[name].fields
        if field.array_extent
    )


@functools.cache
def _constants() -> dict[str, int]:
    found = {name: value for name, value in vars(mujoco).items() if isinstance(value, int)}
    return found | dict(enums.ENUMS["mjtTextureRole"].values)


def sizes_of(*records: np.void) -> dict[str, int]:
    """The counts in these structs, beside MuJoCo's constants."""
    sizes = dict(_constants())
    for record in records:
        sizes.update({name: int(record[name]) for name in counts(record.dtype)})
    return sizes


@functools.cache
def counts(dtype: np.dtype[np.void]) -> tuple[str, ...]:
    """The fields that count something."""
    return tuple(name for name in names(dtype) if name[0] == "n" and dtype[name].kind == "i")


class _Memory:
    def __init__(self, owner: object, address: int, size: int) -> None:
        self.owner = owner
        self.__array_interface__ = {"data": (address, False), "shape": (size,), "typestr": "|u1"}


def live_bytes(owner: object, address: int, size: int) -> np.ndarray:
    """Memory of `owner`, which the array keeps alive."""
    return np.asarray(_Memory(owner, int(address), int(size))) if size else np.empty(0, np.uint8)


def live_struct(owner: Any, name: str) -> np.void:
    """The struct behind an MjModel or MjData; writes go through."""
    dtype = struct(name)
    record: np.void = live_bytes(owner, owner._address, dtype.itemsize).view(dtype)[0]
    return record


def live_field(owner: Any, name: str, field: str) -> np.ndarray:
    """The bytes of a field inside that struct."""
    dtype = struct(name)
    return live_bytes(owner, owner._address + offset(dtype, field), dtype[field].itemsize)


@functools.cache
def confirm() -> None:
    """Raise unless every field is where MuJoCo's own bindings find it, in a small scene."""
    version = mujoco.mj_versionString()
    if not version.startswith("4.2.") or mujoco.MJTNUM_BYTES != 8:
        raise UnsupportedError(
            f"MuJoCo {version} with {mujoco.MJTNUM_BYTES}-byte numbers is not confirmed; "
            "install mujoco 4.2 from PyPI"
        )
    model = mujoco.MjModel.from_xml_string(_PROBE)
    data = mujoco.MjData(model)
    # The user's callbacks must not see the probe, so only stages that call none are run.
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_makeConstraint(model, data)
    mujoco.mj_island(model, data)
    records = {"mjModel": live_struct(model, "mjModel"), "mjData": live_struct(data, "mjData")}
    sizes = sizes_of(*records.values())
    for (name, record), owner in zip(records.items(), (model, data), strict=True):
        if field := _first_misplaced(name, record, owner, sizes):
            raise UnsupportedError(
                f"{name}.{field} is not where MuJoCo {version} declares it; "
                "install mujoco 4.2 from PyPI"
            )


def _first_misplaced(name: str, record: np.void, owner: Any, sizes: dict[str, int]) -> str | None:
    arrays = {pointer.name: pointer for pointer in pointers(name)}
    for field in names(record.dtype):
        bound = getattr(owner, field, None)
        if isinstance(bound, np.ndarray) and field in arrays:
            found = (record[field], math.prod(arrays[field].shape(sizes)), arrays[field].dtype)
            is_absent = not (bound.size and record[field])
            fits = is_absent or found == (bound.ctypes.data, bound.size, bound.dtype)
        elif isinstance(bound, np.ndarray):
            fits = bound.ctypes.data == owner._address + offset(record.dtype, field)
        else:
            fits = not isinstance(bound, int | float) or record[field] == bound
        if not fits:
            return field
    return None
