"""A file or a directory behind an fsspec URL."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from simsnap.formats import storage
from simsnap.model.errors import SnapshotError, StorageError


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

    def is_directory(self) -> bool:
        with self._naming("read"):
            return not self._system.isfile(self._key)

    def names(self) -> set[str]:
        with self._naming("list"), suppress(FileNotFoundError):
            self._system.invalidate_cache(self._key)
            return {key.rpartition("/")[2] for key in self._system.ls(self._key, detail=False)}
        return set()

    def make_directory(self) -> None:
        with self._naming("write"):
            self._system.makedirs(self._key, exist_ok=True)

    def opener(self) -> storage.Opener:
        @contextmanager
        def opened() -> Iterator[Any]:
            with self._naming("read"), self._system.open(self._key, "rb") as file:
                yield file

        return opened

    @contextmanager
    def replacing(self, *, sync: bool = True) -> Iterator[BinaryIO]:
        directory, slash, _ = self._key.rpartition("/")
        temporary = directory + slash + storage.temporary_name()
        # The binary format seeks, which an upload cannot.
        with self._naming("write"), tempfile.TemporaryFile() as local:
            yield local
            local.seek(0)
            try:
                with self._system.open(temporary, "wb") as upload:
                    shutil.copyfileobj(local, upload, 1 << 22)
                self._system.mv(temporary, self._key)
            except BaseException:
                with suppress(Exception):
                    self._system.rm_file(temporary)
                raise

    def remove(self) -> None:
        with self._naming("delete"), suppress(FileNotFoundError):
            self._system.rm_file(self._key)

    def size(self) -> int:
        with self._naming("read"):
            return int(self._system.size(self._key))

    def read_note(self) -> bytes:
        """The content of a small file as it is now; empty if there is none."""
        with self._naming("read"), suppress(FileNotFoundError):
            self._system.invalidate_cache(self._key)
            return bytes(self._system.cat_file(self._key))
        return b""

    def write_note(self, content: bytes) -> None:
        with self._naming("write"):
            self._system.pipe_file(self._key, content)
