"""A tree as MessagePack.

Names, types and values are three flat columns, so that C code does the work for each datum.
"""

from __future__ import annotations

import struct
import sys
from itertools import islice
from typing import Any

from simsnap.formats import arrays, limits, values
from simsnap.formats.blocks import Block, BlockReader, BlockWriter
from simsnap.model.errors import FormatError
from simsnap.model.gc_pause import collection_paused
from simsnap.model.tree import Component, Datum, Link, Node
from simsnap.model.unread import UnreadArray

import msgpack
import numpy as np

# MessagePack extension types.
_ARRAY, _ARRAY_IN_BLOCK, _SCALAR, _BYTES_IN_BLOCK, _BIG_INTEGER, _COMPLEX = range(1, 7)

_BLOCK = struct.Struct("<4Q")
_TWO_DOUBLES = struct.Struct("<2d")
_LAYOUT_NUMBER = struct.Struct("<I")
_NODE_FIELDS = (bool, str, str, int, int, int, int, int)
_OWN_BLOCK_FROM = 1024
_TEXT = {"unicode_errors": "surrogatepass"}


def encode(root: Node, blocks: BlockWriter) -> bytes:
    """The tree's own bytes. Its large values go to `blocks`."""
    nodes = []
    entries: list[Datum | Link] = []
    pending = [(root, 1)]
    while pending:
        node, depth = pending.pop()
        limits.require(depth, limits.TREE_DEPTH, "the depth of the tree")
        groups = (node.data, node.links, node.internal, node.components, node.children)
        nodes.append((isinstance(node, Component), node.name, node.classname, *map(len, groups)))
        values.check_names([node.name, node.classname, *[link.value for link in node.links]])
        entries += [*node.data, *node.links, *node.internal]
        pending += [(each, depth + 1) for each in (*node.components, *node.children)[::-1]]
    names = [entry.name for entry in entries]
    types = [entry.type for entry in entries]
    contents = [entry.value for entry in entries]
    values.check_names(names + types)
    values.check(contents)
    encoder = _Encoder(blocks)
    contents = [encoder.long_bytes(each) if type(each) is bytes else each for each in contents]
    columns = msgpack.packb(
        [nodes, names, types, contents], default=encoder.extension, strict_types=True, **_TEXT
    )
    tree: bytes = msgpack.packb(encoder.layouts, **_TEXT) + columns
    limits.require(len(tree), limits.TREE_BYTES, "the size of the tree without its arrays")
    limits.require(len(tree) + encoder.size, limits.SNAPSHOT_BYTES, "the snapshot's size in bytes")
    return tree


class _Encoder:
    def __init__(self, blocks: BlockWriter) -> None:
        self.layouts: list[tuple[Any, tuple[int, ...]]] = []
        self.size = 0
        self._numbers: dict[object, bytes] = {}
        self._blocks = blocks

    def long_bytes(self, value: bytes) -> Any:
        if len(value) < _OWN_BLOCK_FROM:
            return value
        return msgpack.ExtType(_BYTES_IN_BLOCK, self._block(value))

    def extension(self, value: Any) -> Any:
        if type(value) is tuple:
            return list(value)
        if type(value) is int:
            digits = value.to_bytes(value.bit_length() // 8 + 1, "little", signed=True)
            return msgpack.ExtType(_BIG_INTEGER, digits)
        if type(value) is complex:
            return msgpack.ExtType(_COMPLEX, _TWO_DOUBLES.pack(value.real, value.imag))
        layout = self._layout(value.dtype, value.shape)
        if type(value) is UnreadArray:
            self.size += value.nbytes
            block = self._blocks.add_unread(value, limits.ARRAY_EXPANSION)
            return msgpack.ExtType(_ARRAY_IN_BLOCK, _BLOCK.pack(*block) + layout)
        if value.dtype.kind in "UV":
            arrays.check_characters(np.asarray(value))
        if type(value) is not np.ndarray:
            return msgpack.ExtType(_SCALAR, arrays.scalar_bytes(value) + layout)
        if value.nbytes < _OWN_BLOCK_FROM:
            content = value.tobytes() if value.dtype.names is None else bytes(arrays.raw(value))
            return msgpack.ExtType(_ARRAY, content + layout)
        return msgpack.ExtType(_ARRAY_IN_BLOCK, self._block(arrays.raw(value)) + layout)

    def _block(self, content: bytes | memoryview) -> bytes:
        self.size += len(content)
        return _BLOCK.pack(*self._blocks.add(content, limits.ARRAY_EXPANSION))

    def _layout(self, dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
        key = (dtype, dtype.num, dtype.isalignedstruct, shape)
        number = self._numbers.get(key)
        if number is None:
            number = self._numbers[key] = _LAYOUT_NUMBER.pack(len(self.layouts))
            self.layouts.append((arrays.describe(dtype), arrays.checked_shape(shape, dtype)))
        return number


@collection_paused()
def decode(tree: memoryview, blocks: BlockReader) -> Node:
    """The tree that `encode` gave."""
    try:
        middle = _end_of_layouts(tree)
        decoder = _Decoder(_unpack(tree[:middle]), blocks)
        columns = _unpack(tree[middle:], ext_hook=decoder.extension)
        if list(map(type, columns)) != [tuple] * 4:
            raise FormatError("the tree does not have its four columns")
        return _Assembler(*columns).root()
    except (msgpack.UnpackException, ValueError, TypeError, OverflowError, struct.error) as error:
        raise FormatError(f"the tree is malformed: {str(error) or type(error).__name__}") from error


def _end_of_layouts(tree: memoryview) -> int:
    # Skipping allocates nothing, and proves that each list is as long as it claims.
    unpacker = msgpack.Unpacker(max_buffer_size=max(len(tree), 1))
    unpacker.feed(tree)
    unpacker.skip()
    middle: int = unpacker.tell()
    unpacker.skip()
    return middle


def _unpack(packed: memoryview, **hooks: Any) -> Any:
    return msgpack.unpackb(packed, use_list=False, max_map_len=0, **_TEXT, **hooks)


class _Decoder:
    def __init__(self, layouts: Any, blocks: BlockReader) -> None:
        self._layouts = {}
        for number, (description, shape) in enumerate(layouts):
            dtype = arrays.parse(description)
            self._layouts[_LAYOUT_NUMBER.pack(number)] = dtype, arrays.checked_shape(shape, dtype)
        self._blocks = blocks
        self._contents: dict[bytes, memoryview] = {}
        self._shared: dict[tuple[int, bytes], Any] = {}

    def extension(self, code: int, payload: bytes) -> Any:
        if code == _ARRAY:
            return arrays.over(payload, len(payload) - 4, *self._layout(payload))
        if code == _SCALAR:
            return arrays.scalar_of(self.extension(_ARRAY, payload))
        if code == _BIG_INTEGER:
            return int.from_bytes(payload, "little", signed=True)
        if code == _COMPLEX:
            return complex(*_TWO_DOUBLES.unpack(payload))
        if (code, payload) not in self._shared:
            self._shared[code, payload] = self._in_block(code, payload)
        return self._shared[code, payload]

    def _in_block(self, code: int, payload: bytes) -> Any:
        if code == _BYTES_IN_BLOCK:
            return bytes(self._content(payload))
        if code != _ARRAY_IN_BLOCK:
            raise FormatError(f"the tree has a value of the unknown kind {code}")
        layout = self._layout(payload)
        content = self._content(payload[:-4])
        return arrays.over(content, len(content), *layout)

    def _layout(self, payload: bytes) -> tuple[np.dtype, tuple[int, ...]]:
        layout = self._layouts.get(payload[-4:])
        if layout is None:
            raise FormatError("an array has a layout that the tree does not list")
        return layout

    def _content(self, place: bytes) -> memoryview:
        if place not in self._contents:
            block = Block(*_BLOCK.unpack(place))
            self._contents[place] = self._blocks.read(block, limits.ARRAY_EXPANSION)
        return self._contents[place]


class _Assembler:
    def __init__(self, nodes: Any, names: Any, types: Any, contents: Any) -> None:
        if not len(names) == len(types) == len(contents):
            raise FormatError("the tree's columns differ in length")
        values.check_names(names + types)
        values.check(contents)
        self._nodes = iter(nodes)
        self._columns = (map(sys.intern, names), map(sys.intern, types), iter(contents))

    def root(self) -> Node:
        root = self._node(1)
        if list(islice(self._nodes, 1)) or list(islice(self._columns[0], 1)):
            raise FormatError("the tree has more nodes or data than its counts say")
        return root

    def _node(self, depth: int) -> Node:
        limits.require(depth, limits.TREE_DEPTH, "the depth of the tree")
        record = next(self._nodes, None)
        if type(record) is not tuple or tuple(map(type, record)) != _NODE_FIELDS:
            raise FormatError("the tree has a malformed node, or fewer than its counts say")
        is_component, name, classname, *counts = record
        if min(counts) < 0:
            raise FormatError("the tree has a negative count")
        data = self._entries(Datum, counts[0])
        links = self._entries(Link, counts[1])
        internal = self._entries(Datum, counts[2])
        if links:
            values.check_names([link.value for link in links])
        components: Any = self._below(counts[3], depth)
        children = self._below(counts[4], depth)
        kind = Component if is_component else Node
        return kind(name, classname, data, links, components, children, internal)

    def _below(self, count: int, depth: int) -> tuple[Node, ...]:
        return tuple([self._node(depth + 1) for _ in range(count)]) if count else ()

    def _entries(self, kind: Any, count: int) -> tuple[Any, ...]:
        entries = tuple(islice(map(kind, *self._columns), count)) if count else ()
        if len(entries) != count:
            raise FormatError("the tree has fewer data than its counts say")
        return entries
