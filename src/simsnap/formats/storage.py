"""Files that are whole or absent, and errors that name them."""

from __future__ import annotations

import errno
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import BinaryIO

from simsnap.model.errors import FormatError, StorageError
from simsnap.platform.files import sync_directory

#: Opens a file for reading, as often as it is called.
Opener = Callable[[], AbstractContextManager[BinaryIO]]

FilePath = str | os.PathLike[str]
#: A file up to this size is read in one call, if all of it is wanted.
READ_AT_ONCE = 1 << 22
TEMPORARY_NAME = re.compile(r"\.simsnap-[0-9a-f]{16}\.tmp")

_REMEDIES = {
    errno.ENOSPC: "free some space, or keep fewer snapshots",
    errno.EDQUOT: "free some space, or keep fewer snapshots",
    errno.EROFS: "choose a place that is not read-only",
    errno.EACCES: "change its permissions, or choose another place",
}


@contextmanager
def naming(name: object, action: str) -> Iterator[None]:
    """Turns the system's errors into ours, and puts the file's name into those of its content."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or f"{type(error).__name__}: {error}"
        if isinstance(error, FileNotFoundError) and not error.strerror:
            reason = f"{os.strerror(errno.ENOENT)} ({error})"
        remedy = f"; {_REMEDIES[error.errno]}" if error.errno in _REMEDIES else ""
        raise StorageError(f"cannot {action}: {reason}{remedy}", str(name)) from error
    except MemoryError as error:
        raise StorageError(f"cannot {action}: not enough memory", str(name)) from error
    except FormatError as error:
        if error.path != str(name):
            error.cause, error.path = str(error), str(name)
        raise


def opener(name: object, open_file: Opener) -> Opener:
    """`open_file`, with `name` in every error that is raised while the file is open."""

    @contextmanager
    def opened() -> Iterator[BinaryIO]:
        with naming(name, "read"), open_file() as file:
            yield file

    return opened


def temporary_name() -> str:
    """A name for a file that is not finished yet."""
    return f".simsnap-{os.urandom(8).hex()}.tmp"


def link_target(path: FilePath) -> str:
    """The file that `path` names, if it is a link."""
    return os.path.realpath(path) if os.path.islink(path) else os.fspath(path)


@contextmanager
def replacing(path: FilePath, *, sync: bool = True) -> Iterator[BinaryIO]:
    """A file that becomes `path` once complete, or else vanishes. `sync` waits for the disk."""
    with naming(path, "write"):
        # Absolute, since another thread may change the working directory meanwhile.
        target, mode = link_target(path), None
        target = target if os.path.isabs(target) else os.path.join(os.getcwd(), target)
        with suppress(FileNotFoundError):
            mode = os.stat(target).st_mode
        if mode is not None and not stat.S_ISREG(mode):
            raise StorageError("cannot write: it exists and is not a regular file", str(path))
        directory = os.path.dirname(target)
        temporary = os.path.join(directory, temporary_name())
        try:
            with open(temporary, "xb", buffering=1 << 16) as file:
                if mode is not None:
                    os.chmod(temporary, stat.S_IMODE(mode))
                yield file
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(temporary, target)
        except BaseException:
            with suppress(OSError):
                os.unlink(temporary)
            raise
    if sync:
        sync_directory(directory)
