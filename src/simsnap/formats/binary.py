"""The binary file: a header, blocks, and an index of its members. docs/format.md specifies it."""

from __future__ import annotations

import io
import json
import struct
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, BinaryIO

from simsnap.formats import binary_tree, json_text, limits
from simsnap.formats.blocks import Base, Block, BlockReader, BlockWriter
from simsnap.formats.member import Member, facts, member_from, origin_from
from simsnap.formats.packs import PIECE, PackReader, Piece, pieces_in
from simsnap.formats.plain import integer, keyed, listed, text
from simsnap.formats.sharing import Sharing
from simsnap.formats.storage import Opener
from simsnap.model.errors import FormatError
from simsnap.model.snapshot import Snapshot

import xxhash
import zstandard

MAGIC = b"\x89SNAP\r\n\x1a"
VERSION = 1
#: That of a file which needs the packs of its directory.
SHARED_VERSION = 2
# The magic number, the version, the file's length, the index's block; then a checksum of these.
_HEADER = struct.Struct("<8sQQ4Q")
_HEADER_SIZE = _HEADER.size + 8
_compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def write(
    file: BinaryIO,
    members: Iterable[Member],
    *,
    group: bool,
    compress: bool,
    sharing: Sharing | None = None,
) -> None:
    """Write the members, one at a time, to an empty file that can seek."""
    file.write(bytes(_HEADER_SIZE))
    blocks = BlockWriter(file, _HEADER_SIZE, compress=compress, share=group)
    trees = _TreeWriter(blocks)
    entries = []
    for member in members:
        root, origin = member.snapshot._decoded(for_file=True)
        if sharing:
            sharing.begin(member.id)
        tree, assets = binary_tree.encode(root, sharing or blocks)
        where = sharing.finish(tree, blocks) if sharing else trees.add(tree)
        entries.append({**facts(member, origin), **where, **({"assets": assets} if assets else {})})
    index = _compact_json({"members": entries}).encode()
    limits.require(len(index), limits.INDEX_BYTES, "the size of the index")
    if group or sharing:
        block = blocks.add_frame(zstandard.compress(index), index, limits.TREE_EXPANSION)
    else:
        block = blocks.add(memoryview(index), limits.TREE_EXPANSION)
    header = _HEADER.pack(MAGIC, SHARED_VERSION if sharing else VERSION, blocks.end, *block)
    file.seek(0)
    file.write(header + _checksum(header))


def _checksum(header: bytes) -> bytes:
    return xxhash.xxh3_64_intdigest(header).to_bytes(8, "little")


class _TreeWriter:
    """Stores each tree as its difference from an earlier one, the base."""

    def __init__(self, blocks: BlockWriter) -> None:
        self._blocks = blocks
        self._base: Base | None = None

    def add(self, tree: bytes) -> dict[str, Block]:
        """The keys of the index that say where the tree is."""
        if self._base is not None:
            if tree == self._base.tree:
                return {"tree": self._place}
            frame = self._base.difference(tree)
            if not self._base.is_stale(tree, frame):
                block = self._blocks.add_frame(frame, tree, limits.TREE_EXPANSION, self._place.size)
                return {"tree": block, "base": self._place}
        self._base = Base(tree)
        self._place: Block = self._blocks.add(memoryview(tree), limits.TREE_EXPANSION)
        return {"tree": self._place}


def read(file: BinaryIO, reopen: Opener, packs: Callable[[], PackReader]) -> list[Member]:
    """The members that the index lists. Each reads its own blocks, later, through `reopen`."""
    header, entries = _read_index(file)
    return [
        member_from(entry, position, partial(_read_member, reopen, packs, header, entry))
        for position, entry in enumerate(entries)
    ]


def read_shared(file: BinaryIO, packs: PackReader) -> tuple[bytes, list[Piece], list[Piece]]:
    """What `Sharing.continue_from` needs of a snapshot. Its large values are not read."""
    (length, _), entries = _read_index(file)
    entry = entries[0] if entries else {}
    base, pieces, _ = _read_tree(BlockReader(file, length), packs, entry)
    return base, _bases(entry), pieces


def _read_index(file: BinaryIO) -> tuple[tuple[int, Block], list[dict[str, Any]]]:
    length, block = header = _read_header(file)
    limits.require(block.size, limits.INDEX_BYTES, "the size of the index")
    content = BlockReader(file, length).read(block, limits.TREE_EXPANSION)
    index = keyed(json_text.loads(bytes(content)))
    return header, list(map(keyed, listed(index.get("members"))))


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
    if version not in (VERSION, SHARED_VERSION):
        known = f"this simsnap reads up to {SHARED_VERSION}"
        raise FormatError(f"is in format version {version}, and {known}; upgrade simsnap")
    if found != length:
        fault = "cut short" if found < length else "too long"
        raise FormatError(f"{fault}: {found:,} bytes where {length:,} were written; {remedy}")
    return length, Block(*index)


def _read_member(
    reopen: Opener,
    open_packs: Callable[[], PackReader],
    header: tuple[int, Block],
    entry: dict[str, Any],
) -> Snapshot:
    with reopen() as file:
        try:
            return _snapshot(BlockReader(file, header[0]), open_packs(), entry)
        except FormatError:
            # A remote file cannot be held open.
            if _read_header(file) != header:
                raise OSError(None, "it was replaced since it was opened; open it again") from None
            raise


def _snapshot(blocks: BlockReader, packs: PackReader, entry: dict[str, Any]) -> Snapshot:
    origin = origin_from(entry)
    assets = set(map(integer, listed(entry.get("assets"))))
    _, pieces, tree = _read_tree(blocks, packs, entry)

    def joined(start: int, stop: int) -> memoryview:
        if not start < stop <= len(pieces):
            raise FormatError("a value has pieces that the tree does not list")
        blocks.count(sum(piece.size for piece in pieces[start:stop]))
        return packs.read(pieces[start:stop])

    return Snapshot(binary_tree.decode(tree, blocks, joined, assets), origin)


def _read_tree(
    blocks: BlockReader, packs: PackReader, entry: dict[str, Any]
) -> tuple[bytes, list[Piece], memoryview]:
    """A member's base, the pieces of its large values, and its tree."""
    if "bases" not in entry:
        base = bytes(_tree_block(blocks, entry["base"], b"")) if "base" in entry else b""
        return base, [], _tree_block(blocks, entry.get("tree"), base)
    base = packs.read_any(_bases(entry))
    content = _tree_block(blocks, entry.get("tree"), base)
    end = integer(entry.get("pieces")) * PIECE.size
    return base, pieces_in(content[:end]), content[end:]


def _bases(entry: dict[str, Any]) -> list[Piece]:
    try:
        return pieces_in(bytes.fromhex(text(entry.get("bases"))))
    except ValueError:
        raise FormatError("the index does not say where a base is") from None


def _tree_block(blocks: BlockReader, place: Any, base: bytes) -> memoryview:
    if len(listed(place)) != len(Block._fields):
        raise FormatError("the index does not say where a tree is")
    block = Block(*map(integer, place))
    limits.require(block.size, limits.TREE_BYTES, "the size of the tree without its arrays")
    return blocks.read(block, limits.TREE_EXPANSION, base)
