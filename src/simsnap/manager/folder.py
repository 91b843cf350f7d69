"""What a manager needs of a directory, and the local kind."""

from __future__ import annotations

import os
import weakref
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol

from simsnap.formats import Member, StorageError, read_group, storage
from simsnap.platform import locks
from simsnap.platform.files import sync_directory
from simsnap.platform.processes import after_fork

LOCK_NAME = ".lock"


class Lock(Protocol):
    """The right to write to a directory."""

    def is_held(self) -> bool: ...

    def release(self) -> None: ...


class Folder(Protocol):
    """A flat directory. Every failure is a `StorageError`."""

    def path(self, name: str) -> str:
        """What to call a file in messages."""

    def names(self) -> set[str]:
        """The names of its files; none if it does not exist yet."""

    def read_group(self, name: str) -> Sequence[Member]: ...

    def replacing(self, name: str) -> AbstractContextManager[BinaryIO]:
        """A file to write, which appears whole or not at all."""

    def remove(self, name: str) -> None:
        """Delete a file if it is there."""

    def size(self, name: str) -> int: ...

    def lock(self) -> Lock:
        """Create the directory if need be, and keep other writers out of it."""


class LocalFolder:
    """A directory of this machine."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self._directory = Path(directory).expanduser().absolute()

    def path(self, name: str) -> str:
        return str(self._directory / name)

    def names(self) -> set[str]:
        with storage.naming(self._directory, "list"), suppress(FileNotFoundError):
            return set(os.listdir(self._directory))
        return set()

    def read_group(self, name: str) -> Sequence[Member]:
        return read_group(self.path(name))

    def replacing(self, name: str) -> AbstractContextManager[BinaryIO]:
        return storage.replacing(self.path(name))

    def remove(self, name: str) -> None:
        with storage.naming(self.path(name), "delete"):
            (self._directory / name).unlink(missing_ok=True)

    def size(self, name: str) -> int:
        with storage.naming(self.path(name), "read"):
            return os.path.getsize(self.path(name))

    def lock(self) -> Lock:
        with storage.naming(self._directory, "write"):
            _create(self._directory)
            return _FileLock(self._directory)


def _create(directory: Path) -> None:
    if not directory.is_dir():
        _create(directory.parent)
        directory.mkdir(exist_ok=True)
        sync_directory(directory.parent)


class _FileLock:
    """Held by the kernel for us, so it ends with the process however that ends."""

    def __init__(self, directory: Path) -> None:
        descriptor = locks.open_lock_file(directory / LOCK_NAME)
        self._finalizer = weakref.finalize(self, _unlock, descriptor, os.getpid())
        if not locks.try_lock(descriptor):
            self.release()
            raise StorageError(
                "another manager is writing here; close it, or choose another directory",
                str(directory),
            )
        _held.add(self)

    def is_held(self) -> bool:
        return self._finalizer.alive

    def release(self) -> None:
        self._finalizer()


def _unlock(descriptor: int, owner: int) -> None:
    if os.getpid() == owner:
        locks.unlock(descriptor)
    os.close(descriptor)


def _let_go_in_child() -> None:
    """A forked worker that outlives a killed writer must not keep its successor out."""
    for lock in list(_held):
        lock.release()


_held: weakref.WeakSet[_FileLock] = weakref.WeakSet()
after_fork(_let_go_in_child)
