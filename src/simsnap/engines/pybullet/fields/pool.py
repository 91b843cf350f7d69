"""The server's pools of ids: b3ResizablePool."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from simsnap.engines.pybullet.fields.memory import Memory
from simsnap.engines.pybullet.fields.table import INDEX

import numpy as np

_HANDLES, _USED_COUNT, _FIRST_FREE = 8, 40, 44
_END, _IN_USE = -1, -2


@dataclass(frozen=True)
class Pool:
    """Handles of `size` bytes. Each has the id of the next free one at the offset `link`."""

    memory: Memory
    address: int
    size: int
    link: int

    @property
    def handles(self) -> range:
        """Their addresses, by id."""
        return self.memory.elements(self.address + _HANDLES, self.size)

    def _links(self) -> np.ndarray:
        handle = np.dtype(
            {"names": ["link"], "formats": [INDEX], "offsets": [self.link], "itemsize": self.size}
        )
        return self.memory.items(self.address + _HANDLES, handle)["link"]

    def in_use(self) -> np.ndarray:
        """A flag for each id."""
        flags: np.ndarray = self._links() == _IN_USE
        return flags

    def free(self) -> list[int]:
        """The other ids, in the order in which they will be given out."""
        links, found = self._links().tolist(), []
        number = self.memory.integer(self.address + _FIRST_FREE)
        while number != _END:
            found.append(number)
            number = links[number]
        return found

    def set_free(self, numbers: Sequence[int] | np.ndarray) -> None:
        """`numbers` must be all the ids that are not in use, and at least one."""
        self.memory.set_integer(self.address + _FIRST_FREE, numbers[0])
        self._links()[numbers] = np.append(numbers[1:], _END)

    def add_plain_handles(self, count: int) -> range:
        """Put the next ids in use, in a pool of plain data that has never freed one."""
        first = self.memory.integer(self.address + _USED_COUNT)
        end, capacity = first + count, len(self.handles)
        while capacity <= end:
            capacity *= 2
        self.memory.resize(self.address + _HANDLES, self.size, capacity)
        self.memory.set_integer(self.address + _USED_COUNT, end)
        self._links()[first:end] = _IN_USE
        self.set_free(np.arange(end, capacity))
        return self.handles[first:end]
