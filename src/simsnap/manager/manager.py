"""The manager."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.formats import Member, files
from simsnap.formats.places import place_at
from simsnap.formats.storage import FilePath
from simsnap.manager import lineage
from simsnap.manager.background import Background
from simsnap.manager.directory import DirectoryStore, read_members, report_damage
from simsnap.manager.memory import MemoryStore
from simsnap.manager.policies import Keep, KeepBytes, Retention, Schedule, When
from simsnap.model.errors import FormatError, SnapshotError, StorageError
from simsnap.model.snapshot import Snapshot

if TYPE_CHECKING:
    from typing_extensions import Self

#: A step, a label, or a member itself.
Which = int | str | Member


class SnapshotManager:
    """Saves a simulation by step, in memory or in a directory, and goes back to what it saved.

    The snapshot of step n holds the state after n steps. One thread uses a manager at a time.
    Where a method takes a `step` to find a snapshot, a label or a `Member` does too. If there is
    none such, it raises `SnapshotError`; if the directory cannot be used, `StorageError`.

    Args:
        sim: The simulation, as for `simsnap.save`.
        directory: A path or an fsspec URL. With None, the snapshots stay in memory.
        keep: Which snapshots stay: a number of the latest, a policy, or a list. All by default.
        every: When `save` saves: a number of steps, a policy, or a list. Always by default.
        exclude: Paths and classes to leave out, as for `simsnap.save`.
        background: Write files in a thread. The next call raises any error from it.
        compress: Compress binary files with zstd.
        force: Restore files of another engine version or platform, though not exactly.
        share: Store what the directory's snapshots have in common once. A file then needs its
            directory, until `simsnap convert` makes it stand alone.

    Examples:
        >>> sim = {"x": 0}
        >>> manager = SnapshotManager(sim, keep=3, every=10)
        >>> for step in range(1, 56):
        ...     sim["x"] += 1
        ...     _ = manager.save(step)
        >>> manager.steps(), manager.restore(), sim
        ([30, 40, 50], 50, {'x': 50})
    """

    def __init__(
        self,
        sim: Any,
        directory: FilePath | None = None,
        keep: int | Keep | KeepBytes | Sequence[int | Keep | KeepBytes] | None = None,
        every: int | When | Sequence[int | When] | None = None,
        *,
        exclude: Iterable[str | type] = (),
        background: bool = False,
        compress: bool = False,
        force: bool = False,
        share: bool = False,
    ) -> None:
        self._sim = sim
        self._retention = Retention(keep)
        self._schedule = Schedule(every)
        self._exclude = (exclude,) if isinstance(exclude, str | type) else tuple(exclude)
        self._compress = compress
        self._force = force
        self._place = None if directory is None else str(directory)
        self._store = MemoryStore()
        if directory is not None:
            self._store = DirectoryStore(place_at(directory, absolute=True), compress, share)
        self._background = Background()
        self._writes_in_background = background and directory is not None
        self._saved_at = -math.inf
        self._branch = lineage.Branch()

    @classmethod
    def read_group(cls, sim: Any, path: FilePath, **options: Any) -> Self:
        """Open a file from `write_group`. Each snapshot is read only when it is restored.

        Args:
            sim: The simulation to restore into.
            path: The file's path or URL.
            **options: The other arguments of `SnapshotManager`.

        Returns:
            A manager in memory. Saving and deleting do not change the file.

        Raises:
            FormatError: The file is damaged.

        Examples:
            >>> import tempfile
            >>> manager = SnapshotManager({"x": 0})
            >>> _ = manager.save(7)
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     manager.write_group(f"{folder}/all.simsnap")
            ...     SnapshotManager.read_group({"x": 1}, f"{folder}/all.simsnap").restore()
            7
        """
        manager = cls(sim, None, **options)
        manager._store = MemoryStore(read_members(path))
        manager._place = str(path)
        return manager

    def write_group(self, path: FilePath) -> None:
        """Write all the snapshots to one file. `read_group` has an example.

        Args:
            path: A path or URL. The file is JSON if the name ends in `.json`, and else binary.
        """
        compress = self._compress and not files.names_json(path)
        files.write_group(self.members(), path, compress=compress)

    def save(
        self,
        step: int,
        *,
        label: str = "",
        tags: Iterable[str] = (),
        metrics: Mapping[str, float] | None = None,
        now: bool = False,
    ) -> Member | None:
        """Take a snapshot if `every` says that one is due, then delete what `keep` does not want.

        Args:
            step: The number of steps that the simulation has made.
            label: A name to restore it by.
            tags: Any strings to keep with it.
            metrics: Numbers by name, such as a loss for `KeepBest`.
            now: Save whatever `every` says.

        Returns:
            The new member, or None if none was due.

        Raises:
            UnsupportedError: Something in the simulation cannot be captured.
            StorageError: The file cannot be written, or another manager is writing there.

        Examples:
            >>> manager = SnapshotManager({"x": 0}, every=10)
            >>> manager.save(3), manager.save(3, label="start", now=True).label
            (None, 'start')
        """
        step = _checked_step(step)
        self._background.check()
        if not now and not self._schedule.is_due(step, time.monotonic() - self._saved_at):
            return None
        notes = _checked_notes(label, tags, metrics)
        self.lock()
        snapshot = self._take()
        member = Member(
            lambda: snapshot,
            id=self._store.next_id,
            step=step,
            parent=self._branch.current_id,
            ancestry=self._branch.next_ancestry(self._store.members),
            **notes,
        )
        self._branch.saved(member)
        if self._writes_in_background:
            # Describing may call the engine, so it cannot run beside the simulation. Large arrays
            # stay in the snapshot's pages, from where they go to the file without another copy.
            described = Snapshot(*snapshot._decoded(for_file=True))
            queued = replace(member, load=lambda: described)
            self._background.start(partial(_add, self._store, self._retention, queued))
        else:
            _add(self._store, self._retention, member)
        self._saved_at = time.monotonic()
        return member

    def restore(self, step: Which | None = None) -> int:
        """Put the simulation back as it was at a snapshot.

        Args:
            step: A step, label or member. With None, the highest step whose file is whole.

        Returns:
            The step of the snapshot.

        Raises:
            MismatchError: The snapshot is of another simulation, engine version or platform.
            FormatError: The file that was asked for is damaged.

        Examples:
            >>> manager = SnapshotManager({"x": 0})
            >>> _ = manager.save(3, label="start"), manager.save(8)
            >>> manager.restore("start"), manager.restore()
            (3, 8)
        """
        if step is None:
            return self._restore_first(lambda members: sorted(members, key=lineage.by_step), "")
        member = self._find(step)
        return self._go_to(member, self._store.load(member, self._take))

    def rewind(self, step: int, advance: Callable[[Any, int], object]) -> int:
        """Go to any step, by restoring the nearest snapshot at or before it and running on.

        Args:
            step: The step to go to.
            advance: `advance(sim, t)` makes one step, from `t` to `t + 1`.

        Returns:
            `step`.

        Raises:
            SnapshotError: There is no snapshot at or before `step`.

        Examples:
            >>> sim = []
            >>> manager = SnapshotManager(sim)
            >>> _ = manager.save(0)
            >>> manager.rewind(3, lambda sim, t: sim.append(t)), sim
            (3, [0, 1, 2])
        """
        step = _checked_step(step)

        def candidates(members: list[Member]) -> list[Member]:
            earlier = _up_to(step, self._branch.along(members)) or _up_to(step, members)
            return sorted(earlier, key=lineage.by_step)

        for t in range(self._restore_first(candidates, f" at or before step {step}"), step):
            advance(self._sim, t)
        return step

    def undo(self) -> int:
        """Restore the snapshot before the current one on its branch.

        Returns:
            Its step.

        Raises:
            SnapshotError: There is none.

        Examples:
            >>> manager = SnapshotManager({"x": 0})
            >>> _ = manager.save(1), manager.save(2)
            >>> manager.undo()
            1
        """
        return self._restore_first(self._branch.behind, " to undo to")

    def redo(self) -> int:
        """Restore the snapshot after the current one on its branch.

        Returns:
            Its step.

        Raises:
            SnapshotError: There is none.

        Examples:
            >>> manager = SnapshotManager({"x": 0})
            >>> _ = manager.save(1), manager.save(2)
            >>> manager.undo(), manager.redo()
            (1, 2)
        """
        return self._restore_first(self._branch.ahead, " to redo")

    def _restore_first(self, candidates: Callable[[list[Member]], list[Member]], what: str) -> int:
        """Restore the last of the candidates, passing over files that are damaged or gone."""
        while (members := self._members()) and (chosen := candidates(members)):
            member = chosen[-1]
            try:
                snapshot = self._store.load(member, self._take)
            except (FormatError, StorageError) as error:
                if all(each.id != member.id for each in self._members()):
                    continue  # The writer has just deleted it.
                if isinstance(error, StorageError):
                    raise
                self._store.set_aside(member, error)
                report_damage(error)
            else:
                return self._go_to(member, snapshot)
        raise self._missing(what)

    def _take(self) -> Snapshot:
        return save(self._sim, exclude=self._exclude)

    def _go_to(self, member: Member, snapshot: Snapshot) -> int:
        restore(self._sim, snapshot, force=self._force)
        self._branch.restored(member, self._members)
        return member.step

    def steps(self) -> list[int]:
        """The steps that have a snapshot, in numeric order."""
        return sorted({member.step for member in self._members()})

    def members(self) -> list[Member]:
        """All the snapshots, by step. Each branch has its own, so a step may have several."""
        return lineage.listing(self._members())

    @property
    def current(self) -> Member | None:
        """The member that was last saved or restored, if it is still kept."""
        return next((each for each in self.members() if each.id == self._branch.current_id), None)

    def pin(self, step: Which) -> None:
        """Keep a snapshot whatever `keep` says.

        Args:
            step: A step, label or member.

        Examples:
            >>> manager = SnapshotManager({"x": 0}, keep=1)
            >>> manager.pin(manager.save(1))
            >>> _ = manager.save(2), manager.save(3)
            >>> manager.steps()
            [1, 3]
        """
        self.lock()
        self._store.pin(self._find(step), True)

    def unpin(self, step: Which) -> None:
        """Undo `pin`, so that `keep` decides about the snapshot again."""
        self.lock()
        self._store.pin(self._find(step), False)

    def delete(self, step: Which) -> None:
        """Delete a member, or all at a step or with a label.

        Args:
            step: A step, label or member.

        Raises:
            SnapshotError: One of them is pinned.

        Examples:
            >>> manager = SnapshotManager({"x": 0})
            >>> _ = manager.save(1), manager.save(2)
            >>> manager.delete(1)
            >>> manager.steps()
            [2]
        """
        self.lock()
        doomed = self._matching(step, self._members())
        if any(member.pinned for member in doomed):
            raise SnapshotError(
                f"the snapshot{_naming(step)} is pinned; unpin it first", self._place
            )
        for member in doomed:
            self._store.remove(member)

    def lock(self) -> None:
        """Become the directory's one writer now, instead of at the first change."""
        self.wait()
        self._store.claim()

    def wait(self) -> None:
        """Return once all that was saved is safe, or raise the error that prevented it."""
        self._background.wait()

    def close(self) -> None:
        """Wait, then let another writer have the directory."""
        try:
            self.wait()
        finally:
            self._store.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _members(self) -> list[Member]:
        self.wait()
        return self._store.members()

    def _find(self, which: Which) -> Member:
        """Of several that match, the one on the current branch, or else the newest."""
        members = self._members()
        matching = self._matching(which, members)
        if len(matching) == 1:
            return matching[0]
        along = {each.id for each in self._branch.along(members)}
        return max(matching, key=lambda each: (each.id in along, each.id))

    def _matching(self, which: Which, members: list[Member]) -> list[Member]:
        if isinstance(which, Member):
            matching = [each for each in members if lineage.by_step(each) == lineage.by_step(which)]
        elif isinstance(which, str):
            matching = [each for each in members if which and each.label == which]
        else:
            step = _checked_step(which)
            matching = [each for each in members if each.step == step]
        if not matching:
            raise self._missing(_naming(which))
        return matching

    def _missing(self, what: str) -> SnapshotError:
        steps = [str(step) for step in self.steps()]
        shown = steps if len(steps) <= 10 else [*steps[:4], "...", *steps[-5:]]
        known = f"; the steps are {', '.join(shown)}" if steps else ""
        damage = "".join(f"; {error}" for error in list(self._store.damaged.values())[-1:])
        return SnapshotError(f"there is no snapshot{what}{known}{damage}", self._place)


def _add(store: MemoryStore, retention: Retention, member: Member) -> None:
    store.add(member)
    if not retention.keeps_all:
        for old in retention.surplus(store.members(), store.sizes):
            store.remove(old)


def _up_to(step: int, members: list[Member]) -> list[Member]:
    return [member for member in members if member.step <= step]


def _naming(which: Which) -> str:
    if isinstance(which, str):
        return f" labelled {which!r}"
    return f" with id {which.id}" if isinstance(which, Member) else f" of step {which}"


def _checked_step(step: Any) -> int:
    if not isinstance(step, Integral) or not 0 <= int(step) < 1 << 63:
        raise SnapshotError(f"a step is a whole number from 0 up, not {step!r}")
    return int(step)


def _checked_notes(label: str, tags: Iterable[str], metrics: Any) -> dict[str, Any]:
    try:
        tags = (tags,) if isinstance(tags, str) else tuple(tags)
        metrics = {name: float(value) for name, value in (metrics or {}).items()}
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise SnapshotError(
            f"tags are strings, and metrics map names to numbers: {error}"
        ) from None
    for text in (label, *tags, *metrics):
        if not isinstance(text, str):
            raise SnapshotError(f"labels, tags and names of metrics are strings, not {text!r}")
    return {"label": label, "tags": tags, "metrics": metrics}
