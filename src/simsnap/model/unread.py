"""An array that is still in a snapshot's pages, so that a file can take it without a full copy."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True)
class UnreadArray:
    """`fill(array, offset)` fills a new array with the bytes from `offset` on, in C order."""

    dtype: np.dtype
    shape: tuple[int, ...]
    fill: Callable[[np.ndarray, int], None]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def read(self) -> np.ndarray:
        """A copy of the whole array."""
        array = np.empty(self.shape, self.dtype)
        self.fill(array, 0)
        return array

    def chunks(self, size: int) -> Iterator[memoryview]:
        """The bytes in turn. Each chunk overwrites the one before."""
        buffer = np.empty(min(size, self.nbytes), np.uint8)
        for offset in range(0, self.nbytes, size):
            chunk = buffer[: self.nbytes - offset]
            self.fill(chunk, offset)
            yield chunk.data
