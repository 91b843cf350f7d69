"""Keeps the Python objects that stand for a spec's elements valid when the spec is built again.

Such a handle is a bare pointer. MuJoCo cannot bring a deleted element back, so a restore builds a
new spec, exchanges it with the one inside the MjSpec, and points each handle at its successor.
"""

from __future__ import annotations

import atexit
import ctypes
import sys
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from simsnap.engines._kit.memory import write_word
from simsnap.engines.mujoco import bindings
from simsnap.engines.mujoco.spec import hidden_layout
from simsnap.engines.mujoco.spec.layout import default_members, kinds
from simsnap.engines.mujoco.spec.memory import target, target_slot
from simsnap.engines.mujoco.spec.tables import Reading

#: A table, a row in it, and an offset in that row's struct.
Place = tuple[str, int, int]

_INNER = ("alt", "ialt", "plugin")


@dataclass(eq=False)
class SpecMemory:
    """The memory of one mjSpec. Once that was exchanged for another, this owns it."""

    spec: Any = None


@dataclass(eq=False)
class _Moved:
    handle: Any
    #: pybind11 lists the handle under this address, and has to find it there to free it.
    original: int
    home: SpecMemory


_moved: dict[int, _Moved] = {}
_tracked: set[int] = set()
#: By MjSpec, the elements that it still lists though it is attached to another.
lent: dict[int, set[int]] = {}


@dataclass(eq=False)
class Handles:
    """Every handle into a spec. pybind11 has one for each address, so these are the user's too."""

    placed: list[tuple[Place, Any]]
    addresses: Mapping[str, list[int]]
    #: By kind, one handle for each element.
    elements: Mapping[str, list[Any]]


def collect(spec: Any, reading: Reading, home: SpecMemory) -> Handles:
    """The handles into the spec that was just read."""
    rows = reading.addresses
    elements = {name: list(getattr(spec, name)) for name in kinds()}
    placed = [
        ((n, row, target(h) - rows[n][row]), h) for n, row, h in _all(spec, reading, elements)
    ]
    places = {rows[name][row] + offset: (name, row, offset) for (name, row, offset), _ in placed}
    for (name, _, offset), handle in placed:
        # MuJoCo frees some deleted elements unless they are shared, and a new element at the
        # same address would get the old one's handle.
        _track(handle, home, pin=name in kinds() and not offset)
    ours = [each.handle for each in _moved.values() if each.home is home]
    placed += ((places[target(each)], each) for each in ours if target(each) in places)
    return Handles(placed, rows, elements)


def _all(
    spec: Any, reading: Reading, elements: Mapping[str, list[Any]]
) -> Iterator[tuple[str, int, Any]]:
    yield from (("spec", 0, each) for each in _structs_in(spec))
    for name, handles in elements.items():
        for row, handle in enumerate(handles):
            inner = (getattr(handle, each) for each in _INNER if hasattr(handle, each))
            yield from ((name, row, each) for each in (handle, *inner))
    for row, name in enumerate(reading.description.tables["defaults"]["name"]):
        found = spec.find_default(name)
        if found is not None and target(found) == reading.addresses["defaults"][row]:
            yield "defaults", row, found
            for table in default_members():
                yield table, row, getattr(found, table.removeprefix("default_"))


def _structs_in(owner: Any) -> Iterator[Any]:
    """`spec.option`, `spec.visual.map` and the like."""
    is_spec = hasattr(owner, "worldbody")
    for name in ("compiler", "option", "stat", "visual") if is_spec else bindings.properties(owner):
        inner = getattr(owner, name)
        if type(inner).__module__ == "mujoco._specs" and not hasattr(inner, "__len__"):
            yield inner
            yield from _structs_in(inner)


def _track(handle: Any, home: SpecMemory, *, pin: bool) -> None:
    """Have the memory that a handle is listed under live as long as the handle does."""
    if id(handle) in _tracked:
        return
    _tracked.add(id(handle))
    count = (
        hidden_layout.integer(hidden_layout.element(handle) + hidden_layout.offsets().references)
        if pin
        else None
    )
    if count is not None:
        count.value += 1
    weakref.finalize(handle, _untrack, id(handle), count, home).atexit = False


def _untrack(key: int, count: Any, home: SpecMemory) -> None:
    _tracked.discard(key)
    if count is not None and count.value > 1:
        count.value -= 1


def point(handle: Any, address: int, home: SpecMemory) -> None:
    """Make a handle stand for another element."""
    if target(handle) != address:
        _moved.setdefault(id(handle), _Moved(handle, target(handle), home)).home = home
        write_word(target_slot(handle), address)


def release_unused() -> None:
    """Let go of the moved handles that nothing else holds."""
    still_listed = {address for addresses in lent.values() for address in addresses}
    alone = _holders(_Moved(object(), 0, SpecMemory()))
    for key, moved in list(_moved.items()):
        if _holders(moved) == alone and moved.original not in still_listed:
            write_word(target_slot(moved.handle), _moved.pop(key).original)


def _holders(moved: _Moved) -> int:
    return sys.getrefcount(moved.handle)


@atexit.register
def _keep_for_ever() -> None:
    """Other code may use a moved handle while the interpreter ends, so it is never freed."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_moved.copy()))
