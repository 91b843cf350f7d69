"""Gives the arrays of a tree their memory, their views and their contents."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from simsnap.capture.buffers import address_of
from simsnap.capture.tree import members, sharing
from simsnap.capture.tree.members import Saved
from simsnap.capture.tree.module_constants import LOOSE
from simsnap.capture.tree.plan import Plan
from simsnap.capture.tree.sharing import Placement
from simsnap.model.errors import FormatError
from simsnap.model.tree import Datum

import numpy as np

# Only the pages that hold elements are ever touched.
_LARGEST_SPAN = 1 << 36


class ArrayLoader:
    """`load` gives any other object of the tree."""

    def __init__(self, plan: Plan, load: Callable[[Saved], Any]) -> None:
        self._plan, self._load = plan, load
        rows = members.note(plan.tree.root.node, members.ARRAYS, tuple, ())
        self._saved = {row[0]: Placement(*row) for row in rows}
        self._groups: dict[str, list[Placement]] = {}
        for placement in self._saved.values():
            if placement.within == sharing.OWN:
                self._groups.setdefault(placement.owner, []).append(placement)
        self._buffers: dict[str, np.ndarray | None] = {}
        self._engine_arrays: dict[str, Any] = {}
        self._given: set[int] = set()

    def load(self, saved: Saved) -> np.ndarray:
        """The live array with the saved contents if its layout fits, or else a new one."""
        contents = _contents(saved)
        placement = self._saved.get(saved.path)
        within = placement.within if placement else sharing.OWN
        array = self._place(saved, contents, placement)
        if within in (sharing.OWN, sharing.HOME):
            _write(array, contents)
        if placement and not placement.writeable:
            array.flags.writeable = False
        return array

    def _place(self, saved: Saved, like: np.ndarray, placement: Placement | None) -> np.ndarray:
        live, cls = self._plan.destination(saved), self._plan.rule(saved).cls
        if placement is None:
            return live if self._fits(saved, None) else _as(cls, np.empty(like.shape, like.dtype))
        memory = self._memory(placement)
        if memory is None and placement.within == sharing.OWN:
            return live  # type: ignore[no-any-return]
        if memory is not None:
            view = sharing.view_in(memory, like, placement)
            if live is not None and _description(live) == _description(view):
                return live  # type: ignore[no-any-return]
            # The engine's own array outlives a view of it, which a weak reference counts on.
            is_whole = placement.writeable and _description(memory) == _description(view)
            if placement.within == sharing.ENGINE and is_whole and id(memory) not in self._given:
                self._given.add(id(memory))
                return _as(cls, memory)
            if placement.within != sharing.HOME or (
                not placement.owner.startswith(LOOSE)
                and self._plan.destinations.may_write_constant(saved, view)
            ):
                return _as(cls, view)
        return _as(cls, np.array(like))

    def _memory(self, placement: Placement) -> np.ndarray | None:
        if placement.within == sharing.OWN:
            return self._buffer(placement)
        if placement.within == sharing.HOME:
            memory = self._plan.module_constants.objects.get(placement.owner)
        else:
            owner = self._plan.tree.objects[placement.owner]
            memory = self._load(owner)
            if placement.within == sharing.ENGINE:
                if owner.path not in self._engine_arrays:
                    adapter: Any = self._plan.rule(owner).adapter
                    self._engine_arrays[owner.path] = adapter.arrays(memory)
                memory = self._engine_arrays[owner.path].get(placement.name)
        usable = isinstance(memory, np.ndarray) and not memory.dtype.hasobject
        return np.asarray(memory) if usable else None

    def _buffer(self, placement: Placement) -> np.ndarray | None:
        """New memory for a group of overlapping arrays, or None if the live ones all fit."""
        if placement.owner not in self._buffers:
            objects = self._plan.tree.objects
            group = [(objects[each.path], each) for each in self._groups[placement.owner]]
            fit = all(self._fits(*each) for each in group)
            starts = {address_of(self._plan.destination(s)) - p.offset for s, p in group if fit}
            if not 0 <= placement.span <= _LARGEST_SPAN:
                raise FormatError(f"an array's memory cannot span {placement.span} bytes")
            memory = None if len(starts) == 1 else np.zeros(placement.span, np.uint8)
            self._buffers[placement.owner] = memory
        return self._buffers[placement.owner]

    def _fits(self, saved: Saved, placement: Placement | None) -> bool:
        live, contents = self._plan.destination(saved), _contents(saved)
        if live is None or (live.shape, live.dtype) != (contents.shape, contents.dtype):
            return False
        if not (_can_be_written(live) or np.asarray(live).tobytes() == contents.tobytes()):
            return False
        entry = self._plan.writable(saved)
        if entry is None:
            return True
        now = self._plan.placements.get(entry.path)
        if now is None or placement is None:
            return now is placement
        return now._replace(path="", owner="") == placement._replace(path="", owner="")


def _contents(saved: Saved) -> np.ndarray:
    item = saved.item
    contents: np.ndarray = (
        item.value if isinstance(item, Datum) else item.value("array", np.ndarray)
    )
    if contents.dtype.hasobject:
        raise FormatError("an array of objects cannot be a datum")
    return contents


def _as(cls: type, array: np.ndarray) -> np.ndarray:
    return array if cls is np.ndarray else array.view(cls)


def _description(array: np.ndarray) -> tuple[Any, ...]:
    return address_of(array), array.shape, array.strides, array.dtype


def _can_be_written(array: np.ndarray) -> bool:
    """False over memory that is really read-only, such as that of a bytes object."""
    while not (array.flags.writeable or array.flags.owndata):
        if not isinstance(array.base, np.ndarray):
            return False
        array = array.base
    return True


def _write(array: np.ndarray, contents: np.ndarray) -> None:
    plain = np.asarray(array)
    if plain.flags.writeable:
        np.copyto(plain, contents)
    elif plain.tobytes() != contents.tobytes():
        chain = [array]
        while isinstance(chain[-1].base, np.ndarray):
            chain.append(chain[-1].base)
        # A view can be unlocked only after its base.
        locked = [each for each in reversed(chain) if not each.flags.writeable]
        for each in locked:
            each.flags.writeable = True
        np.copyto(np.asarray(array), contents)
        for each in locked:
            each.flags.writeable = False
