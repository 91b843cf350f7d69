"""A directory behind an fsspec URL."""

from __future__ import annotations

import os
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from simsnap.formats import Member, StorageError, files, storage
from simsnap.manager.folder import LOCK_NAME, Lock
from simsnap.model.errors import SnapshotError

LEASE_SECONDS = 60.0


@contextmanager
def _naming(url: str, action: str) -> Iterator[None]:
    """Each fsspec backend has exceptions of its own."""
    with storage.naming(url, action):
        try:
            yield
        except (OSError, MemoryError, SnapshotError):
            raise
        except Exception as error:
            raise StorageError(f"cannot {action}: {type(error).__name__}: {error}", url) from error


class RemoteFolder:
    """A `Folder` on any file system that fsspec knows."""

    def __init__(self, url: str) -> None:
        try:
            import fsspec
        except ImportError as error:
            raise StorageError(
                "a URL needs fsspec; install simsnap's `remote` extra", url
            ) from error
        self._url = url
        with _naming(url, "open"):
            self._system, self._root = fsspec.core.url_to_fs(url)

    def path(self, name: str) -> str:
        return f"{self._url.rstrip('/')}/{name}"

    def _key(self, name: str) -> str:
        return f"{self._root.rstrip('/')}/{name}"

    def is_file(self) -> bool:
        """Whether the URL names a file after all."""
        with _naming(self._url, "read"):
            return bool(self._system.isfile(self._root))

    def names(self) -> set[str]:
        with _naming(self._url, "list"), suppress(FileNotFoundError):
            self._system.invalidate_cache(self._root)
            return {key.rpartition("/")[2] for key in self._system.ls(self._root, detail=False)}
        return set()

    def read_group(self, name: str) -> Sequence[Member]:
        @contextmanager
        def opened() -> Iterator[Any]:
            with _naming(self.path(name), "read"), self._system.open(self._key(name), "rb") as file:
                yield file

        return files.members_in(opened, self.path(name))

    @contextmanager
    def replacing(self, name: str) -> Iterator[BinaryIO]:
        temporary = storage.temporary_name()
        # The binary format seeks, which an upload cannot.
        with _naming(self.path(name), "write"), tempfile.TemporaryFile() as local:
            yield local
            local.seek(0)
            try:
                with self._system.open(self._key(temporary), "wb") as upload:
                    shutil.copyfileobj(local, upload, 1 << 22)
                self._system.mv(self._key(temporary), self._key(name))
            except BaseException:
                with suppress(StorageError):
                    self.remove(temporary)
                raise

    def remove(self, name: str) -> None:
        with _naming(self.path(name), "delete"), suppress(FileNotFoundError):
            self._system.rm_file(self._key(name))

    def size(self, name: str) -> int:
        with _naming(self.path(name), "read"):
            return int(self._system.size(self._key(name)))

    def lock(self) -> Lock:
        with _naming(self._url, "write"):
            self._system.makedirs(self._root, exist_ok=True)
            return _Lease(_LeaseFile(self._system, self._key(LOCK_NAME), self._url))


class _LeaseFile:
    """Says who writes, and until when. Object stores have no lock that ends with a process."""

    def __init__(self, system: Any, key: str, url: str) -> None:
        self._system, self._key, self._url = system, key, url
        self._token = os.urandom(16).hex()
        self._process = os.getpid()
        self._access = threading.RLock()
        self._ended = threading.Event()

    def _holder(self) -> tuple[str, float]:
        with self._access, _naming(self._url, "read"), suppress(FileNotFoundError, ValueError):
            self._system.invalidate_cache(self._key)
            token, until = self._system.cat_file(self._key).decode().split()
            return token, float(until)
        return "", 0.0

    def is_ours(self) -> bool:
        return os.getpid() == self._process and self._holder()[0] == self._token

    def take(self) -> None:
        """Take the lease or extend it, unless another writer's is still running."""
        with self._access, _naming(self._url, "write"):
            token, until = self._holder()
            if token == self._token or until <= time.time():
                entry = f"{self._token} {time.time() + LEASE_SECONDS}"
                self._system.pipe_file(self._key, entry.encode())
            if not self.is_ours():
                raise StorageError(
                    "another manager is writing here; close it, or if it was killed, "
                    f"try again in {LEASE_SECONDS:.0f} seconds",
                    self._url,
                )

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
        with self._access, suppress(StorageError), _naming(self._url, "write"):
            if self.is_ours():
                self._system.rm_file(self._key)


class _Lease:
    """Holds a lease until it is released or collected."""

    def __init__(self, file: _LeaseFile) -> None:
        file.take()
        self._file = file
        self._finalizer = weakref.finalize(self, file.end)
        threading.Thread(target=file.renew_until_ended, name="simsnap lease", daemon=True).start()

    def is_held(self) -> bool:
        return self._file.is_ours()

    def release(self) -> None:
        self._finalizer()
