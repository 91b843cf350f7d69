"""Blocks: the aligned, checksummed and perhaps compressed runs of bytes in a binary file."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

from simsnap.formats import limits
from simsnap.model.errors import FormatError
from simsnap.model.unread import UnreadArray

import numpy as np
import xxhash
import zstandard

ALIGNMENT = 64
# Small enough to be still in the cache when it is hashed.
_CHUNK = 1 << 19
_LARGEST_WINDOW_LOG = 27

Content = memoryview | UnreadArray


def chunks(content: Content, size: int = _CHUNK) -> Iterator[memoryview]:
    """The bytes of `content` in turn. A chunk may overwrite the one before."""
    if isinstance(content, UnreadArray):
        return content.chunks(size)
    return (content[start : start + size] for start in range(0, len(content), size))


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

    def add(self, content: Content, expansion: int) -> Block:
        """Store `content`, unless blocks are shared and an equal one is stored already."""
        if self._known is None:
            return self._add_new(content, expansion)
        digest = xxhash.xxh3_128()
        for chunk in chunks(content):
            digest.update(chunk)
        key = (digest.digest(), expansion)
        if key not in self._known:
            self._known[key] = self._add_new(content, expansion)
        return self._known[key]

    def _add_new(self, content: Content, expansion: int) -> Block:
        """A large array is never in memory whole, and nor is its compressed form."""
        if self._compressor is not None:
            block = self._append(_frame(self._compressor, content, expansion), content.nbytes)
            if block.stored < block.size:
                return block
            self.end = self._file.seek(block.offset)
            self._file.truncate()
        return self._append(chunks(content), content.nbytes)

    def add_frame(self, frame: bytes, content: bytes, expansion: int, base_size: int = 0) -> Block:
        """Store the compressed `frame` in place of `content`, if that is shorter."""
        frame += padding(len(frame), len(content) - base_size, expansion)
        return self._append([frame if len(frame) < len(content) else content], len(content))

    def _append(self, parts: Iterable[bytes | memoryview], size: int) -> Block:
        checksum = xxhash.xxh3_64()
        stored = 0
        for part in parts:
            checksum.update(part)
            self._file.write(part)
            stored += len(part)
        gap = bytes(-stored % ALIGNMENT)
        checksum.update(gap)
        self._file.write(gap)
        block = Block(self.end, stored, size, checksum.intdigest())
        self.end += stored + len(gap)
        return block


def _frame(compressor: Any, content: Content, expansion: int) -> Iterator[bytes]:
    stream = compressor.compressobj(content.nbytes)
    stored = 0
    for part in map(stream.compress, chunks(content)):
        stored += len(part)
        yield part
    end = stream.flush()
    yield end + padding(stored + len(end), content.nbytes, expansion)


def padding(stored: int, size: int, expansion: int) -> bytes:
    """The zeros that keep what compresses very well within the readers' limit."""
    return bytes(max(0, -(-size // expansion) - stored))


class Base:
    """An earlier tree, against which later ones are compressed."""

    def __init__(self, tree: bytes) -> None:
        self.tree = self._previous = tree
        self._compressor: zstandard.ZstdCompressor | None = None
        self._spent = 0

    def difference(self, tree: bytes) -> bytes:
        """A frame of `tree` that leaves out all that the base has."""
        self._compressor = self._compressor or _compressor_against(self.tree)
        return self._compressor.compress(tree)

    def is_stale(self, tree: bytes, difference: bytes) -> bool:
        """Whether a recent base would halve the differences. Tried once they have cost a base."""
        previous, self._previous = self._previous, tree
        self._spent += len(difference)
        if self._spent < len(tree):
            return False
        self._spent = 0
        return 2 * len(Base(previous).difference(tree)) < len(difference)


def _compressor_against(base: bytes) -> zstandard.ZstdCompressor:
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
        self._whole = memoryview(file.getvalue()) if type(file) is io.BytesIO else None

    def count(self, size: int) -> None:
        """Note that the snapshot grows by `size` bytes."""
        self._size += size
        limits.require(self._size, limits.SNAPSHOT_BYTES, "the snapshot's size in bytes")

    def read(self, block: Block, expansion: int, base: bytes = b"") -> memoryview:
        """The checked content of `block`, read-only."""
        extent = block.stored + -block.stored % ALIGNMENT
        self._stored += extent
        inside = min(block) >= 0 and block.offset + extent <= self._length
        # Blocks that overlap could make a small file fill any memory.
        if not inside or block.offset % ALIGNMENT or self._stored > self._length:
            raise FormatError("a block is misplaced: outside the file, or over another")
        self.count(block.size)
        check_sizes(block.stored, block.size, block.stored * expansion + len(base))
        stored, checksum = self._hashed(block.offset, extent)
        if checksum != block.checksum:
            raise FormatError(
                f"damaged: the checksum of the block at byte {block.offset:,} is wrong; "
                "use another copy or an earlier snapshot"
            )
        if block.stored == block.size:
            return stored[: block.stored].toreadonly()
        content = np.empty(block.size, np.uint8).data
        decompress(stored[: block.stored], content, base)
        return content.toreadonly()

    def _hashed(self, offset: int, extent: int) -> tuple[memoryview, int]:
        if self._whole is not None:
            buffer = self._whole[offset : offset + extent]
            return buffer, xxhash.xxh3_64_intdigest(buffer)
        buffer = np.empty(extent, np.uint8).data
        checksum = xxhash.xxh3_64()
        self._file.seek(offset)
        for chunk in chunks(buffer):
            if not fill(chunk, self._file):
                raise FormatError("the file was cut short while it was read")
            checksum.update(chunk)
        return buffer, checksum.intdigest()


def check_sizes(stored: int, size: int, largest: int) -> None:
    """Raise unless `stored` bytes may stand for `size` bytes."""
    limits.require(size, largest, "a decompressed size")
    if stored > size:
        raise FormatError("a block is longer than its content")


def decompress(frame: bytes | memoryview, content: memoryview, base: bytes = b"") -> None:
    """Fill `content` from an untrusted frame."""
    decompressor = zstandard.ZstdDecompressor(
        dict_data=_dictionary(base) if base else None, max_window_size=1 << _LARGEST_WINDOW_LOG
    )
    try:
        if not fill(content, decompressor.stream_reader(frame)):
            raise FormatError("a compressed block is shorter than it claims")
    except zstandard.ZstdError as error:
        raise FormatError(f"a block cannot be decompressed: {error}") from error


def fill(buffer: memoryview, source: Any) -> bool:
    """Read until `buffer` is full. False if `source` ends first."""
    while len(buffer):
        count = source.readinto(buffer)
        if not count:
            return False
        buffer = buffer[count:]
    return True
