"""Who descends from whom, also after the members in between were deleted.

Ids grow in the order of saving, so a run that never goes back has one range of ids as ancestry.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from simsnap.formats import Member

Ranges = tuple[tuple[int, int], ...]


def by_step(member: Member) -> tuple[int, int]:
    """The order of members: by step, and within a step by the order of saving."""
    return member.step, member.id


def listing(members: Sequence[Member]) -> list[Member]:
    """The members by step, each with its nearest ancestor among them as its parent."""
    ids = sorted(member.id for member in members)

    def relinked(member: Member) -> Member:
        nearest = (_last_within(bounds, ids) for bounds in reversed(member.ancestry))
        parent = next((each for each in nearest if each is not None), None)
        return member if parent == member.parent else replace(member, parent=parent)

    return sorted(map(relinked, members), key=by_step)


def _last_within(bounds: tuple[int, int], ids: Sequence[int]) -> int | None:
    position = bisect_right(ids, bounds[1])
    return ids[position - 1] if position and ids[position - 1] >= bounds[0] else None


class _Position(NamedTuple):
    """A member's place among the branches, which does not keep its snapshot alive."""

    id: int
    ancestry: Ranges


def _leads_to(earlier: Member, later: Member | _Position) -> bool:
    """Whether `earlier` is `later` or one of its ancestors."""
    count = bisect_right(later.ancestry, earlier.id, key=lambda bounds: bounds[0])
    return earlier.id == later.id or (count > 0 and earlier.id <= later.ancestry[count - 1][1])


class Branch:
    """Where the simulation is among the members, which are given in the order of saving.

    Until something is saved or restored, that is taken to be the latest member.
    """

    def __init__(self) -> None:
        self._current: _Position | None = None
        self._tip: _Position | None = None

    @property
    def current_id(self) -> int | None:
        """The member that the simulation went on from."""
        return None if self._current is None else self._current.id

    def next_ancestry(self, members: Callable[[], Sequence[Member]]) -> Ranges:
        """The ancestry of a snapshot that is taken now."""
        if self._current is None:
            return ()
        parent, ancestry = self._current
        if not ancestry:
            return ((parent, parent),)
        if ancestry[-1][1] == parent - 1:
            return (*ancestry[:-1], (ancestry[-1][0], parent))
        ids = [member.id for member in members()]
        return (
            *(each for each in ancestry if _last_within(each, ids) is not None),
            (parent, parent),
        )

    def saved(self, member: Member) -> None:
        self._current = self._tip = _Position(member.id, member.ancestry)

    def restored(self, member: Member, members: Callable[[], Sequence[Member]]) -> None:
        """Move along this branch, or else to the newest branch through `member`."""
        self._current = _Position(member.id, member.ancestry)
        if self._tip is None or not _leads_to(member, self._tip):
            tip = next((each for each in reversed(members()) if _leads_to(member, each)), member)
            self._tip = _Position(tip.id, tip.ancestry)

    def along(self, members: Sequence[Member]) -> list[Member]:
        """Those on this branch."""
        tip = self._tip or max(members, key=by_step)
        return [each for each in members if _leads_to(each, tip)]

    def behind(self, members: Sequence[Member]) -> list[Member]:
        """Those before the current one on this branch, the nearest last."""
        here = self._current or max(members, key=by_step)
        return [each for each in self.along(members) if each.id < here.id]

    def ahead(self, members: Sequence[Member]) -> list[Member]:
        """Those after the current one on this branch, the nearest last."""
        here = self._current or max(members, key=by_step)
        return [each for each in reversed(self.along(members)) if each.id > here.id]
