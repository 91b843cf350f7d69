"""The binary file: a header, blocks, and an index of its members. docs/format.md specifies it."""

from __future__ import annotations

import io
import json
import struct
from collections.abc import Iterable
from functools import partial
from typing import Any, BinaryIO

from simsnap.formats import binary_tree, json_text, limits
from simsnap.formats.blocks import Block, BlockReader, BlockWriter, compressor_against
from simsnap.formats.member import Member, facts, member_from, origin_from
from simsnap.formats.plain import integer, keyed, listed
from simsnap.formats.storage import Opener
from simsnap.model.errors import FormatError
from simsnap.model.snapshot import Snapshot

import xxhash
import zstandard

MAGIC = b"\x89SNAP\r\n\x1a"
VERSION = 1
# The magic number, the version, the file's length, the index's block; then a checksum of these.
_HEADER = struct.Struct("<8sQQ4Q")
_HEADER_SIZE = _HEADER.size + 8


def write(file: BinaryIO, members: Iterable[Member], *, group: bool, compress: bool) -> None:
    """Write the members, one at a time, to an empty file that can seek."""
    file.write(bytes(_HEADER_SIZE))
    blocks = BlockWriter(file, _HEADER_SIZE, compress=compress, share=group)
    trees = _TreeWriter(blocks)
    entries = []
    for member in members:
        root, origin = member.snapshot._decoded(for_file=True)
        tree, assets = binary_tree.encode(root, blocks)
        marks = {"assets": assets} if assets else {}
        entries.append(facts(member, origin) | trees.add(tree) | marks)
    index = json.dumps({"members": entries}, separators=(",", ":")).encode()
    limits.require(len(index), limits.INDEX_BYTES, "the size of the index")
    if group:
        block = blocks.add_frame(zstandard.compress(index), index, limits.TREE_EXPANSION)
    else:
        block = blocks.add(index, limits.TREE_EXPANSION)
    header = _HEADER.pack(MAGIC, VERSION, blocks.end, *block)
    file.seek(0)
    file.write(header + _checksum(header))


def _checksum(header: bytes) -> bytes:
    return xxhash.xxh3_64_intdigest(header).to_bytes(8, "little")


class _TreeWriter:
    """Stores each tree as its difference from an earlier one, the base."""

    def __init__(self, blocks: BlockWriter) -> None:
        self._blocks = blocks
        self._base: Block | None = None
        self._base_tree = self._previous = b""
        self._compressor: zstandard.ZstdCompressor | None = None
        self._spent = 0

    def add(self, tree: bytes) -> dict[str, Block]:
        """The keys of the index that say where the tree is."""
        previous, self._previous = self._previous, tree
        if self._base is not None:
            if tree == self._base_tree:
                return {"tree": self._base}
            self._compressor = self._compressor or compressor_against(self._base_tree)
            frame = self._compressor.compress(tree)
            if not self._base_is_stale(tree, previous, len(frame)):
                block = self._blocks.add_frame(frame, tree, limits.TREE_EXPANSION, self._base.size)
                return {"tree": block, "base": self._base}
        self._base, self._base_tree = self._blocks.add(tree, limits.TREE_EXPANSION), tree
        self._compressor = None
        return {"tree": self._base}

    def _base_is_stale(self, tree: bytes, previous: bytes, difference: int) -> bool:
        """Whether a recent base would halve the differences. Asked once they have cost a base."""
        self._spent += difference
        if self._spent < len(tree):
            return False
        self._spent = 0
        return 2 * len(compressor_against(previous).compress(tree)) < difference


def read(file: BinaryIO, reopen: Opener) -> list[Member]:
    """The members that the index lists. Each reads its own blocks, later, through `reopen`."""
    length, block = _read_header(file)
    limits.require(block.size, limits.INDEX_BYTES, "the size of the index")
    content = BlockReader(file, length).read(block, limits.TREE_EXPANSION)
    index = keyed(json_text.loads(bytes(content)))
    return [
        member_from(entry, position, partial(_read_member, reopen, length, entry))
        for position, entry in enumerate(map(keyed, listed(index.get("members"))))
    ]


def _read_header(file: BinaryIO) -> tuple[int, Block]:
    found = file.seek(0, io.SEEK_END)
    file.seek(0)
    header = file.read(_HEADER_SIZE)
    remedy = "use another copy or an earlier snapshot"
    if len(header) < _HEADER_SIZE:
        raise FormatError(f"cut short: {len(header)} bytes are less than a header; {remedy}")
    if header[_HEADER.size :] != _checksum(header[: _HEADER.size]):
        raise FormatError(f"damaged: the checksum of the header is wrong; {remedy}")
    _, version, length, *index = _HEADER.unpack_from(header)
    if version != VERSION:
        raise FormatError(
            f"is in format version {version}, and this simsnap reads {VERSION}; upgrade simsnap"
        )
    if found != length:
        fault = "cut short" if found < length else "too long"
        raise FormatError(f"{fault}: {found:,} bytes where {length:,} were written; {remedy}")
    return length, Block(*index)


def _read_member(reopen: Opener, length: int, entry: dict[str, Any]) -> Snapshot:
    with reopen() as file:
        origin = origin_from(entry)
        blocks = BlockReader(file, length)
        base = bytes(_read_tree(blocks, entry["base"], b"")) if "base" in entry else b""
        tree = _read_tree(blocks, entry.get("tree"), base)
        assets = set(map(integer, listed(entry.get("assets"))))
        return Snapshot(binary_tree.decode(tree, blocks, assets), origin)


def _read_tree(blocks: BlockReader, place: Any, base: bytes) -> memoryview:
    if len(listed(place)) != len(Block._fields):
        raise FormatError("the index does not say where a tree is")
    block = Block(*map(integer, place))
    limits.require(block.size, limits.TREE_BYTES, "the size of the tree without its arrays")
    return blocks.read(block, limits.TREE_EXPANSION, base)
