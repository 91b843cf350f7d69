"""MuJoCo's structs as NumPy dtypes, from the headers of the installed build."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from simsnap.engines._kit.memory import live_bytes
from simsnap.engines.mujoco import headers
from simsnap.engines.mujoco.library import NUMBER

import numpy as np

Arrays = Mapping[str, np.ndarray]
Sizes = Mapping[str, int]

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


def _evaluate(extent: str, sizes: Sizes) -> int:
    """A sum of products, such as `nmocap*3` or `mjNPOLY+1`."""
    return sum(
        math.prod(int(term) if term.isdigit() else sizes[term] for term in product.split("*"))
        for product in extent.replace(" ", "").split("+")
    )


def names(dtype: np.dtype[Any]) -> tuple[str, ...]:
    """A struct's fields, in order; none for any other dtype."""
    return dtype.names or ()


@functools.cache
def counts(dtype: np.dtype[np.void]) -> tuple[str, ...]:
    """The fields that count something."""
    return tuple(name for name in names(dtype) if name[0] == "n" and dtype[name].kind == "i")


def counted(record: np.void) -> dict[str, int]:
    """Their values."""
    return {name: int(record[name]) for name in counts(record.dtype)}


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

    def shape(self, sizes: Sizes) -> tuple[int, ...]:
        """The array's shape, from the fields that `sizes_of` gives."""
        return tuple(sizes[n] if n in sizes else _evaluate(n, sizes) for n in self.extents)

    def view(self, memory: Any, start: int, sizes: Sizes) -> np.ndarray:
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


def arena_size(data: np.void) -> int:
    """In bytes. Before MuJoCo 3 it was counted in numbers, as `nstack`."""
    is_counted_in_bytes = "narena" in names(data.dtype)
    return int(data["narena"]) if is_counted_in_bytes else int(data["nstack"]) * NUMBER.itemsize


def live_struct(owner: Any, name: str) -> np.void:
    """The struct behind an MjModel or MjData; writes go through."""
    dtype = struct(name)
    record: np.void = live_bytes(owner._address, dtype.itemsize, owner).view(dtype)[0]
    return record


def live_field(owner: Any, name: str, field: str) -> np.ndarray:
    """The bytes of a field inside that struct."""
    dtype = struct(name)
    return live_bytes(owner._address + offset(dtype, field), dtype[field].itemsize, owner)
