"""Destroys the objects of copies that were dropped. With raw handles, nothing else would.

That waits for the next copy, so that the simulation's own finalizers come first.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

from simsnap.engines.ode import _native
from simsnap.engines.ode.layout.common import GEOMS
from simsnap.engines.ode.layout.joints import JOINTS
from simsnap.engines.ode.library import Library

# What may destroy other objects comes before them.
_DESTRUCTORS = {
    "group": "dJointGroupDestroy",
    **dict.fromkeys(("transform", *GEOMS), "dGeomDestroy"),
    **dict.fromkeys(JOINTS, "dJointDestroy"),
    "body": "dBodyDestroy",
    "world": "dWorldDestroy",
    "trimesh_data": "dGeomTriMeshDataDestroy",
    "heightfield_data": "dGeomHeightfieldDataDestroy",
}
_ORDER = {kind: place for place, kind in enumerate(_DESTRUCTORS)}


class _Owned:
    """Objects that a copy was made with, and the `Handles` that lead to any of them."""

    def __init__(self, library: Library, kinds: Mapping[int, str]) -> None:
        self.library, self.kinds = library, dict(kinds)
        self.births = {address: _native.birth_of(address) for address in kinds}
        self.holders: weakref.WeakSet[Any] = weakref.WeakSet()

    def is_alive(self, address: int) -> bool:
        """A joint in a group has no birth, and goes with its group."""
        return 0 < _native.birth_of(address) == self.births[address]

    def destroy(self) -> None:
        # Code that destroys its world looks after the rest too, and may use that for a new one.
        if not all(self.is_alive(at) for at, kind in self.kinds.items() if kind == "world"):
            return
        for address in sorted(self.kinds, key=lambda at: _ORDER[self.kinds[at]]):
            if self.is_alive(address):
                self.library.call(_DESTRUCTORS[self.kinds[address]], address)


_all: list[_Owned] = []
_lock = threading.RLock()


def own(handles: Any, library: Library, kinds: Mapping[int, str]) -> None:
    """Keep a copy's objects, given by address with their kinds, for as long as `handles` lives."""
    with _lock:
        _all.append(_Owned(library, kinds))
        claim(handles, kinds)


def claim(handles: Any, addresses: Iterable[int]) -> None:
    """Likewise for each copy that has one of these objects."""
    with _lock:
        wanted = set(addresses) if _all else ()
        for owned in _all:
            if not owned.births.keys().isdisjoint(wanted):
                owned.holders.add(handles)


def destroy_dropped() -> None:
    with _lock:
        for owned in [each for each in _all if not each.holders]:
            _all.remove(owned)
            owned.destroy()
