"""The models, meshes and textures that a journal's calls read.

A snapshot names each by path, size and SHA-256, and carries the small text files itself, since
those are often generated and then deleted.
"""

from __future__ import annotations

import functools
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from simsnap.engines.pybullet._native import State
from simsnap.engines.pybullet.journal_records import LONGEST_TEXT

import pybullet_data

_CARRIED_SUFFIXES = (".urdf", ".sdf", ".xml", ".mjcf", ".obj", ".mtl")
_LARGEST_CARRIED = 1 << 20
_PIECES = re.compile(rb"[^<>\n]+")


@dataclass(frozen=True)
class ModelFile:
    """A file as PyBullet read it. `position` is the byte of the journal that first needs it."""

    position: int
    path: str
    size: int
    digest: str
    carried: bytes | None

    @classmethod
    def of(cls, position: int, path: bytes, contents: bytes) -> ModelFile:
        name = os.fsdecode(path)
        carried = not name.startswith(pybullet_data.getDataPath()) and may_carry(name, contents)
        return cls(
            position, name, len(contents), digest_of(contents), contents if carried else None
        )


class Finder:
    """Finds files by their contents: among those already read here, or else on disk."""

    def __init__(self, already_read: Iterable[bytes], search_path: str) -> None:
        self._already_read = already_read
        self._folders = [search_path or ".", pybullet_data.getDataPath(), "."]

    @classmethod
    def of(cls, state: State) -> Finder:
        """With the files that a connection has read, and its search path."""

        def already_read() -> Iterator[bytes]:  # Most restores need none, so this waits.
            yield from (each[2] for each in state.journal.files())

        return cls(already_read(), os.fsdecode(state.search_path))

    @functools.cached_property
    def _by_digest(self) -> dict[str, bytes]:
        return {digest_of(contents): contents for contents in self._already_read}

    def contents(self, file: ModelFile) -> bytes | None:
        if file.carried is not None:
            return file.carried
        if file.digest in self._by_digest:
            return self._by_digest[file.digest]
        for path in self._places(file.path):
            try:
                if not os.path.isfile(path) or os.path.getsize(path) != file.size:
                    continue
                with open(path, "rb") as opened:
                    contents = opened.read(file.size)
            except OSError:
                continue
            if digest_of(contents) == file.digest:
                return contents
        return None

    def _places(self, path: str) -> Iterator[str]:
        yield path
        parts = path.split("/")[-20:]
        for first in range(len(parts)):
            for folder in self._folders:
                yield os.path.join(folder, *parts[first:])


def digest_of(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


@functools.lru_cache(maxsize=16)  # Pool workers are asked about the same files at each step.
def may_carry(path: str, contents: bytes) -> bool:
    # PyBullet copies names from these files into fixed buffers, so no piece may be longer.
    return (
        path.lower().endswith(_CARRIED_SUFFIXES)
        and len(contents) <= _LARGEST_CARRIED
        and max(map(len, _PIECES.findall(contents)), default=0) <= LONGEST_TEXT // 2
    )
