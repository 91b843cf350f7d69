"""Locks on open files. The system lifts them when the process ends, however it ends."""

from __future__ import annotations

import os
import sys

if sys.platform == "win32":
    import contextlib
    import msvcrt

    def open_lock_file(path: os.PathLike[str]) -> int:
        """A descriptor to lock. The file is created if need be."""
        return os.open(path, os.O_RDWR | os.O_CREAT)

    def try_lock(descriptor: int) -> bool:
        """Take the lock, unless another descriptor has it."""
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def unlock(descriptor: int) -> None:
        """Lift the lock, if this descriptor has it."""
        with contextlib.suppress(PermissionError):
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def open_lock_file(path: os.PathLike[str]) -> int:
        """A descriptor to lock. The file is created if need be."""
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)

    def try_lock(descriptor: int) -> bool:
        """Take the lock, unless another descriptor has it."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def unlock(descriptor: int) -> None:
        """Lift the lock, if this descriptor has it."""
        fcntl.flock(descriptor, fcntl.LOCK_UN)
