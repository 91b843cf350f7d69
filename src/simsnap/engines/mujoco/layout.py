"""MuJoCo's structs as NumPy dtypes, from the headers of the installed build."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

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
    total = 0
    for product, names in _terms(extent):
        for name in names:
            product *= sizes[name]
        total += product
    return total


@functools.cache
def _terms(extent: str) -> list[tuple[int, list[str]]]:
    products = [product.split("*") for product in extent.replace(" ", "").split("+")]
    return [
        (math.prod(int(n) for n in factors if n.isdigit()), [n for n in factors if not n.isdigit()])
        for factors in products
    ]


def names(dtype: np.dtype[Any]) -> tuple[str, ...]:
    """A struct's fields, in order; none for any other dtype."""
    return dtype.names or ()


@functools.cache
def counts(dtype: np.dtype[np.void]) -> tuple[str, ...]:
    """The fields that count something."""
    return tuple(name for name in names(dtype) if name[0] == "n" and dtype[name].kind == "i")


def counted(record: np.void) -> dict[str, int]:
    """Their values."""
    found = values(record)
    return {name: found[name] for name in counts(record.dtype)}


def values(record: np.void) -> dict[str, Any]:
    """All of a struct's fields, with single numbers as Python's."""
    return dict(zip(names(record.dtype), record.item(), strict=True))


def copy_of(record: np.void) -> np.void:
    """Many times faster than NumPy's own copy, which goes field by field."""
    copied: np.void = np.frombuffer(bytearray(record.tobytes()), record.dtype)[0]
    return copied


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
        return tuple([sizes[n] if n in sizes else _evaluate(n, sizes) for n in self.extents])


class Place(NamedTuple):
    """Where an array lies in a buffer or an arena."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    offset: int

    @property
    def size(self) -> int:
        """In bytes."""
        return math.prod(self.shape) * self.dtype.itemsize


def places(
    record: np.void, block: str, arrays: Iterable[Pointer], sizes: Sizes
) -> dict[str, Place]:
    """Where a struct's pointers lead in its `buffer` or `arena`. A null one is left out."""
    addresses, found = values(record), {}
    for each in arrays:
        if address := addresses[each.name]:
            shape = each.shape(sizes)
            found[each.name] = Place(
                shape, each.dtype, address - addresses[block] if all(shape) else 0
            )
    return found


def views(memory: Any, arrays: Mapping[str, Place]) -> dict[str, np.ndarray]:
    """The arrays at these places in `memory`."""
    return {
        name: np.ndarray(shape, dtype, memory, at) for name, (shape, dtype, at) in arrays.items()
    }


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


def arena_size(data: Any) -> int:
    """Of an MjData, in bytes. Before MuJoCo 3 it was counted in numbers, as `nstack`."""
    return int(data.narena if hasattr(data, "narena") else data.nstack * NUMBER.itemsize)


def live_struct(owner: Any, name: str) -> np.void:
    """The struct behind an MjModel or MjData; writes go through."""
    dtype = struct(name)
    record: np.void = live_bytes(owner._address, dtype.itemsize, owner).view(dtype)[0]
    return record


def live_field(owner: Any, name: str, field: str) -> np.ndarray:
    """The bytes of a field inside that struct."""
    dtype = struct(name)
    return live_bytes(owner._address + offset(dtype, field), dtype[field].itemsize, owner)
