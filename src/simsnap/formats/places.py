"""Files and directories, by path or by URL. Every failure is a `StorageError`."""

from __future__ import annotations

import io
import os
import re
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO

from simsnap.formats import storage
from simsnap.formats.remote_place import RemotePlace
from simsnap.platform.files import hold, sync_directory

_URL = re.compile(r"([\w+.-]+::)*[\w+.-]+://")


class LocalPlace:
    """A file or a directory of this machine. `RemotePlace` has the same methods."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> LocalPlace:
        return LocalPlace(os.path.join(self.path, name))

    def sibling(self, name: str) -> LocalPlace:
        """Another file in the directory that this one really is in."""
        return LocalPlace(os.path.join(os.path.dirname(storage.link_target(self.path)), name))

    def is_directory(self) -> bool:
        return os.path.isdir(self.path)

    def names(self) -> set[str]:
        """The names in the directory; none if it does not exist yet."""
        with storage.naming(self, "list"), suppress(FileNotFoundError):
            return set(os.listdir(self.path))
        return set()

    def make_directory(self) -> None:
        path = Path(self.path)
        with storage.naming(self, "write"):
            for missing in [each for each in (*path.parents[::-1], path) if not each.is_dir()]:
                missing.mkdir(exist_ok=True)
                sync_directory(missing.parent)

    def opener(self, *, whole: bool = False) -> storage.Opener:
        """Opens the file that is there now, even after it has been replaced or deleted.

        `whole` says that all of it is going to be read.
        """
        with storage.naming(self, "read"), open(self.path, "rb", buffering=0) as file:
            if whole and 0 < os.fstat(file.fileno()).st_size <= storage.READ_AT_ONCE:
                content = file.read()
                return storage.opener(self, lambda: io.BytesIO(content))
            return storage.opener(self, hold(file))

    def replacing(self, *, sync: bool = True) -> AbstractContextManager[BinaryIO]:
        """A file to write, which appears whole or not at all."""
        return storage.replacing(self.path, sync=sync)

    def remove(self) -> None:
        """Delete the file if it is there."""
        with storage.naming(self, "delete"), suppress(FileNotFoundError):
            os.unlink(self.path)

    def size(self) -> int:
        with storage.naming(self, "read"):
            return os.path.getsize(self.path)

    def read_note(self) -> bytes:
        """The content of a small file as it is now; empty if there is none."""
        with storage.naming(self, "read"), suppress(FileNotFoundError):
            return Path(self.path).read_bytes()
        return b""

    def write_note(self, content: bytes) -> None:
        with self.replacing(sync=False) as file:
            file.write(content)


Place = LocalPlace | RemotePlace


def place_at(where: storage.FilePath | Place, *, absolute: bool = False) -> Place:
    """The place at a path or URL. An `absolute` one stays put if the working directory changes."""
    if isinstance(where, Place):
        return where
    path = os.fsdecode(where).removeprefix("file://")
    if _URL.match(path):
        return RemotePlace.at(path)
    path = os.path.expanduser(path)
    return LocalPlace(str(Path(path).absolute()) if absolute else path)
