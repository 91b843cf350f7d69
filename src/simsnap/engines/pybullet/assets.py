"""The models, meshes and textures that a journal's calls read.

A snapshot names each by path, size and SHA-256, and carries the small text files itself, since
those are often generated and then deleted.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from simsnap.engines.pybullet.calls import LONGEST_TEXT
from simsnap.model.errors import FormatError
from simsnap.model.tree import Component, Datum, Node

import pybullet_data

_CARRIED_SUFFIXES = (".urdf", ".sdf", ".xml", ".mjcf", ".obj", ".mtl")
_LARGEST_CARRIED = 1 << 20
_PIECES = re.compile(rb"[^<>\n]+")


@dataclass(frozen=True)
class Asset:
    """A file as PyBullet read it. `position` is the byte of the journal that first needs it."""

    position: int
    path: str
    size: int
    digest: str
    carried: bytes | None

    @classmethod
    def of(cls, position: int, path: bytes, contents: bytes) -> Asset:
        name = os.fsdecode(path)
        carried = not name.startswith(pybullet_data.getDataPath()) and _may_carry(name, contents)
        return cls(position, name, len(contents), _digest(contents), contents if carried else None)

    @classmethod
    def from_node(cls, node: Node) -> Asset:
        asset = cls(
            node.value("position", int),
            node.value("path", str),
            node.value("size", int),
            node.value("sha256", str),
            node.value("contents", (bytes, type(None))),
        )
        if asset.carried is not None and not (
            _digest(asset.carried) == asset.digest and _may_carry(asset.path, asset.carried)
        ):
            raise FormatError(f"the copy of {asset.path!r} is damaged; use another snapshot")
        try:
            os.fsencode(asset.path)
        except UnicodeError:
            raise FormatError(f"{asset.path!r} is not a path; use another snapshot") from None
        return asset

    def to_node(self) -> Component:
        internal = {
            "position": self.position,
            "size": self.size,
            "sha256": self.digest,
            "contents": self.carried,
        }
        return Component(
            "file",
            "File",
            data=(Datum.of("path", self.path),),
            internal=tuple(Datum.of(*each) for each in internal.items()),
        )


class Finder:
    """Finds files by their contents: among those already read here, or else on disk."""

    def __init__(self, already_read: Iterable[bytes], search_path: str) -> None:
        self._by_digest = {_digest(contents): contents for contents in already_read}
        self._folders = [search_path or ".", pybullet_data.getDataPath(), "."]

    def contents(self, asset: Asset) -> bytes | None:
        if asset.carried is not None:
            return asset.carried
        if asset.digest in self._by_digest:
            return self._by_digest[asset.digest]
        for path in self._places(asset.path):
            try:
                if not os.path.isfile(path) or os.path.getsize(path) != asset.size:
                    continue
                with open(path, "rb") as file:
                    contents = file.read(asset.size)
            except OSError:
                continue
            if _digest(contents) == asset.digest:
                return contents
        return None

    def _places(self, path: str) -> Iterator[str]:
        yield path
        parts = path.split("/")[-20:]
        for first in range(len(parts)):
            for folder in self._folders:
                yield os.path.join(folder, *parts[first:])


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def _may_carry(path: str, contents: bytes) -> bool:
    # PyBullet copies names from these files into fixed buffers, so no piece may be longer.
    return (
        path.lower().endswith(_CARRIED_SUFFIXES)
        and len(contents) <= _LARGEST_CARRIED
        and max(map(len, _PIECES.findall(contents)), default=0) <= LONGEST_TEXT // 2
    )
