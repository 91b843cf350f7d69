"""A saved state, sorted by kind of object."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from simsnap.engines.ode import _native
from simsnap.engines.ode.layout.objects import KINDS
from simsnap.engines.ode.library import Library

import numpy as np


class Inventory:
    """Objects are numbered by kind, in the order of `KINDS`, and within a kind oldest first."""

    def __init__(self, library: Library, state: _native.State) -> None:
        self.library = library
        self.state = state
        #: Every saved block, arenas and cells too, as its place in the state.
        self._places: dict[int, int] = {}
        self._rows: dict[str, np.ndarray] = {}
        found: list[list[tuple[int, int]]] = [[] for _ in KINDS]
        for place, (address, code, identity) in enumerate(state.objects()):
            self._places[address] = place
            if code < len(KINDS):
                found[code].append((address, identity))
        pairs = [(kind, each) for kind, each in zip(KINDS, found, strict=True) if each]
        self.addresses = {kind: [address for address, _ in each] for kind, each in pairs}
        self.identities = {kind: [identity for _, identity in each] for kind, each in pairs}

    def objects(self, kinds: Iterable[str] = KINDS) -> Iterator[tuple[str, int, int]]:
        """The kind, row and address of each object."""
        for kind in kinds:
            for row, address in enumerate(self.addresses.get(kind, ())):
                yield kind, row, address

    @cached_property
    def numbers(self) -> dict[int, int]:
        return {address: number for number, (_, _, address) in enumerate(self.objects())}

    @cached_property
    def feedback(self) -> dict[int, bytes]:
        """The contents of the joints' feedback structures, by joint."""
        return self.state.feedback()

    def paths(self) -> dict[int, str]:
        return {address: f"{kind}/{row}" for kind, row, address in self.objects()}

    def numbered(self, pointers: np.ndarray | list[int]) -> np.ndarray:
        """The numbers of the objects pointed to; -1 for anything else."""
        flat = [self.numbers.get(pointer, -1) for pointer in np.ravel(pointers).tolist()]
        return np.array(flat, np.int32).reshape(np.shape(pointers))

    def column(self, kind: str, name: str) -> np.ndarray:
        """One field of every object of a kind."""
        layout = self.library.layouts[kind]
        if kind not in self._rows:
            joined = b"".join(map(self.contents, self.addresses.get(kind, ())))
            self._rows[kind] = np.frombuffer(joined, np.uint8).reshape(-1, layout.size)
        return layout[name].view(self._rows[kind])

    def mapping(self, kinds: Iterable[str], name: str) -> dict[int, int]:
        """A pointer field of the objects of several kinds, by their address."""
        return {
            address: pointer
            for kind in kinds
            for address, pointer in zip(
                self.addresses.get(kind, ()), self.column(kind, name).tolist(), strict=True
            )
        }

    def arenas(self) -> Iterator[tuple[int, int]]:
        """Each block of memory that a group keeps its joints in, with the group."""
        for _, _, group in self.objects(["group"]):
            arena = int.from_bytes(self.contents(group)[8:16], "little")
            while arena:
                yield arena, group
                arena = int.from_bytes(self.contents(arena)[:8], "little")

    def contents(self, address: int) -> bytes:
        return self.state.contents(self._places[address])

    def buffers(self, address: int) -> list[bytes]:
        """What hangs off an object, in the order of `each_buffer` in buffers.hpp."""
        return self.state.buffers(self._places[address])


def ranks(heads: Iterable[int], following: dict[int, int]) -> dict[int, int]:
    """The place of each node in its linked list."""
    found = {}
    for node in heads:
        rank = 0
        while node:
            found[node] = rank
            node, rank = following[node], rank + 1
    return found
