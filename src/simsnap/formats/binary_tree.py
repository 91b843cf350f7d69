"""A tree as MessagePack. Native code does the nodes and common values, and asks for the rest."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from simsnap.formats import _native, arrays, limits, values
from simsnap.formats.blocks import Block, BlockReader, BlockWriter, Content, chunks
from simsnap.formats.sharing import Sharing
from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.gc_pause import collection_paused
from simsnap.model.tree import Node
from simsnap.model.unread import UnreadArray

import msgpack
import numpy as np

# MessagePack extension types.
_ARRAY, _ARRAY_IN_BLOCK, _SCALAR, _BYTES_IN_BLOCK, _BIG_INTEGER, _COMPLEX = range(1, 7)
_ARRAY_IN_PIECES, _BYTES_IN_PIECES = 7, 8

_BLOCK = struct.Struct("<4Q")
_RANGE = struct.Struct("<2I")
_TWO_DOUBLES = struct.Struct("<2d")
_LAYOUT_NUMBER = struct.Struct("<I")
_LONGEST_KNOWN_LAYOUT = 4096
_TEXT = {"unicode_errors": "surrogatepass"}
_Layout = tuple[np.dtype, tuple[int, ...]]
_Pieces = Callable[[int, int], memoryview]


def encode(root: Node, store: BlockWriter | Sharing) -> tuple[bytes, list[int]]:
    """The tree's own bytes, and which of its data are assets. Its large values go to `store`."""
    encoder = _Encoder(store)
    try:
        columns, assets = _native.encode_tree(root, encoder.layout_number, encoder.extension)
    except (FormatError, UnsupportedError) as error:
        raise values.blame(root, error) from None
    count = msgpack.Packer().pack_array_header(len(encoder.layouts))
    tree = b"".join([count, *encoder.layouts, columns])
    limits.require(len(tree), limits.TREE_BYTES, "the size of the tree without its arrays")
    limits.require(len(tree) + encoder.size, limits.SNAPSHOT_BYTES, "the snapshot's size in bytes")
    return tree, assets


def _pack_layout(dtype: np.dtype, shape: tuple[int, ...], *_key: object) -> bytes:
    layout = arrays.describe(dtype), arrays.checked_shape(shape, dtype)
    return bytes(msgpack.packb(layout, **_TEXT))


def _unpack_layout(packed: bytes) -> _Layout:
    description, shape = msgpack.unpackb(packed, use_list=False, **_TEXT)
    dtype = arrays.parse(description)
    return dtype, arrays.checked_shape(shape, dtype)


# The names of a dtype's fields can be changed, which both caches must allow for.
_pack_known_layout = lru_cache(4096)(_pack_layout)
_unpack_known_layout = lru_cache(4096)(_unpack_layout)


@lru_cache(4096)
def _has_inner_fields(dtype: np.dtype) -> bool:
    return any(dtype[name].base.names for name in dtype.names or ())


def _layout_of(packed: bytes) -> _Layout:
    if len(packed) > _LONGEST_KNOWN_LAYOUT:
        return _unpack_layout(packed)
    dtype, shape = _unpack_known_layout(packed)
    return dtype.newbyteorder("|") if dtype.kind == "V" else dtype, shape  # That is a deep copy.


class _Encoder:
    def __init__(self, store: BlockWriter | Sharing) -> None:
        #: The number of each, by its bytes.
        self.layouts: dict[bytes, int] = {}
        self.size = 0
        self._store = store

    def layout_number(self, dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
        if dtype.kind != "V":
            # `long long` equals `long` as a dtype, so its number goes into the cache's key.
            packed = _pack_known_layout(dtype, shape, dtype.num)
        elif dtype.subdtype or _has_inner_fields(dtype):
            packed = _pack_layout(dtype, shape)
        else:
            packed = _pack_known_layout(dtype, shape, id(dtype), dtype.names)
        return _LAYOUT_NUMBER.pack(self.layouts.setdefault(packed, len(self.layouts)))

    def extension(self, value: Any, is_in_tuple: bool) -> tuple[int, bytes] | None:
        values.check_kind(type(value), is_in_tuple)
        if type(value) is int:
            return _BIG_INTEGER, value.to_bytes(value.bit_length() // 8 + 1, "little", signed=True)
        if type(value) is complex:
            return _COMPLEX, _TWO_DOUBLES.pack(value.real, value.imag)
        if type(value) is bytes:
            return self._stored(memoryview(value), _BYTES_IN_BLOCK, _BYTES_IN_PIECES)
        layout = self.layout_number(value.dtype, value.shape)
        if value.dtype.kind in "UV":
            arrays.check_characters(np.asarray(value))
        if isinstance(value, np.generic):
            return _SCALAR, arrays.scalar_bytes(value) + layout
        content = value if type(value) is UnreadArray else arrays.raw(value)
        if found := self._stored(content, _ARRAY_IN_BLOCK, _ARRAY_IN_PIECES):
            return found[0], found[1] + layout
        return _ARRAY, b"".join([*map(bytes, chunks(content)), layout])

    def _stored(self, content: Content, in_block: int, in_pieces: int) -> tuple[int, bytes] | None:
        """The extension that says where `content` went, or None if it belongs in the tree."""
        store, size = self._store, content.nbytes
        if not (store.takes(size) if isinstance(store, Sharing) else size >= limits.SMALLEST_BLOCK):
            return None
        self.size += size
        if isinstance(store, Sharing):
            positions = store.add(content)
            return in_pieces, _RANGE.pack(positions.start, positions.stop)
        return in_block, _BLOCK.pack(*store.add(content, limits.ARRAY_EXPANSION))


@collection_paused()
def decode(tree: memoryview, blocks: BlockReader, pieces: _Pieces, assets: set[int]) -> Node:
    """The tree that `encode` gave. `pieces(start, stop)` reads a value from a shared directory."""
    try:
        extension = _Decoder(blocks, pieces).extension
        return _native.decode_tree(bytes(tree), _layout_of, extension, assets)
    except (msgpack.UnpackException, ValueError, TypeError, OverflowError, struct.error) as error:
        raise FormatError(f"the tree is malformed: {str(error) or type(error).__name__}") from error


class _Decoder:
    def __init__(self, blocks: BlockReader, pieces: _Pieces) -> None:
        self._blocks, self._pieces = blocks, pieces
        self._contents: dict[bytes, memoryview] = {}
        self._values: dict[tuple[int, bytes], Any] = {}

    def extension(self, code: int, payload: bytes, layout: _Layout | None) -> Any:
        """`layout` is the one that the payload's last four bytes name, if they name one."""
        if code == _BIG_INTEGER:
            return int.from_bytes(payload, "little", signed=True)
        if code == _COMPLEX:
            return complex(*_TWO_DOUBLES.unpack(payload))
        if code in (_ARRAY, _SCALAR):
            array = arrays.over(payload, len(payload) - 4, *_listed(layout))
            return array if code == _ARRAY else arrays.scalar_of(array)
        if (code, payload) not in self._values:
            self._values[code, payload] = self._large(code, payload, layout)
        return self._values[code, payload]

    def _large(self, code: int, payload: bytes, layout: _Layout | None) -> Any:
        if code in (_BYTES_IN_BLOCK, _BYTES_IN_PIECES):
            return bytes(self._content(payload, code == _BYTES_IN_PIECES))
        if code not in (_ARRAY_IN_BLOCK, _ARRAY_IN_PIECES):
            raise FormatError(f"the tree has a value of the unknown kind {code}")
        dtype, shape = _listed(layout)
        content = self._content(payload[:-4], code == _ARRAY_IN_PIECES)
        return arrays.over(content, len(content), dtype, shape)

    def _content(self, place: bytes, is_in_pieces: bool) -> memoryview:
        if is_in_pieces:
            return self._pieces(*_RANGE.unpack(place))
        if place not in self._contents:
            block = Block._make(_BLOCK.unpack(place))
            self._contents[place] = self._blocks.read(block, limits.ARRAY_EXPANSION)
        return self._contents[place]


def _listed(layout: _Layout | None) -> _Layout:
    if layout is None:
        raise FormatError("an array has a layout that the tree does not list")
    return layout
