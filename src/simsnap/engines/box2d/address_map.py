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
#: What each offset in a part adds to the part's path. The first member listed there names it.
_SUFFIXES = {
    layout: [*{offset: f".{datum}" for _, offset, datum in members[::-1]}.items()]
    for layout, members in _MEMBERS.items()
}


@functools.cache
def _places(classname: str) -> dict[int, set[Layout]]:
    """The offsets at which an object of this class can lie, and in which parts."""
    places = {0: {each for each in _MEMBERS if classname in (each.classname, _BASES.get(each))}}
    for layout, members in _MEMBERS.items():
        for offset in (offset for name, offset, _ in members if name == classname):
            places.setdefault(offset, set()).add(layout)
    # A world begins with its allocators, which no layout has.
    return {-HEADER_OFFSET: {WORLD}} if classname == WORLD.classname else places


class AddressMap:
    def __init__(self, world: Any, contents: _native.Contents) -> None:
        start = _native.address(world)
        self.paths: dict[int, str] = {start: ""}
        self._parts: dict[int, Layout] = {}
        for address, path, classname in ((start + HEADER_OFFSET, "", "b2World"), *contents.parts()):
            self._parts[address] = layout = _LAYOUTS[classname]
            if path:
                self.paths[address] = path
            for offset, suffix in _SUFFIXES[layout]:
                self.paths[address + offset] = path + suffix

    @functools.cached_property
    def addresses(self) -> dict[str, int]:
        return dict(zip(self.paths.values(), self.paths, strict=True))

    def has(self, address: int, classname: str) -> bool:
        places = _places(classname).items()
        return any(self._parts.get(address - offset) in layouts for offset, layouts in places)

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
