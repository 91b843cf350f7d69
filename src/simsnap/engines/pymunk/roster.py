"""What consecutive snapshots of a space share: its list of objects, and the numbers that stayed."""

from __future__ import annotations

import functools
import itertools
import weakref
from collections import deque
from typing import Any

from simsnap.capture._native import SharedMembers
from simsnap.engines.pymunk import _native
from simsnap.engines.pymunk.space_members import Members
from simsnap.engines.pymunk.variant import CHIPMUNK

# A planner drops each snapshot by the time of the next but one, and should not pay for packing it.
_KEPT_UNPACKED = 2


class Roster:
    """The objects of a space and their names, for as long as none comes, goes or is joined anew."""

    def __init__(self, space: Any) -> None:
        _native.require_idle(space)
        # Taken first, so that it no longer matches if another thread changes the space meanwhile.
        self.fingerprint = _native.Fingerprint(space)
        self.members = members = Members.of(space)
        self.handlers = tuple(handler for _, handler in members.handlers)
        self.parts, self.numbered = _native.list_space(space, *members[:3], self.handlers)
        removed = {f"removed shape {at}": each for at, each in enumerate(members.removed)}
        self._references = self.numbered | removed if removed else self.numbered
        self._shared: SharedMembers | None = None
        # As a cycle it outlives its last snapshot until the collector runs, and serves the next
        # save. Pymunk 7's parts live that long anyway, but Pymunk 6 frees a shape at once.
        self._itself = None if CHIPMUNK else self

    def references(self, space: Any) -> SharedMembers:
        if self._shared is None or self._shared.is_outdated:
            self._shared = SharedMembers(space, self._references)
        return self._shared

    @functools.cached_property
    def outsiders(self) -> tuple[Any, ...]:
        """The bodies that are not in the space, although its shapes or constraints are on them."""
        return tuple(map(self.numbered.get, self.names["outsider_names"]))

    @functools.cached_property
    def names(self) -> dict[str, tuple[str, ...]]:
        """The names of the objects that the tables number, in that order."""
        names, members = iter(self.numbered), self.members
        groups = (members.all_bodies, members.shapes, members.constraints, members.handlers)
        inside, shapes, joints, handlers = (tuple(itertools.islice(names, len(g))) for g in groups)
        return {
            "member_names": inside,
            "outsider_names": tuple(names),
            "shape_names": shapes,
            "constraint_names": joints,
            "handler_names": handlers,
        }


def _gone() -> None:
    """Stands for a weak reference whose object is gone."""


class History:
    """The last saves of one space. It keeps nothing alive."""

    def __init__(self) -> None:
        self.roster: Any = _gone
        self._unpacked: deque[weakref.ref[_native.Structure]] = deque()
        self._last_packed: Any = _gone

    def read(self, space: Any) -> tuple[Roster, _native.Structure]:
        roster = self.roster() or Roster(space)
        while not (
            structure := _native.read_space(
                space, roster.fingerprint, roster.parts, roster.handlers
            )
        ):
            roster = Roster(space)
        self.roster = weakref.ref(roster)
        self._unpacked.append(weakref.ref(structure))
        if len(self._unpacked) > _KEPT_UNPACKED and (kept := self._unpacked.popleft()()):
            kept.pack(self._last_packed())
            self._last_packed = weakref.ref(kept)
        return roster, structure


_histories: weakref.WeakKeyDictionary[Any, History] = weakref.WeakKeyDictionary()


def history_of(space: Any) -> History:
    # By the engine's space, since a user's subclass may call two spaces equal.
    return _histories.get(space._space) or _histories.setdefault(space._space, History())
