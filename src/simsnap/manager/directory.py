"""Snapshots kept in a directory, one complete file each. No index has to stay in step with them."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace
from functools import partial

from simsnap.formats import Member, StorageError, files, storage
from simsnap.manager.folder import LOCK_NAME, Folder, Lock
from simsnap.model.errors import FormatError
from simsnap.model.snapshot import Snapshot

# A name is made of numbers alone, so nothing that a user or a file says can become a path.
_NAME = re.compile(r"step-(\d{10,20})\.(\d{1,20})\.simsnap")
_PIN = ".pin"


class DamagedFileWarning(UserWarning):
    """A snapshot could not be read and was passed over."""

    def __init__(self, error: FormatError) -> None:
        super().__init__(error)
        self.error = error

    def __str__(self) -> str:
        return f"passing over {self.error}"


def report_damage(error: FormatError) -> None:
    warnings.warn(DamagedFileWarning(error), stacklevel=4)


def holds_snapshots(folder: Folder) -> bool:
    """Whether a manager has saved there, even if only damaged files are left."""
    return any(map(_NAME.fullmatch, folder.names()))


def is_checkpoint(name: str) -> bool:
    """Whether a manager gives this name to a snapshot's file."""
    return bool(_NAME.fullmatch(name))


def is_reserved(name: str) -> bool:
    """Whether a manager gives this name to any file: a checkpoint, its pin, or the lock."""
    return name == LOCK_NAME or is_checkpoint(name.removesuffix(_PIN))


def _name(member: Member) -> str:
    return f"step-{member.step:010}.{member.id}.simsnap"


class DirectoryStore:
    """Lists a directory anew for each reader, and remembers it for the one writer."""

    def __init__(self, folder: Folder, compress: bool = False) -> None:
        self._folder = folder
        self._compress = compress
        self._lock: Lock | None = None
        self._members: dict[str, Member] = {}
        self._sizes: dict[str, int] = {}
        self.next_id = 0
        self.damaged: dict[str, FormatError] = {}

    def members(self) -> list[Member]:
        """In the order of saving."""
        if self._lock is None:
            self._scan()
        return list(self._members.values())

    def _scan(self) -> set[str]:
        names = self._folder.names()
        while True:
            try:
                self._take_in(names)
                return names
            except StorageError:
                # A writer may have replaced an old file by a new one since they were listed.
                listed, names = names, self._folder.names()
                if listed <= names:
                    raise

    def _take_in(self, names: set[str]) -> None:
        numbered = {match[0]: int(match[2]) for match in map(_NAME.fullmatch, names) if match}
        self.next_id = max([self.next_id, *(number + 1 for number in numbered.values())])
        self.damaged = {name: error for name, error in self.damaged.items() if name in names}
        members: dict[int, Member] = {}
        for name in sorted(numbered.keys() - self.damaged, key=lambda name: (numbered[name], name)):
            try:
                member = self._members.get(name) or self._read(name)
                if _name(member) != name or member.id in members:
                    cause = "was renamed, or belongs to another run; move it away"
                    raise FormatError(cause, self._folder.path(name))
            except FormatError as error:
                self.damaged[name] = error.with_traceback(None)
                report_damage(error)
                continue
            pinned = name + _PIN in names
            members[member.id] = (
                member if pinned == member.pinned else replace(member, pinned=pinned)
            )
        self._members = {_name(member): member for member in members.values()}

    def _read(self, name: str) -> Member:
        return self._on_disk(_read_member(self._folder, name), name)

    def _on_disk(self, member: Member, name: str) -> Member:
        """`member` holding neither its snapshot nor an open file."""
        return replace(member, load=partial(_read_snapshot, self._folder, name))

    def claim(self) -> None:
        """Become the writer, or raise if there is another."""
        if self._lock is not None and self._lock.is_held():
            return
        self.release()
        lock = self._folder.lock()
        try:
            names = self._scan()
            for name in names:
                orphan = name.endswith(_PIN) and name.removesuffix(_PIN) not in names
                if storage.TEMPORARY_NAME.fullmatch(name) or (orphan and _NAME.match(name)):
                    self._folder.remove(name)
        except BaseException:
            lock.release()
            raise
        self._lock = lock

    def release(self) -> None:
        """Stop being the writer."""
        lock, self._lock = self._lock, None
        if lock is not None:
            lock.release()

    def add(self, member: Member) -> None:
        name = _name(member)
        self.next_id = member.id + 1
        with self._folder.replacing(name) as file:
            files.write_members(file, name, [member], group=False, compress=self._compress)
        self._members[name] = self._on_disk(member, name)

    def remove(self, member: Member) -> None:
        self._folder.remove(_name(member))
        del self._members[_name(member)]
        self._sizes.pop(_name(member), None)

    def pin(self, member: Member, pinned: bool) -> None:
        name = _name(member)
        if pinned:
            with self._folder.replacing(name + _PIN):
                pass
        else:
            self._folder.remove(name + _PIN)
        self._members[name] = replace(member, pinned=pinned)

    def size(self, member: Member) -> int:
        """The size of its file."""
        name = _name(member)
        if name not in self._sizes:
            self._sizes[name] = self._folder.size(name)
        return self._sizes[name]

    def set_aside(self, member: Member, error: FormatError) -> None:
        """Stop listing a member whose file is damaged, so that it does not count as kept."""
        self._members.pop(_name(member), None)
        self.damaged[_name(member)] = error.with_traceback(None)


def _read_member(folder: Folder, name: str) -> Member:
    return files.only(folder.read_group(name), folder.path(name))


def _read_snapshot(folder: Folder, name: str) -> Snapshot:
    return _read_member(folder, name).snapshot
