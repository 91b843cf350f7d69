"""Snapshots kept in a directory, one complete file each. No index has to stay in step with them."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace

from simsnap.formats import Member, files, storage
from simsnap.formats.places import Place, place_at
from simsnap.manager import lineage, locks
from simsnap.manager.memory import MemoryStore, file_name
from simsnap.model.errors import FormatError, StorageError

#: What `file_name` gives.
CHECKPOINT = re.compile(r"step-(\d{10,20})\.(\d{1,20})\.simsnap")
_PIN = ".pin"


class DamagedFileWarning(UserWarning):
    """A snapshot could not be read and was passed over. `error` says which, and why."""

    def __init__(self, error: FormatError) -> None:
        super().__init__(error)
        self.error = error

    def __str__(self) -> str:
        return f"passing over {self.error}"


def report_damage(error: FormatError) -> None:
    warnings.warn(DamagedFileWarning(error), stacklevel=4)


def is_reserved(name: str) -> bool:
    """Whether a manager gives this name to any file: a checkpoint, its pin, or the lock."""
    return name == locks.LOCK_NAME or bool(CHECKPOINT.fullmatch(name.removesuffix(_PIN)))


def read_members(place: storage.FilePath) -> Sequence[Member]:
    """List the snapshots in a file or a manager's directory, without a simulation.

    Args:
        place: A path or URL of a file, a group or a directory. A writer there is not disturbed.

    Returns:
        The members. Each reads its snapshot only when asked for it.

    Raises:
        StorageError: The place cannot be read.
        FormatError: The file is damaged. In a directory, that is a `DamagedFileWarning`.

    Example:
        >>> import simsnap, tempfile
        >>> with tempfile.TemporaryDirectory() as run, simsnap.SnapshotManager([1], run) as manager:
        ...     _ = manager.save(20)
        ...     [member.step for member in read_members(run)]
        [20]
    """
    found = place_at(place, absolute=True)
    if found.is_directory():
        return lineage.listing(DirectoryStore(found).members())
    return files.read_group(place)


class DirectoryStore(MemoryStore):
    """Lists a directory anew for each reader, and remembers it for the one writer."""

    def __init__(self, directory: Place, compress: bool = False) -> None:
        super().__init__()
        self._directory = directory
        self._compress = compress
        self._lock: locks.FileLock | locks.Lease | None = None

    def members(self) -> list[Member]:
        if self._lock is None:
            self._scan()
        return super().members()

    def _scan(self) -> set[str]:
        names = self._directory.names()
        while True:
            try:
                self._take_in(names)
                return names
            except StorageError:
                # A writer may have replaced an old file by a new one since they were listed.
                listed, names = names, self._directory.names()
                if listed <= names:
                    raise

    def _take_in(self, names: set[str]) -> None:
        ids = {match[0]: int(match[2]) for match in map(CHECKPOINT.fullmatch, names) if match}
        self.next_id = max([self.next_id, *(number + 1 for number in ids.values())])
        self.damaged = {name: error for name, error in self.damaged.items() if name in names}
        known = {file_name(member): member for member in self._members.values()}
        members: dict[int, Member] = {}
        for name in sorted(ids.keys() - self.damaged, key=lambda name: (ids[name], name)):
            file = self._directory / name
            try:
                member = known.get(name) or _on_disk(_read_member(file), file)
                if file_name(member) != name or member.id in members:
                    cause = "was renamed, or belongs to another run; move it away"
                    raise FormatError(cause, str(file))
            except FormatError as error:
                self.damaged[name] = error.with_traceback(None)
                report_damage(error)
                continue
            pinned = name + _PIN in names
            members[member.id] = (
                member if pinned == member.pinned else replace(member, pinned=pinned)
            )
        self._members = members

    def claim(self) -> None:
        if self._lock is not None and self._lock.is_held():
            return
        self.release()
        self._lock = locks.lock(self._directory)
        try:
            names = self._scan()
            for name in names:
                orphan = name.endswith(_PIN) and name.removesuffix(_PIN) not in names
                if storage.TEMPORARY_NAME.fullmatch(name) or (orphan and is_reserved(name)):
                    (self._directory / name).remove()
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        lock, self._lock = self._lock, None
        if lock is not None:
            lock.release()

    def add(self, member: Member) -> None:
        file = self._directory / file_name(member)
        self.next_id = member.id + 1
        files.write_file(file, [member], compress=self._compress, group=False)
        super().add(_on_disk(member, file))

    def remove(self, member: Member) -> None:
        (self._directory / file_name(member)).remove()
        super().remove(member)

    def pin(self, member: Member, pinned: bool) -> None:
        mark = self._directory / (file_name(member) + _PIN)
        if pinned:
            with mark.replacing():
                pass
        else:
            mark.remove()
        super().pin(member, pinned)

    def _measure(self, member: Member) -> int:
        return (self._directory / file_name(member)).size()


def _read_member(file: Place) -> Member:
    return files.only(files.read_group(file), file)


def _on_disk(member: Member, file: Place) -> Member:
    """`member` holding neither its snapshot nor an open file."""
    return replace(member, load=lambda: _read_member(file).snapshot)
