"""Lays files, groups and managers' directories out on one timeline."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from simsnap.formats import Member
from simsnap.manager import DamagedFileWarning, read_members
from simsnap.model.errors import FormatError, SnapshotError
from simsnap.viewer.recording import Frame


class Collection:
    """The members of some places, of which every `every`th, the last and the labelled are shown."""

    def __init__(self, places: Sequence[str], every: int = 1) -> None:
        #: The files that cannot even be listed, such as those cut short.
        self.unreadable: list[SnapshotError] = []
        self._members = _joined(places, self.unreadable)
        if not self._members:
            if self.unreadable:
                raise self.unreadable[0]
            raise SnapshotError("holds no snapshots", ", ".join(places))
        self._has_steps = any(member.step for member in self._members)
        if all(member.parent is None for member in self._members):
            # Snapshots that name no parents are taken to follow one another.
            self._has_steps &= all(a.step < b.step for a, b in pairwise(self._members))
            self._members[1:] = [replace(each, parent=each.id - 1) for each in self._members[1:]]
        last = len(self._members) - 1
        self._wanted = {each.id for each in self._members if each.id % every == 0 or each.label}
        self._wanted.add(last)

    def __len__(self) -> int:
        return len(self._wanted)

    def frames(self, skipped: Callable[[SnapshotError], object]) -> Iterator[Frame]:
        """Reads one at a time. Those that are damaged go to `skipped`, unless all are."""
        # For each member, the position of its frame, or else of its nearest ancestor's.
        positions: dict[int | None, int | None] = {None: None}
        count = 0
        for member in self._members:
            parent = positions[member.id] = positions[member.parent]
            if member.id not in self._wanted:
                continue
            try:
                snapshot = member.snapshot
            except SnapshotError as error:
                if count == 0 and member is self._members[-1]:
                    raise
                skipped(error)
                continue
            step = member.step if self._has_steps else None
            yield Frame(snapshot, step, member.label, parent, _remarks(member))
            positions[member.id] = count
            count += 1


def _joined(places: Sequence[str], unreadable: list[SnapshotError]) -> list[Member]:
    """All the members, parents first, with their positions as ids."""
    joined: list[Member] = []
    for place in places:
        members = sorted(_readable(place, unreadable), key=lambda member: member.id)
        ids: dict[int | None, int] = {each.id: at for at, each in enumerate(members, len(joined))}
        name = Path(place).name if len(places) > 1 and len(members) == 1 else ""
        joined += [
            replace(each, id=ids[each.id], parent=ids.get(each.parent), label=each.label or name)
            for each in members
        ]
    return joined


def _readable(place: str, unreadable: list[SnapshotError]) -> Sequence[Member]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DamagedFileWarning)
        try:
            members = read_members(place)
        except FormatError as error:
            unreadable.append(error)
            return []
    messages = (each.message for each in caught)
    unreadable += [each.error for each in messages if isinstance(each, DamagedFileWarning)]
    return members


def _remarks(member: Member) -> tuple[str, ...]:
    metrics = (f"{name} = {value:g}" for name, value in member.metrics.items())
    return (*member.tags, *metrics, *["pinned"] * member.pinned)
