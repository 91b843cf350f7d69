"""MuJoCo's structs as NumPy dtypes, from the headers of the installed build."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from simsnap.engines._kit.gate import Unconfirmed
from simsnap.engines.mujoco import headers
from simsnap.engines.mujoco.library import NUMBER, callbacks_paused
from simsnap.engines.mujoco.records import counted, names

import mujoco
import numpy as np

_SCALARS: dict[str, Any] = {
    **dict.fromkeys(("char", "unsigned char", "uint8_t"), "u1"),
    **dict.fromkeys(("bool", "_Bool"), "?"),
    **dict.fromkeys(("size_t", "uintptr_t"), np.uintp),
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (16, 32, 64)},
    "double": "f8",
    "float": "f4",
    "int": "i4",
    "unsigned int": "u4",
    "mjtNum": NUMBER,
}
_TABLES = {"mjModel": "MJMODEL_POINTERS", "mjData": "MJDATA_POINTERS"}
_ARENA_TABLE = "MJDATA_ARENA_POINTERS"
# What may hold an address without being one of the arrays.
_OTHER_ADDRESSES = ("buffer", "arena", "threadpool")
_PROBE = """
<mujoco><worldbody>
  <body><joint frictionloss="1"/><geom size=".1"/></body>
</worldbody></mujoco>
"""


@functools.cache
def struct(name: str) -> np.dtype[np.void]:
    """A struct's dtype. Pointers are unsigned integers."""
    return _dtype(headers.fields(name))


def _dtype(kind: str | tuple[headers.Field, ...]) -> np.dtype[Any]:
    if not isinstance(kind, str):
        return np.dtype([(field.name, _field_dtype(field)) for field in kind], align=True)
    if kind in _SCALARS:
        scalar: np.dtype[Any] = np.dtype(_SCALARS[kind])
        return scalar
    if kind in headers.enums():
        return np.dtype(np.intc)
    alias = headers.aliases().get(kind, "struct")
    return struct(kind) if alias.startswith("struct") else _dtype(alias)


def _field_dtype(field: headers.Field) -> np.dtype[Any]:
    item = np.dtype(np.uintp) if field.is_pointer else _dtype(field.kind)
    shape = tuple(_evaluate(extent, headers.constants()) for extent in field.extents)
    return np.dtype((item, shape)) if shape else item


def _evaluate(extent: str, sizes: Mapping[str, int]) -> int:
    """A sum of products, such as `nmocap*3` or `mjNPOLY+1`."""
    return sum(
        math.prod(int(term) if term.isdigit() else sizes[term] for term in product.split("*"))
        for product in extent.replace(" ", "").split("+")
    )


def offset(dtype: np.dtype[np.void], field: str) -> int:
    """Where a field begins."""
    assert dtype.fields is not None
    return dtype.fields[field][1]


def without(dtype: np.dtype[np.void], cut: str) -> np.dtype[np.void]:
    """The struct with the bytes of one field taken out."""
    kept = [name for name in names(dtype) if name != cut]
    start, size = offset(dtype, cut), dtype[cut].itemsize
    offsets = [at - size if at > start else at for at in (offset(dtype, name) for name in kept)]
    formats = [dtype[name] for name in kept]
    return np.dtype(
        {"names": kept, "formats": formats, "offsets": offsets, "itemsize": dtype.itemsize - size}
    )


@dataclass(frozen=True, slots=True)
class Pointer:
    """A field that points to an array, whose shape is given by other fields."""

    name: str
    dtype: np.dtype[Any]
    extents: tuple[str, ...]

    def shape(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        """The array's shape, from the fields that `sizes_of` gives."""
        return tuple(sizes[n] if n in sizes else _evaluate(n, sizes) for n in self.extents)

    def view(self, memory: Any, start: int, sizes: Mapping[str, int]) -> np.ndarray:
        """The array, where it begins at `start` in `memory`."""
        shape = self.shape(sizes)
        return np.ndarray(shape, self.dtype, memory, start if all(shape) else 0)


@functools.cache
def pointers(name: str, *, in_arena: bool = False) -> tuple[Pointer, ...]:
    """The arrays in a struct's buffer, or in its arena, in the order of its fields."""
    shapes = headers.array_shapes(_ARENA_TABLE if in_arena else _TABLES[name])
    return tuple(
        Pointer(field.name, _dtype(field.kind), shapes[field.name])
        for field in headers.fields(name)
        if field.name in shapes
    )


def sizes_of(*records: np.void) -> dict[str, int]:
    """The counts in these structs, beside MuJoCo's constants."""
    sizes = dict(headers.constants())
    for record in records:
        sizes.update(counted(record))
    return sizes


class _Memory:
    def __init__(self, owner: object, address: int, size: int) -> None:
        self.owner = owner
        self.__array_interface__ = {"data": (address, False), "shape": (size,), "typestr": "|u1"}


def live_bytes(owner: object, address: int, size: int) -> np.ndarray:
    """Memory of `owner`, which the array keeps alive."""
    return np.asarray(_Memory(owner, int(address), int(size))) if size else np.empty(0, np.uint8)


def arena_size(data: np.void) -> int:
    """In bytes. Before MuJoCo 3 it was counted in numbers, as `nstack`."""
    is_counted_in_bytes = "narena" in names(data.dtype)
    return int(data["narena"]) if is_counted_in_bytes else int(data["nstack"]) * NUMBER.itemsize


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
@callbacks_paused()
def confirm() -> None:
    """Raise unless every field is where MuJoCo's own bindings find it, in a small scene."""
    model = mujoco.MjModel.from_xml_string(_PROBE)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_makeConstraint(model, data)
    if hasattr(mujoco, "mj_island"):
        mujoco.mj_island(model, data)
    records = {"mjModel": live_struct(model, "mjModel"), "mjData": live_struct(data, "mjData")}
    sizes = sizes_of(*records.values())
    for (name, record), owner in zip(records.items(), (model, data), strict=True):
        arrays = {each.name: each for each in (*pointers(name), *pointers(name, in_arena=True))}
        for field in headers.fields(name):
            is_address = field.is_pointer or field.kind == "uintptr_t"
            if is_address and field.name not in (*arrays, *_OTHER_ADDRESSES):
                raise Unconfirmed(f"{name}.{field.name} points to something new")
        if misplaced := _first_misplaced(arrays, record, owner, sizes):
            raise Unconfirmed(f"{name}.{misplaced} is not where its headers declare it")


def _first_misplaced(
    arrays: Mapping[str, Pointer], record: np.void, owner: Any, sizes: Mapping[str, int]
) -> str | None:
    for field in names(record.dtype):
        bound = getattr(owner, field, None)
        if isinstance(bound, np.ndarray) and field in arrays:
            found = (record[field], math.prod(arrays[field].shape(sizes)), arrays[field].dtype)
            is_absent = not (bound.size and record[field])
            fits = is_absent or found == (bound.ctypes.data, bound.size, bound.dtype)
        elif isinstance(bound, np.ndarray) and bound.base is None:  # The bindings made a copy.
            fits = np.array_equal(bound, record[field])
        elif isinstance(bound, np.ndarray):
            fits = bound.ctypes.data == owner._address + offset(record.dtype, field)
        else:
            fits = not isinstance(bound, int | float) or record[field] == bound
        if not fits:
            return field
    return None
