"""NumPy's dtypes, arrays and scalars, to and from plain data that cannot name Python objects."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from simsnap.formats import limits
from simsnap.formats.plain import integer, listed, text
from simsnap.model.errors import FormatError, UnsupportedError

import numpy as np

_SIMPLE = re.compile(r"[<>|]([qQ]|[biufcSUV]\d{1,10}|[mM]8(\[\d{0,10}[A-Za-z]{1,2}\])?)")


def describe(dtype: np.dtype, depth: int = 0) -> Any:
    """`dtype` as a string, or as lists of strings and integers."""
    limits.require(depth, limits.DTYPE_DEPTH, "the nesting of a dtype")
    _check_overlap(dtype)
    if dtype.subdtype is not None:
        return ["subarray", describe(dtype.base, depth + 1), list(dtype.shape)]
    if dtype.names is not None and dtype.fields is not None:
        fields = []
        for name in dtype.names:
            inner, offset, *title = dtype.fields[name]
            fields.append([name, describe(inner, depth + 1), offset, *map(text, title)])
        return ["aligned" if dtype.isalignedstruct else "struct", fields, dtype.itemsize]
    if not _SIMPLE.fullmatch(dtype.str) or np.dtype(dtype.str) != dtype:
        raise UnsupportedError(f"a file cannot hold the dtype {dtype}; convert it, or exclude it")
    # `long long` equals `long` as a dtype, yet its scalars are of another class.
    return dtype.str[0] + dtype.char if dtype.char in "qQ" else dtype.str


def parse(description: Any, depth: int = 0) -> np.dtype:
    """The dtype that `describe` gave."""
    limits.require(depth, limits.DTYPE_DEPTH, "the nesting of a dtype")
    try:
        match description:
            case str() if _SIMPLE.fullmatch(description):
                return _simple(description)
            case ["subarray", inner, shape]:
                base = parse(inner, depth + 1)
                return np.dtype((base, checked_shape(shape, base)))
            case ["struct" | "aligned" as kind, fields, size]:
                return _structure(listed(fields), integer(size), kind == "aligned", depth)
    except (TypeError, ValueError, OverflowError, IndexError) as error:
        raise FormatError(f"{description!r:.80} is not a dtype: {error}") from error
    raise FormatError(f"{description!r:.80} is not a dtype")


@lru_cache(maxsize=256)
def _simple(description: str) -> np.dtype:
    dtype = np.dtype(description)
    # NumPy divides by a time unit's multiple, and some versions let a size wrap around.
    if dtype.itemsize < 0 or (dtype.kind in "mM" and np.datetime_data(dtype)[1] < 1):
        raise ValueError("its size or unit is out of range")
    return dtype


def _structure(fields: Sequence[Any], size: int, aligned: bool, depth: int) -> np.dtype:
    fields = [listed(field) for field in fields]
    layout: Any = {
        "names": [text(field[0]) for field in fields],
        "formats": [parse(field[1], depth + 1) for field in fields],
        "offsets": [integer(field[2]) for field in fields],
        "titles": [text(field[3]) if len(field) > 3 else None for field in fields],
        "itemsize": size,
    }
    for dtype, offset in zip(layout["formats"], layout["offsets"], strict=True):
        if not 0 <= offset <= size - dtype.itemsize:
            raise ValueError("a field lies outside its record")
    structure: np.dtype = np.dtype(layout, align=aligned)
    _check_overlap(structure)
    return structure


@lru_cache(maxsize=256)
def _text_fields(dtype: np.dtype) -> dict[str, int]:
    """The fields that hold Unicode, each with how many bytes of it."""
    sizes = {name: _text_bytes(dtype[name]) for name in dtype.names or ()}
    return {name: size for name, size in sizes.items() if size}


def _text_bytes(dtype: np.dtype) -> int:
    if dtype.base.kind == "U":
        return dtype.itemsize
    return (
        math.prod(dtype.shape) * sum(_text_fields(dtype.base).values()) if dtype.kind == "V" else 0
    )


def _check_overlap(dtype: np.dtype) -> None:
    """Each text field is checked, so a heap of them over the same bytes would take forever."""
    limits.require(_text_bytes(dtype), dtype.itemsize, "the size of a record's text fields")


def checked_shape(lengths: Any, dtype: np.dtype) -> tuple[int, ...]:
    """`lengths` as the shape of an array of `dtype`."""
    limits.require(len(listed(lengths)), limits.DIMENSIONS, "an array's number of dimensions")
    shape = tuple(map(integer, lengths))
    if min(shape, default=0) < 0:
        raise FormatError(f"{list(shape)} is not a shape")
    size = math.prod(shape) * dtype.itemsize
    limits.require(size, limits.SNAPSHOT_BYTES, "an array's size in bytes")
    if size == 0:
        extent = max(math.prod(filter(None, shape)), dtype.itemsize)
        limits.require(extent, limits.EMPTY_ARRAY_EXTENT, "the extent of an empty array")
    return shape


def raw(array: np.ndarray) -> memoryview:
    """The bytes of `array` in C order, not copied if they lie so already."""
    if not array.nbytes:
        return memoryview(b"")
    if array.dtype.names is not None:
        # Copied field by field, records would lose the bytes between their fields.
        array = array.view(f"V{array.itemsize}")
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def over(buffer: Any, size: int, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    """An array over the first `size` bytes of a read-only buffer."""
    if size != math.prod(shape) * dtype.itemsize or dtype.subdtype is not None:
        raise FormatError(f"{size} bytes are not an array of {dtype}{list(shape)}")
    array: np.ndarray = np.ndarray(shape, dtype, buffer)
    check_characters(array)
    return array


def check_characters(array: np.ndarray) -> None:
    """NumPy would make broken Python strings of numbers that are no code points."""
    if array.dtype.kind == "V" and array.nbytes:
        for name in _text_fields(array.dtype):
            dimensions = array.ndim + array.dtype[name].ndim
            limits.require(dimensions, limits.DIMENSIONS, "a field's number of dimensions")
            check_characters(array[name])
    if array.dtype.kind == "U" and array.nbytes:
        points = np.frombuffer(raw(array), f"{array.dtype.str[0]}u4")
        if points.max() > sys.maxunicode:
            raise FormatError("an array of strings holds something other than characters")


def scalar_bytes(scalar: np.generic) -> bytes:
    """The bytes of a scalar. An empty string has none, whatever NumPy says."""
    return scalar.tobytes()[: scalar.dtype.itemsize]


def scalar_of(array: np.ndarray) -> Any:
    """The scalar in a 0-d array, with the trailing NULs that indexing would drop."""
    if array.shape:
        raise FormatError(f"a scalar cannot have the shape {list(array.shape)}")
    if array.dtype.kind == "S":
        return np.bytes_(array.tobytes())
    if array.dtype.kind == "U":
        points = np.frombuffer(raw(array), f"{array.dtype.str[0]}u4")
        return np.str_("".join(map(chr, points.tolist())))
    return array[()]
