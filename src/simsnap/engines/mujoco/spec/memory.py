"""Reads and writes the C++ strings and vectors in a spec, and the pointer in a Python handle."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

from simsnap.engines._kit.memory import read_word
from simsnap.engines.mujoco import layout
from simsnap.engines.mujoco.library import function

import mujoco
import numpy as np

ADDRESS = ctypes.c_void_p
WORD = ctypes.sizeof(ADDRESS)
#: A std::vector is its start, its end and the end of its room, in every standard library.
VECTOR = 3 * WORD
# By the type that the headers give: the function that sets it, and the size of an item.
_FLAT = {
    "mjByteVec": ("mjs_setBuffer", 1),
    "mjDoubleVec": ("mjs_setDouble", 8),
    "mjFloatVec": ("mjs_setFloat", 4),
    "mjIntVec": ("mjs_setInt", 4),
}
_NESTED = {"mjIntVecVec": "mjs_appendIntVec", "mjFloatVecVec": "mjs_appendFloatVec"}
#: The Python type of each container's value.
CONTAINERS = {"mjString": str, "mjStringVec": tuple}
CONTAINERS |= dict.fromkeys(_FLAT, bytes) | dict.fromkeys(_NESTED, tuple)

Ranges = list[tuple[int, int]]


def target_slot(handle: Any) -> int:
    """Where a pybind11 object keeps the address of what it stands for."""
    return id(handle) + object.__basicsize__


def target(handle: Any) -> int:
    """That address."""
    return read_word(target_slot(handle))


def spec_address(spec: Any) -> int:
    """An MjSpec stands for a struct that begins with the address of the mjSpec."""
    return read_word(target(spec))


def call(name: str, *arguments: int | bytes | None) -> int:
    """Call a C function whose arguments and result are pointers."""
    return function(name, ADDRESS, *[ADDRESS] * len(arguments))(*arguments) or 0


def vector_bytes(address: int, seen: Ranges) -> bytes:
    """A vector's contents. The memory that was read is added to `seen`, here and below."""
    start, size = read_word(address), read_word(address + WORD) - read_word(address)
    seen.append((address, 2 * WORD))
    if not size:
        return b""
    seen.append((start, size))
    return ctypes.string_at(start, size)


def pointers_in(address: int, seen: Ranges) -> list[int]:
    """A vector of pointers."""
    return np.frombuffer(vector_bytes(address, seen), np.uintp).tolist()  # type: ignore[no-any-return]


def read(kind: str, address: int, seen: Ranges) -> Any:
    """A string as a str, a vector of numbers as bytes, and a vector of those as a tuple."""
    if not address:
        return CONTAINERS[kind]()
    if kind == "mjString":
        start = call("mjs_getString", address)
        text = ctypes.string_at(start)
        seen.append((address, VECTOR))
        if not address <= start < address + VECTOR - len(text):
            seen.append((start, len(text) + 1))
        return text.decode(errors="surrogateescape")
    if kind in _FLAT:
        return vector_bytes(address, seen)
    item, size = ("mjString", _string_size()) if kind == "mjStringVec" else ("mjIntVec", VECTOR)
    seen.append((address, 2 * WORD))
    return tuple(
        read(item, at, seen) for at in range(read_word(address), read_word(address + WORD), size)
    )


def encoded(text: str) -> bytes:
    """A string for C."""
    return text.encode(errors="surrogateescape")


def write(kind: str, address: int, value: Any) -> None:
    """Set what `read` gives. MuJoCo cannot empty a vector of vectors, so that is appended to."""
    if not address:
        return
    if kind == "mjString":
        call("mjs_setString", address, encoded(value))
    elif kind == "mjStringVec":
        call("mjs_setStringVec", address, b"")
        for text in value:
            call("mjs_appendString", address, encoded(text))
    elif kind in _FLAT:
        _pass_numbers(*_FLAT[kind], address, value)
    else:
        for row in value:
            _pass_numbers(_NESTED[kind], 4, address, row)


def _pass_numbers(name: str, item_size: int, address: int, numbers: bytes) -> None:
    count = len(numbers) // item_size
    function(name, None, ADDRESS, ADDRESS, ctypes.c_int)(address, numbers, count)


@functools.cache
def _string_size() -> int:
    spec = mujoco.MjSpec()
    skin = call("mjs_addSkin", spec_address(spec))
    vector = read_word(skin + layout.offset(layout.struct("mjsSkin"), "bodyname"))
    call("mjs_appendString", vector, b"one")
    return read_word(vector + WORD) - read_word(vector)
