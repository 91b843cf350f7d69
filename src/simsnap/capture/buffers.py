"""The captured arrays and ctypes objects that a pointer may point into."""

from __future__ import annotations

import bisect
import ctypes
from typing import Any

from simsnap.capture._native import Kind
from simsnap.capture.object_graph import Entry, ObjectGraph

import numpy as np


def address_of(array: np.ndarray) -> int:
    """Where the first element is."""
    return int(array.__array_interface__["data"][0])


def extent(buffer: Any) -> tuple[int, int]:
    """The address and size of a ctypes object or an array; no size if the array has gaps."""
    if isinstance(buffer, np.ndarray):
        return address_of(buffer), buffer.nbytes if buffer.flags.forc else 0
    return ctypes.addressof(buffer), ctypes.sizeof(buffer)


class Buffers:
    """Those of one capture, by address."""

    def __init__(self, graph: ObjectGraph) -> None:
        found = [e for e in graph.placed() if e.is_array or e.rule.kind == Kind.BUFFER]
        self._starts: list[int] = []
        self._outermost: list[tuple[int, Entry]] = []
        extents = [(*extent(entry.obj), entry) for entry in found]
        for start, size, entry in sorted(extents, key=lambda each: (each[0], -each[1])):
            if not self._outermost or start + size > self._outermost[-1][0]:
                self._starts.append(start)
                self._outermost.append((start + size, entry))

    def around(self, address: int) -> tuple[Entry, int] | None:
        """The buffer that holds an address, and the offset in it."""
        index = bisect.bisect_right(self._starts, address) - 1
        if index < 0 or address >= self._outermost[index][0]:
            return None
        return self._outermost[index][1], address - self._starts[index]
