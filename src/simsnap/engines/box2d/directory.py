"""What proxies can point to in a world, by address and by path."""

from __future__ import annotations

import bisect
import functools
import weakref
from typing import Any

from simsnap.engines.box2d import _native
from simsnap.engines.box2d.contents import Contents, read_contents
from simsnap.engines.box2d.layouts import HEADER_OFFSET


class Directory:
    def __init__(self, contents: Contents) -> None:
        world = contents.header.address - HEADER_OFFSET
        self.paths: dict[int, str] = {world: ""}
        self._classes = {(world, "b2World")}
        self._extents: list[tuple[int, int]] = []
        for path, record in (("", contents.header), *contents.parts()):
            address, layout = record.address, record.layout
            if path:
                self.paths[address] = path
                self._classes.add((address, layout.classname))
            for base in ("Joint", "Shape"):
                if layout.classname.endswith(base):
                    self._classes.add((address, f"b2{base}"))
            for classname, offset, datum in layout.members:
                self.paths.setdefault(address + offset, f"{path}.{datum}")
                self._classes.add((address + offset, classname))
            self._extents.append((address, address + layout.size))
        self._extents.sort()

    @functools.cached_property
    def addresses(self) -> dict[str, int]:
        return {path: address for address, path in self.paths.items()}

    def has(self, address: int, classname: str) -> bool:
        return (address, classname) in self._classes

    def is_in_a_part(self, address: int) -> bool:
        after = bisect.bisect(self._extents, address, key=lambda extent: extent[0])
        return after > 0 and address < self._extents[after - 1][1]


class Decoded:
    """A saved state, read once for the world and for all the proxies into it."""

    def __init__(self, world: Any, state: _native.State) -> None:
        self.contents = read_contents(state, _native.address(world))
        self.directory = Directory(self.contents)
        self._state = weakref.proxy(state)  # The state is this object's key in a weak table.
        self._retired_ids = frozenset(map(id, _native.retired_in(world, state)))

    def read(self, address: int, size: int) -> bytes:
        raw: bytes = self._state.read(address, size)
        return raw

    def knows(self, proxy: Any) -> bool:
        """False for a proxy that was retired at the save, whatever had its address then."""
        return id(proxy) not in self._retired_ids


_decoded: weakref.WeakKeyDictionary[_native.State, Decoded] = weakref.WeakKeyDictionary()

#: Each world as it was last loaded from a tree.
loaded: weakref.WeakKeyDictionary[Any, Directory] = weakref.WeakKeyDictionary()


def decoded(world: Any, state: _native.State) -> Decoded:
    if state not in _decoded:
        _decoded[state] = Decoded(world, state)
    return _decoded[state]
