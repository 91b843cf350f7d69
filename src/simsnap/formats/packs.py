"""Packs: the files in which a directory keeps what its snapshots share, and how to read them.

A pack is a run of pieces. It never changes, and only the snapshots say what is in it.
"""

from __future__ import annotations

import re
import struct
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from simsnap.formats import arrays, blocks, limits
from simsnap.formats.places import Place
from simsnap.model import paths
from simsnap.model.errors import FormatError, StorageError
from simsnap.model.tree import Node

import numpy as np
import xxhash

#: The first number is the id of the snapshot that wrote it. No earlier one can need it.
PACK_NAME = re.compile(r"shared-(\d{1,20})\.[0-9a-f]{8}\.pack")
#: Large values are cut into pieces of this size, and a piece is stored again if it changes.
PIECE_SIZE = 1 << 18
PIECE = struct.Struct("<Q4I16s")


class Piece(NamedTuple):
    """Where some bytes are. They are compressed if `stored` differs from `size`."""

    writer: int
    tag: int
    offset: int
    stored: int
    size: int
    digest: bytes

    @property
    def pack(self) -> str:
        return f"shared-{self.writer}.{self.tag:08x}.pack"


def pieces_in(table: bytes | memoryview) -> list[Piece]:
    """The pieces that an untrusted table lists."""
    if len(table) % PIECE.size:
        raise FormatError("a table of pieces is cut short")
    return list(map(Piece._make, PIECE.iter_unpack(table)))


def table_of(pieces: Sequence[Piece]) -> bytes:
    return b"".join([PIECE.pack(*piece) for piece in pieces])


class PackReader:
    """Reads the pieces of one snapshot from the packs beside its `file`.

    A piece that is damaged is taken from `spare`, another tree, if the same bytes are there.
    """

    def __init__(self, file: Place | None, spare: Node | None = None) -> None:
        self._file = file
        self._spare = {} if spare is None else _pieces_of(spare)
        self._stored: Counter[str] = Counter()
        #: The length of each pack that was opened.
        self.lengths: dict[str, int] = {}

    def read(self, pieces: Sequence[Piece], expansion: int = limits.ARRAY_EXPANSION) -> memoryview:
        """The checked contents of the pieces, joined and read-only."""
        for piece in pieces:
            blocks.check_sizes(piece.stored, piece.size, piece.stored * expansion)
        rest = content = np.empty(sum(piece.size for piece in pieces), np.uint8).data
        by_pack = defaultdict(list)
        for piece in pieces:
            by_pack[piece.pack].append((piece, rest[: piece.size]))
            rest = rest[piece.size :]
        for pack, wanted in by_pack.items():
            try:
                self._read_pack(pack, wanted)
            except FormatError:
                if not self._spare:
                    raise
                self._replace(pack, wanted)
        return content.toreadonly()

    def read_any(self, copies: Sequence[Piece]) -> bytes:
        """A base tree, from the first of its copies that is whole."""
        if not 1 <= len(copies) <= 2:
            raise FormatError("the index does not say where a base is")
        size = max(copy.size for copy in copies)
        limits.require(size, limits.TREE_BYTES, "the size of the tree without its arrays")
        with suppress(FormatError, StorageError):
            return bytes(self.read(copies[:1], limits.TREE_EXPANSION))
        return bytes(self.read(copies[-1:], limits.TREE_EXPANSION))

    def _replace(self, pack: str, wanted: list[tuple[Piece, memoryview]]) -> None:
        for piece, content in wanted:
            if found := self._spare.get((piece.digest, piece.size)):
                content[:] = found.pop()
            else:
                self._read_pack(pack, [(piece, content)])

    def _read_pack(self, pack: str, wanted: list[tuple[Piece, memoryview]]) -> None:
        remedy = "`simsnap convert` makes a file that stands alone"
        if self._file is None:
            raise FormatError(f"is a part of a shared directory; {remedy}")
        try:
            with self._file.sibling(pack).opener()() as file:
                length = self.lengths[pack] = file.seek(0, 2)
                stored = self._stored[pack] + sum(piece.stored for piece, _ in wanted)
                # Pieces that overlap could make a small pack fill any memory.
                if stored > length:
                    raise FormatError("damaged: it is shorter than the pieces in it")
                for piece, content in wanted:
                    _read_piece(file, piece, content)
                self._stored[pack] = stored
        except StorageError as error:
            if not isinstance(error.__cause__, FileNotFoundError):
                raise
            raise FormatError(
                f"needs {pack}, which is not in its directory; put that back. "
                f"To take a snapshot out of a shared directory, {remedy}"
            ) from None


def _read_piece(file: BinaryIO, piece: Piece, content: memoryview) -> None:
    file.seek(piece.offset)
    if piece.stored == piece.size:
        is_whole = blocks.fill(content, file)
    else:
        blocks.decompress(file.read(piece.stored), content)
        is_whole = True
    if not is_whole or xxhash.xxh3_128_digest(content) != piece.digest:
        raise FormatError(
            f"damaged: the hash of the piece at byte {piece.offset:,} is wrong; use another copy"
        )


def _pieces_of(root: Node) -> dict[tuple[bytes, int], list[memoryview]]:
    found = defaultdict(list)
    for _, node in paths.walk(root):
        for value in (datum.value for datum in node.data + node.internal):
            if isinstance(value, np.ndarray | bytes):
                content = memoryview(value) if isinstance(value, bytes) else arrays.raw(value)
                for chunk in blocks.chunks(content, PIECE_SIZE):
                    found[xxhash.xxh3_128_digest(chunk), len(chunk)].append(chunk)
    return found
