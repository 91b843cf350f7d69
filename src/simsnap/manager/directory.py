"""Snapshots kept in a directory, one file each. No index has to stay in step with them."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from simsnap.formats import Member, binary, files, storage
from simsnap.formats.packs import PACK_NAME, PackReader
from simsnap.formats.places import Place, place_at
from simsnap.formats.sharing import Sharing
from simsnap.manager import lineage, locks
from simsnap.manager.memory import MemoryStore, file_name
from simsnap.model.errors import FormatError, SnapshotError, StorageError
from simsnap.model.snapshot import Snapshot

#: What `file_name` gives.
CHECKPOINT = re.compile(r"step-(\d{10,20})\.(\d{1,20})\.simsnap")
_PIN = ".pin"


class DamagedFileWarning(UserWarning):
    """A snapshot could not be read and was passed over. `error` says which, and why."""

    def __init__(self, error: SnapshotError) -> None:
        super().__init__(error)
        self.error = error

    def __str__(self) -> str:
        return f"passing over {self.error}"


def report_damage(error: SnapshotError) -> None:
    warnings.warn(DamagedFileWarning(error), stacklevel=4)


def is_reserved(name: str) -> bool:
    """Whether a manager gives this name to any file: a checkpoint, a pin, a pack or the lock."""
    is_checkpoint = CHECKPOINT.fullmatch(name.removesuffix(_PIN))
    return bool(name == locks.LOCK_NAME or is_checkpoint or PACK_NAME.fullmatch(name))


def read_members(place: storage.FilePath) -> Sequence[Member]:
    """List the snapshots in a file or a manager's directory, without a simulation.

    Args:
        place: A path or URL of a file, a group or a directory. A writer there is not disturbed.

    Returns:
        The members. Each reads its snapshot only when asked for it.

    Raises:
        StorageError: The place cannot be read.
        FormatError: The file is damaged. In a directory, that is a `DamagedFileWarning`.

    Examples:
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

    def __init__(self, directory: Place, compress: bool = False, share: bool = False) -> None:
        super().__init__()
        self._directory = directory
        self._compress, self._share = compress, share
        self._lock: locks.FileLock | locks.Lease | None = None
        self._sharing: Sharing | None = None
        self._pack_sizes: dict[str, int] = {}

    def members(self) -> list[Member]:
        if self._lock is None:
            self._scan()
        return super().members()

    def _scan(self) -> set[str]:
        names = self._directory.names()
        while unreadable := self._take_in(names):
            # A writer may have replaced an old file by a new one since they were listed.
            listed, names = names, self._directory.names()
            if not names.issuperset(unreadable):
                continue
            latest = max(map(lineage.by_step, self._members.values()), default=(-1, -1))
            for name, error in unreadable.items():
                # The fault may pass, and going back to an earlier step would then lose work.
                if _numbers(name) > latest:
                    raise error
                if name not in self.damaged:
                    self.damaged[name] = error.with_traceback(None)
                    report_damage(error)
            return listed
        return names

    def _take_in(self, names: set[str]) -> dict[str, StorageError]:
        """Returns the files that cannot be read now. They are tried again the next time."""
        ids = {name: _numbers(name)[1] for name in filter(CHECKPOINT.fullmatch, names)}
        self.next_id = max([self.next_id, *(number + 1 for number in ids.values())])
        self.damaged = {name: error for name, error in self.damaged.items() if name in names}
        known = {file_name(member): member for member in self._members.values()}
        members: dict[int, Member] = {}
        unreadable = {}
        for name in sorted(ids, key=lambda name: (ids[name], name)):
            if isinstance(self.damaged.get(name), FormatError):
                continue
            file = self._directory / name
            try:
                member = known.get(name) or _on_disk(files.only(files.read_group(file), file), file)
                if file_name(member) != name or member.id in members:
                    cause = "was renamed, or belongs to another run; move it away"
                    raise FormatError(cause, str(file))
            except FormatError as error:
                self.damaged[name] = error.with_traceback(None)
                report_damage(error)
            except StorageError as error:
                unreadable[name] = error
            else:
                self.damaged.pop(name, None)
                pinned = name + _PIN in names
                members[member.id] = (
                    member if pinned == member.pinned else replace(member, pinned=pinned)
                )
        self._members = members
        return unreadable

    def claim(self) -> None:
        if self._lock is not None and self._lock.is_held():
            return
        self.release()
        self._lock = locks.lock(self._directory)
        try:
            self._sweep()
        except BaseException:
            self.release()
            raise

    def _sweep(self) -> None:
        """Delete what a killed or failed write left."""
        self._sharing = None
        names = self._scan()
        for name in names:
            orphan = name.endswith(_PIN) and name.removesuffix(_PIN) not in names
            if storage.TEMPORARY_NAME.fullmatch(name) or (orphan and is_reserved(name)):
                (self._directory / name).remove()
        self._collect(names)

    def _collect(self, names: Iterable[str]) -> None:
        """Delete those of these that are packs which no snapshot needs."""
        unused = set(filter(PACK_NAME.fullmatch, names))
        for member in self._members.values():
            if not unused:
                return
            unused.difference_update(member.packs)
        # A damaged file may yet be mended, and it may need any pack that is not younger than it.
        spared = max((_numbers(name)[1] for name in self.damaged), default=-1)
        for name in unused:
            if _numbers(name)[0] > spared:
                (self._directory / name).remove()
                self._pack_sizes.pop(name, None)

    def release(self) -> None:
        lock, self._lock = self._lock, None
        if lock is not None:
            lock.release()

    def add(self, member: Member) -> None:
        file = self._directory / file_name(member)
        self.next_id = member.id + 1
        if self._share:
            member = self._write_shared(member, file)
        else:
            files.write_file(file, [member], compress=self._compress, group=False)
        super().add(_on_disk(member, file))

    def _write_shared(self, member: Member, file: Place) -> Member:
        sharing = self._sharing = self._sharing or self._continue_sharing()
        try:
            # The packs are on the disk before the file that needs them has its name.
            with file.replacing() as opened:
                binary.write(opened, [member], group=False, compress=False, sharing=sharing)
        except BaseException:
            with suppress(StorageError):
                self._sweep()
            raise
        return replace(member, packs=sharing.packs())

    def _continue_sharing(self) -> Sharing:
        sharing = Sharing(self._directory, self._compress)
        for member in [each for each in self._members.values() if each.packs][-1:]:
            file = self._directory / file_name(member)
            with suppress(FormatError, StorageError), file.opener()() as opened:
                sharing.continue_from(*binary.read_shared(opened, PackReader(file)))
        return sharing

    def load(self, member: Member, build: Callable[[], Snapshot]) -> Snapshot:
        try:
            return member.snapshot
        except FormatError as error:
            # What all snapshots share is mostly the model, which the simulation has too.
            if member.packs:
                with suppress(SnapshotError):
                    snapshot = files.read_whole(self._directory / file_name(member), build().root)
                    error.cause += " (the simulation had the same data, so nothing is lost)"
                    report_damage(error)
                    return snapshot
            raise

    def remove(self, member: Member) -> None:
        (self._directory / file_name(member)).remove()
        super().remove(member)
        self._collect(member.packs)

    def pin(self, member: Member, pinned: bool) -> None:
        mark = self._directory / (file_name(member) + _PIN)
        if pinned:
            with mark.replacing():
                pass
        else:
            mark.remove()
        super().pin(member, pinned)

    def sizes(self, members: Sequence[Member]) -> dict[int, int]:
        sizes = super().sizes(members)
        last_to_go = {
            pack: member.id
            for member in sorted(members, key=lambda each: (each.pinned, each.id))
            for pack in filter(PACK_NAME.fullmatch, member.packs)
        }
        for pack, member_id in last_to_go.items():
            if pack not in self._pack_sizes:
                with suppress(StorageError):  # Then it is gone, and takes no room.
                    self._pack_sizes[pack] = (self._directory / pack).size()
            sizes[member_id] += self._pack_sizes.get(pack, 0)
        return sizes

    def _measure(self, member: Member) -> int:
        return (self._directory / file_name(member)).size()


def _numbers(name: str) -> tuple[int, ...]:
    """A checkpoint's step and id, or first the id of a pack's writer."""
    return tuple(map(int, re.findall(r"\d+", name)))


def _on_disk(member: Member, file: Place) -> Member:
    """`member` holding neither its snapshot nor an open file."""
    return replace(member, load=lambda: files.read_whole(file))
