"""Snapshots kept in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from simsnap.formats import Member, dumps
from simsnap.model.errors import SnapshotError
from simsnap.model.snapshot import Snapshot


class MemoryStore:
    """Keeps members as they are given. `DirectoryStore` adds their files."""

    def __init__(self, members: Iterable[Member] = ()) -> None:
        self._members = {each.id: each for each in sorted(members, key=lambda each: each.id)}
        self._sizes: dict[int, int] = {}
        self.next_id = max(self._members, default=-1) + 1
        self.damaged: dict[str, SnapshotError] = {}

    def members(self) -> list[Member]:
        """In the order of saving."""
        return list(self._members.values())

    def claim(self) -> None:
        """Become the writer, or raise if there is another."""

    def release(self) -> None:
        """Stop being the writer."""

    def add(self, member: Member) -> None:
        self._members[member.id] = member
        self.next_id = member.id + 1

    def remove(self, member: Member) -> None:
        del self._members[member.id]
        self._sizes.pop(member.id, None)

    def pin(self, member: Member, pinned: bool) -> None:
        self._members[member.id] = replace(member, pinned=pinned)

    def load(self, member: Member, build: Callable[[], Snapshot]) -> Snapshot:
        """Its snapshot. `build` saves the simulation, which may have what a damaged file lacks."""
        return member.snapshot

    def sizes(self, members: Sequence[Member]) -> dict[int, int]:
        """By id, the bytes that deleting each would free, if the oldest goes first."""
        for member in members:
            if member.id not in self._sizes:
                self._sizes[member.id] = self._measure(member)
        return {member.id: self._sizes[member.id] for member in members}

    def _measure(self, member: Member) -> int:
        return len(dumps(member.snapshot))

    def set_aside(self, member: Member, error: SnapshotError) -> None:
        """Stop listing a member whose file is damaged, so that it does not count as kept."""
        self._members.pop(member.id, None)
        self.damaged[file_name(member)] = error.with_traceback(None)


def file_name(member: Member) -> str:
    """It is made of numbers alone, so nothing that a user or a file says can become a path."""
    return f"step-{member.step:010}.{member.id}.simsnap"
