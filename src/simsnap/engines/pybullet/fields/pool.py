"""The server's pools of ids: b3ResizablePool."""

from __future__ import annotations

from dataclasses import dataclass

from simsnap.engines.pybullet.fields.memory import Memory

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
        return self.memory.elements(self.address + _HANDLES, self.size)

    def used(self) -> dict[int, int]:
        """The address of each handle in use, by rising id."""
        return {
            number: handle
            for number, handle in enumerate(self.handles)
            if self.memory.integer(handle + self.link) == _IN_USE
        }

    def free(self) -> list[int]:
        """The other ids, in the order in which they will be given out."""
        handles, found = self.handles, []
        number = self.memory.integer(self.address + _FIRST_FREE)
        while number != _END:
            found.append(number)
            number = self.memory.integer(handles[number] + self.link)
        return found

    def set_free(self, numbers: list[int]) -> None:
        """`numbers` must be all the ids that are not in use."""
        handles, link = self.handles, self.address + _FIRST_FREE
        for number in numbers:
            self.memory.set_integer(link, number)
            link = handles[number] + self.link
        self.memory.set_integer(link, _END)

    def comes_next(self, numbers: list[int]) -> bool:
        handles, link = self.handles, self.address + _FIRST_FREE
        for number in numbers:
            if self.memory.integer(link) != number:
                return False
            link = handles[number] + self.link
        return True

    def add_plain_handles(self, count: int) -> range:
        """Put the next ids in use, in a pool of plain data that has never freed one."""
        first = self.memory.integer(self.address + _USED_COUNT)
        end, capacity = first + count, len(self.handles)
        while capacity <= end:
            capacity *= 2
        self.memory.resize(self.address + _HANDLES, self.size, capacity)
        self.memory.set_integer(self.address + _USED_COUNT, end)
        self.set_free(list(range(end, capacity)))
        added = self.handles[first:end]
        for handle in added:
            self.memory.set_integer(handle + self.link, _IN_USE)
        return added
