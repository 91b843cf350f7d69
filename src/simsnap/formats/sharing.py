"""Writes the snapshots of a shared directory: each costs what changed since the one before.

Large values are cut into pieces, and only new pieces go into a new pack. The rest of the tree is
stored in the snapshot's own file, as its difference from a base tree that is in a pack too.
"""

from __future__ import annotations

import functools
import os
from collections import Counter
from collections.abc import Sequence

from simsnap.formats import blocks, limits
from simsnap.formats.packs import PIECE_SIZE, PackReader, Piece, table_of
from simsnap.formats.places import Place
from simsnap.model.errors import FormatError, StorageError

import xxhash
import zstandard

_PACK_SIZE = 1 << 25
# Smaller values stay in the tree, where a difference finds what changed byte by byte. So do
# values up to a piece's size, until they add up to the second number.
_ALWAYS_IN_TREE, _ROOM_IN_TREE = 1 << 14, 1 << 22
# Each save reads back so many of the bytes that it builds on, or a 32nd of them if that is more.
_CHECKED_PER_SAVE = 1 << 22


class Sharing:
    """What the next snapshot in `directory` can build on. Only its one writer may use this."""

    def __init__(self, directory: Place, compress: bool) -> None:
        self._directory, self._compress = directory, compress
        self._compressor = zstandard.ZstdCompressor()
        self._base: blocks.Base | None = None
        self._lengths: dict[str, int] = {}
        self._unchecked: list[Piece] = []
        #: The copies of the base, and the pieces of the last snapshot in their order.
        self.bases: list[Piece] = []
        self.pieces: list[Piece] = []

    def continue_from(self, base: bytes, bases: list[Piece], pieces: list[Piece]) -> None:
        """Build on a snapshot that another writer left, as far as its pieces are whole."""
        self._base, self.bases = blocks.Base(base), bases
        damaged = self._damaged_packs(pieces)
        self.pieces = [piece for piece in pieces if piece.pack not in damaged]

    def begin(self, member_id: int) -> None:
        """Start the next snapshot."""
        if self._damaged_packs(self.bases):
            self._base = None
        unfit = self._unfit_packs()
        # Equal pieces of one snapshot are each stored, so that no reader has to allow overlaps.
        self._reusable: dict[tuple[bytes, int], list[Piece]] = {}
        for piece in reversed(self.pieces):
            if piece.pack not in unfit:
                self._reusable.setdefault((piece.digest, piece.size), []).append(piece)
        self.pieces = []
        self._writer = min(member_id, 2**64 - 1)
        self._room_in_tree = _ROOM_IN_TREE
        self._start_pack()

    def takes(self, size: int) -> bool:
        """Whether the next value, of this size, is to go into pieces and not into the tree."""
        if size < _ALWAYS_IN_TREE:
            return False
        if size >= PIECE_SIZE or size > self._room_in_tree:
            return True
        self._room_in_tree -= size
        return False

    def add(self, content: blocks.Content) -> range:
        """Store a large value, and return its positions in `pieces`."""
        first = len(self.pieces)
        for chunk in blocks.chunks(content, PIECE_SIZE):
            digest = xxhash.xxh3_128_digest(chunk)
            if found := self._reusable.get((digest, len(chunk))):
                self.pieces.append(found.pop())
                continue
            # A new replay buffer is nearly all zeros.
            compress = self._compress or digest == _digest_of_zeros()
            self.pieces.append(self._append(chunk, digest, compress, limits.ARRAY_EXPANSION))
            if self._filled >= _PACK_SIZE:
                self._write_pack()
        return range(first, len(self.pieces))

    def finish(self, tree: bytes, file: blocks.BlockWriter) -> dict[str, object]:
        """Put the last pack on the disk and the tree into `file`. Returns keys for the index."""
        self._write_pack()
        tree = table_of(self.pieces) + tree
        frame = self._base.difference(tree) if self._base else b""
        if self._base is None or self._base.is_stale(tree, frame):
            # Two copies, so that no one file can take all the snapshots with it.
            self._base, self.bases = blocks.Base(tree), []
            digest = xxhash.xxh3_128_digest(tree)
            for _ in range(2):
                self.bases.append(self._append(tree, digest, True, limits.TREE_EXPANSION))
                self._write_pack()
            frame = self._base.difference(tree)
        return {
            "tree": file.add_frame(frame, tree, limits.TREE_EXPANSION, len(self._base.tree)),
            "bases": table_of(self.bases).hex(),
            "pieces": len(self.pieces),
            "packs": self.packs(),
        }

    def packs(self) -> tuple[str, ...]:
        """The packs that the last snapshot needs."""
        return tuple(dict.fromkeys(piece.pack for piece in self.bases + self.pieces))

    def _start_pack(self) -> None:
        self._tag = int.from_bytes(os.urandom(4), "little")
        self._parts: list[bytes] = []
        self._filled = 0

    def _append(
        self, content: bytes | memoryview, digest: bytes, compress: bool, expansion: int
    ) -> Piece:
        stored = content
        if compress:
            frame = self._compressor.compress(content)
            frame += blocks.padding(len(frame), len(content), expansion)
            stored = min(content, frame, key=len)
        piece = Piece(self._writer, self._tag, self._filled, len(stored), len(content), digest)
        self._parts.append(bytes(stored))
        self._filled += len(stored)
        self._pack = piece.pack
        return piece

    def _write_pack(self) -> None:
        if self._parts:
            with (self._directory / self._pack).replacing() as file:
                file.writelines(self._parts)
            self._lengths[self._pack] = self._filled
            self._start_pack()

    def _unfit_packs(self) -> set[str]:
        """Those not to build on: gone, damaged, or mostly unused and so worth giving up."""
        used: Counter[str] = Counter()
        for piece in self.pieces:
            used[piece.pack] += piece.stored
        self._lengths = {pack: self._lengths[pack] for pack in used}
        unfit = {pack for pack, size in used.items() if 4 * size < self._lengths[pack]}
        total = sum(piece.size for piece in self.pieces)
        budget = max(_CHECKED_PER_SAVE, total // 32)
        if total <= budget:
            return unfit | self._damaged_packs(self.pieces)
        self._unchecked = [each for each in self._unchecked if each.pack in used] or self.pieces[:]
        sample = []
        while self._unchecked and budget > 0:
            sample.append(self._unchecked.pop())
            budget -= sample[-1].size
        return unfit | self._damaged_packs(sample) | (used.keys() - self._directory.names())

    def _damaged_packs(self, pieces: Sequence[Piece]) -> set[str]:
        by_pack: dict[str, list[Piece]] = {}
        for piece in pieces:
            by_pack.setdefault(piece.pack, []).append(piece)
        damaged = set()
        for pack, inside in by_pack.items():
            reader = PackReader(self._directory / pack)
            try:
                for start in range(0, len(inside), 64):
                    reader.read(inside[start : start + 64])
                self._lengths |= reader.lengths
            except (FormatError, StorageError):
                damaged.add(pack)
        return damaged


@functools.cache
def _digest_of_zeros() -> bytes:
    return xxhash.xxh3_128_digest(bytes(PIECE_SIZE))
