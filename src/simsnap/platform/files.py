"""Durable writes, and files that stay readable after they are replaced."""

from __future__ import annotations

import errno
import io
import logging
import os
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

# What network file systems answer if they have no way to sync a directory.
_CANNOT_SYNC = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


def hold(file: BinaryIO) -> Callable[[], BinaryIO]:
    """Opens this file's content any number of times, even after it is replaced or deleted."""
    # Windows lets nobody replace or delete a file that is open.
    if sys.platform == "win32" or not file.seekable():
        content = file.read()
        return lambda: io.BytesIO(content)
    held = _Descriptor(os.dup(file.fileno()))
    return lambda: io.BufferedReader(_Cursor(held))


def sync_directory(directory: str | Path) -> None:
    """Put the directory's list of names on the disk. Windows has no call for that.

    The files are there whether or not this works, so a failure is only a warning.
    """
    if sys.platform == "win32":
        return
    try:
        descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            logging.getLogger("simsnap").warning(
                "%s: the file is written, but a power cut may lose it: cannot sync its "
                "directory: %s",
                directory,
                error.strerror,
            )


class _Descriptor:
    def __init__(self, number: int) -> None:
        self.number = number
        weakref.finalize(self, os.close, number)


class _Cursor(io.RawIOBase):
    """A position of its own in a file that threads and forked processes share."""

    def __init__(self, descriptor: _Descriptor) -> None:
        self._descriptor = descriptor
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        size = os.fstat(self._descriptor.number).st_size if whence == io.SEEK_END else 0
        self._position = offset + (self._position if whence == io.SEEK_CUR else size)
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self._descriptor.number, [buffer], self._position)
        self._position += count
        return count
