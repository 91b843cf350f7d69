"""Bullet's objects in a connection's heap. Every address here comes from the engine itself."""

from __future__ import annotations

import functools
import re
import struct
from collections.abc import Sequence

from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet.fields.table import INDEX, Layout, bytes_of

import numpy as np
import pybullet

_POINTER, _INTEGER = struct.Struct("<Q"), struct.Struct("<i")
# btAlignedObjectArray and b3AlignedObjectArray.
_SIZE, _CAPACITY, _DATA, _OWNS_DATA = 4, 8, 16, 24
# btHashMap and b3HashMap: four such arrays.
_BUCKETS, _NEXT, _VALUES, _KEYS = 0, 32, 64, 96


class Unreachable(Exception):
    """The world has something that fields do not cover. The text completes "replay because"."""


class Memory:
    """Reads and writes the heap as it is now, and calls Bullet's own functions on it."""

    def __init__(self, connection: _native.Connection) -> None:
        self.connection = connection
        self._start, self._heap = connection.heap()
        self._bytes = np.frombuffer(self._heap, np.uint8)

    def _at(self, address: int) -> int:
        if not 0 <= address - self._start < len(self._heap):
            raise Unreachable("an object of Bullet's is not where simsnap expects it")
        return address - self._start

    def pointer(self, address: int) -> int:
        value: int = _POINTER.unpack_from(self._heap, self._at(address))[0]
        return value

    def integer(self, address: int) -> int:
        value: int = _INTEGER.unpack_from(self._heap, self._at(address))[0]
        return value

    def set_pointer(self, address: int, value: int) -> None:
        _POINTER.pack_into(self._heap, self._at(address), value)

    def set_integer(self, address: int, value: int) -> None:
        _INTEGER.pack_into(self._heap, self._at(address), value)

    def set_flag(self, address: int, value: bool) -> None:
        self._heap[self._at(address)] = value

    def view(self, address: int, dtype: np.dtype, count: int) -> np.ndarray:
        """A live array."""
        return np.frombuffer(self._heap, dtype, count, self._at(address) if count else 0)

    def class_of(self, address: int) -> str:
        return _classes().get(self.pointer(address), "object of no known class")

    def expect(self, address: int, *classes: str) -> int:
        if (found := self.class_of(address)) not in classes:
            raise Unreachable(f"fields do not cover Bullet's {found}")
        return address

    def read(self, layout: Layout, objects: Sequence[int]) -> np.ndarray:
        rows = np.empty(len(objects), layout.dtype)
        for row, address in zip(bytes_of(rows), objects, strict=True):
            row[:] = self._bytes[self._at(address) :][layout.places]
        return rows

    def write(self, layout: Layout, objects: Sequence[int], rows: np.ndarray) -> None:
        places = layout.places[layout.written]
        for row, address in zip(bytes_of(rows)[:, layout.written], objects, strict=True):
            self._bytes[self._at(address) :][places] = row

    def call(self, symbol: str, *arguments: int) -> int:
        if symbol not in _symbols():
            raise Unreachable(f"this build of PyBullet has no function {symbol}")
        return self.connection.call_inside(_symbols()[symbol], (*arguments, 0, 0, 0, 0, 0, 0)[:6])

    def allocate(self, size: int) -> int:
        """Zeros, from Bullet's aligned allocator."""
        return self.call("_Z22btAlignedAllocInternalmi", size, 16)

    def free(self, block: int) -> None:
        self.call("_Z21btAlignedFreeInternalPv", block)

    def destroy(self, instance: int) -> None:
        """Run its destructor."""
        name = self.class_of(instance)
        self.call(f"_ZN{len(name)}{name}D1Ev", instance)

    def length(self, array: int) -> int:
        return self.integer(array + _SIZE)

    def elements(self, array: int, size: int) -> range:
        """The addresses of an array's elements."""
        data = self.pointer(array + _DATA)
        return range(data, data + size * self.length(array), size)

    def items(self, array: int, dtype: np.dtype) -> np.ndarray:
        """An array's elements, live."""
        return self.view(self.pointer(array + _DATA), dtype, self.length(array))

    def pointers(self, array: int) -> list[int]:
        found: list[int] = self.items(array, np.dtype("<u8")).tolist()
        return found

    def set_pointers(self, array: int, values: Sequence[int]) -> None:
        self.resize(array, 8, len(values))
        self.items(array, np.dtype("<u8"))[:] = values

    def resize(self, array: int, size: int, length: int) -> None:
        """Give an array of plain data another length. What fits is kept."""
        if length > self.integer(array + _CAPACITY):
            old, byte = self.pointer(array + _DATA), np.dtype(np.uint8)
            kept = self.view(old, byte, size * self.length(array))
            data = self.allocate(size * length)
            self.view(data, byte, len(kept))[:] = kept
            self.free(old)
            self.set_pointer(array + _DATA, data)
            self.set_integer(array + _CAPACITY, length)
            self.set_flag(array + _OWNS_DATA, True)
        self.set_integer(array + _SIZE, length)

    def integer_map(self, hash_map: int, value_size: int) -> dict[int, int]:
        """The address of each value by its key, in the map's order."""
        keys = self.items(hash_map + _KEYS, INDEX).tolist()
        return dict(zip(keys, self.map_values(hash_map, value_size), strict=True))

    def pointer_map(self, hash_map: int) -> dict[int, int]:
        keys, values = self.pointers(hash_map + _KEYS), self.pointers(hash_map + _VALUES)
        return dict(zip(keys, values, strict=True))

    def map_keys(self, hash_map: int, key_size: int) -> range:
        return self.elements(hash_map + _KEYS, key_size)

    def map_values(self, hash_map: int, value_size: int) -> range:
        return self.elements(hash_map + _VALUES, value_size)

    def reorder_map(self, hash_map: int, value_size: int, keys: list[int]) -> None:
        """Put the entries of a map with integer keys in the order of `keys`, which has them all."""
        places = {key: place for place, key in enumerate(self.integer_map(hash_map, value_size))}
        order = np.array([places[key] for key in keys], np.intp)
        links = self.items(hash_map + _NEXT, INDEX)[: len(order)]
        values = self.items(hash_map + _VALUES, np.dtype((np.void, value_size)))
        for column in (self.items(hash_map + _KEYS, INDEX), values, links):
            column[:] = column[order]
        moved_to = np.append(np.argsort(order), -1)  # A chain ends with -1.
        for chain in (self.items(hash_map + _BUCKETS, INDEX), links):
            chain[:] = moved_to[chain]


@functools.cache
def _symbols() -> dict[str, int]:
    return _native.symbols(pybullet)


def string_growth() -> int:
    """How much larger a std::string is than in PyPI's wheel, which has the old C++ ABI."""
    return _native.string_size() - 8


@functools.cache
def _classes() -> dict[int, str]:
    """Class names by the pointer at the start of their instances."""
    return {
        address + 16: re.sub(r"^_ZTV\d+", "", name)
        for name, address in _symbols().items()
        if name.startswith("_ZTV")
    }
