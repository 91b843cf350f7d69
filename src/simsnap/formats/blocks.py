"""Blocks: the aligned, checksummed and perhaps compressed runs of bytes in a binary file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, BinaryIO, NamedTuple

from simsnap.formats import arrays, limits
from simsnap.model.errors import FormatError
from simsnap.model.unread import UnreadArray

import numpy as np
import xxhash
import zstandard

ALIGNMENT = 64
# Small enough to be still in the cache when it is hashed.
_CHUNK = 1 << 19
_LARGEST_WINDOW_LOG = 27


class Block(NamedTuple):
    """Where a block is. It is compressed if `stored` differs from `size`."""

    offset: int
    stored: int
    size: int
    checksum: int


class BlockWriter:
    """Appends blocks to a file that is `end` bytes long."""

    def __init__(self, file: BinaryIO, end: int, *, compress: bool, share: bool) -> None:
        self.end = end
        self._file = file
        self._compressor = zstandard.ZstdCompressor() if compress else None
        self._known: dict[tuple[bytes, int], Block] | None = {} if share else None

    def add(self, content: bytes | memoryview, expansion: int) -> Block:
        """Store `content`, unless blocks are shared and an equal one is stored already."""
        if self._known is None:
            return self._add_new(content, expansion)
        key = (xxhash.xxh3_128_digest(content), expansion)
        if key not in self._known:
            self._known[key] = self._add_new(content, expansion)
        return self._known[key]

    def add_unread(self, array: UnreadArray, expansion: int) -> Block:
        """Like `add`. Unless it has to be compared or compressed, it is never in memory whole."""
        if self._known is None and self._compressor is None:
            return self._append_chunks(array.chunks(_CHUNK), array.nbytes, array.nbytes)
        return self.add(arrays.raw(array.read()), expansion)

    def _add_new(self, content: bytes | memoryview, expansion: int) -> Block:
        if self._compressor is None:
            return self._append(content, len(content))
        return self.add_frame(self._compressor.compress(content), content, expansion)

    def add_frame(
        self, frame: bytes, content: bytes | memoryview, expansion: int, base_size: int = 0
    ) -> Block:
        """Store the compressed `frame` in place of `content`, if that is shorter."""
        # Padding keeps what compresses very well within the readers' limit.
        frame = frame.ljust(-((base_size - len(content)) // expansion), b"\0")
        return self._append(frame if len(frame) < len(content) else content, len(content))

    def _append(self, stored: bytes | memoryview, size: int) -> Block:
        view = memoryview(stored)
        chunks = (view[start : start + _CHUNK] for start in range(0, len(view), _CHUNK))
        return self._append_chunks(chunks, len(view), size)

    def _append_chunks(self, chunks: Iterable[memoryview], stored: int, size: int) -> Block:
        padding = bytes(-stored % ALIGNMENT)
        checksum = xxhash.xxh3_64()
        for chunk in chunks:
            checksum.update(chunk)
            self._file.write(chunk)
        checksum.update(padding)
        self._file.write(padding)
        block = Block(self.end, stored, size, checksum.intdigest())
        self.end += stored + len(padding)
        return block


def compressor_against(base: bytes) -> zstandard.ZstdCompressor:
    """A compressor whose frames leave out all that `base` has."""
    # The window and the tables have to reach over the whole base, or its start is forgotten.
    reach = min(max(len(base).bit_length() + 1, 16), _LARGEST_WINDOW_LOG)
    table = min(reach - 1, 24)
    parameters = zstandard.ZstdCompressionParameters.from_level(
        3, window_log=reach, hash_log=table, chain_log=table
    )
    dictionary = _dictionary(base)
    dictionary.precompute_compress(compression_params=parameters)
    return zstandard.ZstdCompressor(dict_data=dictionary, compression_params=parameters)


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


class BlockReader:
    """Reads the blocks of one snapshot, or the index, from a file of `length` bytes."""

    def __init__(self, file: BinaryIO, length: int) -> None:
        self._file = file
        self._length = length
        self._stored = 0
        self._size = 0

    def read(self, block: Block, expansion: int, base: bytes = b"") -> memoryview:
        """The checked content of `block`, read-only."""
        extent = block.stored + -block.stored % ALIGNMENT
        self._stored += extent
        self._size += block.size
        inside = min(block) >= 0 and block.offset + extent <= self._length
        # Blocks that overlap could make a small file fill any memory.
        if not inside or block.offset % ALIGNMENT or self._stored > self._length:
            raise FormatError("a block is misplaced: outside the file, or over another")
        limits.require(self._size, limits.SNAPSHOT_BYTES, "the snapshot's size in bytes")
        limits.require(block.size, block.stored * expansion + len(base), "a decompressed size")
        if block.stored > block.size:
            raise FormatError("a block is longer than its content")
        stored = self._checked(block, extent)[: block.stored]
        content = stored if block.stored == block.size else _decompress(stored, block.size, base)
        return content.toreadonly()

    def _checked(self, block: Block, extent: int) -> memoryview:
        buffer = np.empty(extent, np.uint8).data
        checksum = xxhash.xxh3_64()
        self._file.seek(block.offset)
        for start in range(0, extent, _CHUNK):
            chunk = buffer[start : start + _CHUNK]
            if not _fill(chunk, self._file):
                raise FormatError("the file was cut short while it was read")
            checksum.update(chunk)
        if checksum.intdigest() != block.checksum:
            raise FormatError(
                f"damaged: the checksum of the block at byte {block.offset:,} is wrong; "
                "use another copy or an earlier snapshot"
            )
        return buffer


def _decompress(frame: memoryview, size: int, base: bytes) -> memoryview:
    content = np.empty(size, np.uint8).data
    decompressor = zstandard.ZstdDecompressor(
        dict_data=_dictionary(base) if base else None, max_window_size=1 << _LARGEST_WINDOW_LOG
    )
    try:
        if not _fill(content, decompressor.stream_reader(frame)):
            raise FormatError("a compressed block is shorter than it claims")
    except zstandard.ZstdError as error:
        raise FormatError(f"a block cannot be decompressed: {error}") from error
    return content


def _fill(buffer: memoryview, source: Any) -> bool:
    while len(buffer):
        count = source.readinto(buffer)
        if not count:
            return False
        buffer = buffer[count:]
    return True
