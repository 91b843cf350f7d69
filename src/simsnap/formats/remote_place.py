"""A file or a directory behind an fsspec URL."""

from __future__ import annotations

import errno
import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from simsnap.formats import storage
from simsnap.model.errors import SnapshotError, StorageError

_FIRST_READ, _LARGEST_READ = 1 << 12, 1 << 24


class RemotePlace:
    """Has the methods of `LocalPlace`, on any file system that fsspec knows."""

    def __init__(self, url: str, system: Any = None, key: str = "") -> None:
        self._url, self._system, self._key = url, system, key

    @classmethod
    def at(cls, url: str) -> RemotePlace:
        try:
            import fsspec
        except ImportError as error:
            remedy = "a URL needs fsspec; install simsnap's `remote` extra"
            raise StorageError(remedy, url) from error
        with cls(url)._naming("open"):
            return cls(url, *fsspec.core.url_to_fs(url))

    def __str__(self) -> str:
        return self._url

    def __truediv__(self, name: str) -> RemotePlace:
        url, key = (f"{each.rstrip('/')}/{name}" for each in (self._url, self._key))
        return RemotePlace(url, self._system, key)

    @contextmanager
    def _naming(self, action: str) -> Iterator[None]:
        """Each fsspec backend has exceptions of its own."""
        with storage.naming(self, action):
            try:
                yield
            except (OSError, MemoryError, SnapshotError):
                raise
            except Exception as error:
                raise OSError(None, f"{type(error).__name__}: {error}") from error

    @property
    def _has_buckets(self) -> bool:
        """As S3, Google's and Azure's stores have. There, an upload is whole or absent."""
        return hasattr(self._system, "split_path")

    def _fresh(self) -> Any:
        """The file system, without what it remembers of this place. Others write there too."""
        self._system.invalidate_cache(self._key)
        return self._system

    def sibling(self, name: str) -> RemotePlace:
        url, key = ("".join(each.rpartition("/")[:2]) + name for each in (self._url, self._key))
        return RemotePlace(url, self._system, key)

    def is_directory(self) -> bool:
        with self._naming("read"):
            return bool(self._fresh().isdir(self._key))

    def is_file(self) -> bool:
        with self._naming("read"):
            return bool(self._fresh().isfile(self._key))

    def names(self) -> set[str]:
        with self._naming("list"), suppress(FileNotFoundError):
            return {key.rpartition("/")[2] for key in self._fresh().ls(self._key, detail=False)}
        self._require_bucket()
        return set()

    def make_directory(self) -> None:
        if self._has_buckets:
            return self._require_bucket()
        with self._naming("write"):
            self._system.makedirs(self._key, exist_ok=True)

    def _require_bucket(self) -> None:
        """A mistyped bucket must not pass for a run that has not saved yet."""
        if not self._has_buckets:
            return
        bucket = self._key.partition("/")[0]
        # A user who may use only a part of the bucket is not told about it, but it is there.
        with self._naming("open"), suppress(PermissionError):
            try:
                self._fresh().info(bucket)
            except FileNotFoundError:
                cause = f"there is no bucket {bucket!r}; check the name, or create it first"
                raise FileNotFoundError(errno.ENOENT, cause) from None

    def opener(self, *, whole: bool = False) -> storage.Opener:
        @contextmanager
        def opened() -> Iterator[Any]:
            with self._naming("read"), self._fresh().open(self._key, cache_type="none") as file:
                yield _ReadAhead(file)

        if whole and self.size() <= storage.READ_AT_ONCE:
            with self._naming("read"):
                content = self._system.cat_file(self._key)
            return storage.opener(self, lambda: io.BytesIO(content))
        return opened

    @contextmanager
    def replacing(self, *, sync: bool = True) -> Iterator[BinaryIO]:
        # The binary format seeks, which an upload cannot.
        with self._naming("write"), tempfile.TemporaryDirectory() as folder:
            local = os.path.join(folder, "upload")
            with open(local, "wb") as file:
                yield file
            if self._has_buckets:
                self._system.put_file(local, self._key)
                self._fresh()
            else:
                self._upload_and_rename(local)

    def _upload_and_rename(self, local: str) -> None:
        from fsspec import AbstractFileSystem

        system, temporary = self._system, self.sibling(storage.temporary_name())._key
        try:
            system.put_file(local, temporary)
            if type(system).mv is not AbstractFileSystem.mv:
                return system.mv(temporary, self._key)  # type: ignore[no-any-return]
            # fsspec's own `mv` copies too, but it takes the brackets in a name for a pattern.
            system.cp_file(temporary, self._key)
        finally:
            with suppress(Exception):
                system.rm_file(temporary)

    def remove(self) -> None:
        with self._naming("delete"), suppress(FileNotFoundError):
            self._system.rm_file(self._key)

    def size(self) -> int:
        with self._naming("read"):
            return int(self._fresh().size(self._key) or 0)

    def read_note(self) -> bytes:
        """The content of a small file as it is now; empty if there is none."""
        with self._naming("read"), suppress(FileNotFoundError):
            return bytes(self._fresh().cat_file(self._key))
        return b""

    def write_note(self, content: bytes) -> None:
        with self._naming("write"):
            self._system.pipe_file(self._key, content)


class _ReadAhead(io.RawIOBase):
    """Reads further ahead the longer the reading goes on in order.

    fsspec's own cache reads tens of megabytes for a header, and without one each read is a request.
    """

    def __init__(self, file: Any) -> None:
        self._file = file
        file.seek(0, io.SEEK_END)  # Not every backend returns the position.
        self._length: int = file.tell()
        self._position = self._start = 0
        self._window = memoryview(b"")

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._length)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        rest = target = memoryview(buffer)[: max(0, self._length - self._position)]
        while rest:
            if not 0 <= self._position - self._start < len(self._window):
                self._fetch(len(rest))
            part = self._window[self._position - self._start :][: len(rest)]
            if not part:
                break
            rest[: len(part)] = part
            rest = rest[len(part) :]
            self._position += len(part)
        return len(target) - len(rest)

    def _fetch(self, wanted: int) -> None:
        is_in_order = self._position == self._start + len(self._window)
        ahead = 4 * len(self._window) if is_in_order else 0
        self._start = self._position
        self._file.seek(self._start)
        size = min(max(wanted, ahead, _FIRST_READ), _LARGEST_READ)
        self._window = memoryview(self._file.read(size))
