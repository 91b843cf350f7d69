"""What proxies can point to in a world, by address and by path."""

from __future__ import annotations

import functools
import weakref
from typing import Any

from simsnap.engines._kit.records import Layout
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.layout.joints import JOINTS
from simsnap.engines.box2d.layout.world import BODY, CONTACT, FIXTURE, HEADER_OFFSET, SHAPES, WORLD

_LAYOUTS = {each.classname: each for each in (WORLD, BODY, FIXTURE, CONTACT, *SHAPES, *JOINTS)}
_BASES = {**dict.fromkeys(SHAPES, "b2Shape"), **dict.fromkeys(JOINTS, "b2Joint")}


def _members(layout: Layout, *listed: tuple[str, int, str]) -> list[tuple[str, int, str]]:
    fields = layout.described.items()
    vectors = ((name, each) for name, each in fields if each.shape == (2,) and not each.count)
    return [*listed, *(("b2Vec2", each.offset, name) for name, each in vectors)]


def _edges(classname: str) -> list[tuple[str, int, str]]:
    return [(classname, 32, "bodyA"), (classname, 64, "bodyB")]


#: The members that a proxy can point to: class, offset, and the datum that a link names for it.
_MEMBERS = {
    WORLD: _members(WORLD, ("b2ContactManager", 8, "layout")),
    BODY: _members(BODY, ("b2Transform", 12, "position"), ("b2Rot", 20, "rotation")),
    FIXTURE: _members(FIXTURE, ("b2Filter", 52, "categoryBits")),
    CONTACT: _members(CONTACT, ("b2Manifold", 120, "localPoints"), *_edges("b2ContactEdge")),
    **{each: _members(each) for each in SHAPES},
    **{each: _members(each, *_edges("b2JointEdge")) for each in JOINTS},
}


class AddressMap:
    def __init__(self, world: Any, contents: _native.Contents) -> None:
        start = _native.address(world)
        self.paths: dict[int, str] = {start: ""}
        self._parts: dict[int, Layout] = {start + HEADER_OFFSET: WORLD}
        self._classes = {(start, "b2World")}
        self._add_members(start + HEADER_OFFSET, "")
        for address, path, classname in contents.parts():
            self.paths[address] = path
            self._parts[address] = layout = _LAYOUTS[classname]
            self._classes |= {(address, classname), (address, _BASES.get(layout, classname))}
            self._add_members(address, path)

    def _add_members(self, address: int, path: str) -> None:
        for classname, offset, datum in _MEMBERS[self._parts[address]]:
            self.paths.setdefault(address + offset, f"{path}.{datum}")
            self._classes.add((address + offset, classname))

    @functools.cached_property
    def addresses(self) -> dict[str, int]:
        return {path: address for address, path in self.paths.items()}

    def has(self, address: int, classname: str) -> bool:
        return (address, classname) in self._classes

    def is_in_a_part(self, address: int) -> bool:
        return any(0 <= address - start < each.size for start, each in self._parts.items())


class SavedWorld(AddressMap):
    """A saved state, read once for the world and for all the proxies into it."""

    def __init__(self, world: Any, state: _native.State) -> None:
        self.contents = state.contents()
        super().__init__(world, self.contents)
        self.state = weakref.proxy(state)  # The state is this object's key in a weak table.
        self._retired_ids = frozenset(map(id, _native.retired_in(world, state)))

    def knows(self, proxy: Any) -> bool:
        """False for a proxy that was retired at the save, whatever had its address then."""
        return id(proxy) not in self._retired_ids


_saved: weakref.WeakKeyDictionary[_native.State, SavedWorld] = weakref.WeakKeyDictionary()

#: Each world as it was last loaded from a tree.
loaded: weakref.WeakKeyDictionary[Any, AddressMap] = weakref.WeakKeyDictionary()


def saved(world: Any, state: _native.State) -> SavedWorld:
    if state not in _saved:
        _saved[state] = SavedWorld(world, state)
    return _saved[state]
