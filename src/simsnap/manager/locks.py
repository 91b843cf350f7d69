"""Keeps a directory to one writer."""

from __future__ import annotations

import errno
import os
import re
import threading
import time
import weakref
from contextlib import suppress

from simsnap.formats import storage
from simsnap.formats.places import LocalPlace, Place
from simsnap.model.errors import StorageError

LOCK_NAME = ".lock"
LEASE_SECONDS = 60.0
#: What simsnap leaves in a lock file.
LOCK_CONTENT = re.compile(rb"([0-9a-f]{32} [0-9.]+)?")
_TAKEN = "another manager is writing here; close it, or "
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)


class FileLock:
    """Held by the kernel, so it ends with the process however that ends. No fork inherits it."""

    def __init__(self, directory: LocalPlace) -> None:
        import filelock  # Slow to import, and readers never get here.

        path = str(directory / LOCK_NAME)
        self._lock = filelock.FileLock(path, thread_local=False, fallback_to_soft=False)
        with storage.naming(directory, "write"):
            try:
                self._lock.acquire(blocking=False)
            except filelock.Timeout:
                raise StorageError(_TAKEN + "choose another directory", str(directory)) from None

    def is_held(self) -> bool:
        return self._lock.is_locked

    def release(self) -> None:
        self._lock.release()


class Lease:
    """For stores without a lock that ends with a process. It ends when it is collected."""

    def __init__(self, directory: Place) -> None:
        file = _LeaseFile(directory)
        file.take()
        self.is_held = file.is_ours
        self.release = weakref.finalize(self, file.end)
        threading.Thread(target=file.renew_until_ended, name="simsnap lease", daemon=True).start()


def lock(directory: Place) -> FileLock | Lease:
    """Create the directory if need be, and keep other writers out of it."""
    directory.make_directory()
    if isinstance(directory, LocalPlace):
        try:
            return FileLock(directory)
        except StorageError as error:
            # Lustre, NFS and FUSE mounts may have no `flock`.
            if getattr(error.__cause__, "errno", None) not in _NO_FLOCK:
                raise
    return Lease(directory)


class _LeaseFile:
    """Says who writes, and until when."""

    def __init__(self, directory: Place) -> None:
        self._directory, self._file = directory, directory / LOCK_NAME
        self._token = os.urandom(16).hex()
        self._process = os.getpid()
        self._access = threading.RLock()
        self._ended = threading.Event()

    def _holder(self) -> tuple[str, float]:
        with self._access, suppress(ValueError):
            token, until = self._file.read_note().decode().split()
            return token, float(until)
        return "", 0.0

    def is_ours(self) -> bool:
        return os.getpid() == self._process and self._holder()[0] == self._token

    def take(self) -> None:
        """Take the lease or extend it, unless another writer's is still running."""
        with self._access:
            token, until = self._holder()
            if token == self._token or until <= time.time():
                self._file.write_note(f"{self._token} {time.time() + LEASE_SECONDS}".encode())
            if not self.is_ours():
                remedy = f"if it was killed, try again in {LEASE_SECONDS:.0f} seconds"
                raise StorageError(_TAKEN + remedy, str(self._directory))

    def renew_until_ended(self) -> None:
        while not self._ended.wait(LEASE_SECONDS / 3):
            # A lease that is lost shows at the next write, which checks it first.
            with self._access, suppress(StorageError):
                if self.is_ours():
                    self.take()

    def end(self) -> None:
        if os.getpid() != self._process:
            return
        self._ended.set()
        # A lease that cannot be deleted runs out by itself.
        with self._access, suppress(StorageError):
            if self.is_ours():
                self._file.remove()
