"""Vectors, boxes, shapes and the like: each has a value of its own, or is a view into a world."""

from __future__ import annotations

import abc
import weakref
from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import damaged, data_of
from simsnap.engines._kit.records import Layout, Record
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.adapters.handles import HandleAdapter, is_handle, saved_world
from simsnap.engines.box2d.binding import construct
from simsnap.engines.box2d.decode import check_version, decode_shape
from simsnap.engines.box2d.encode import VERSIONED, encode_shape
from simsnap.engines.box2d.layout.world import KIND, SHAPES
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Node

import Box2D

#: The proxies of loose shapes by address, since a definition that uses one has only the address.
transferred_shapes: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class _ValueAdapter(HandleAdapter):
    """The state is the value, or None for a view, which is a handle."""

    @abc.abstractmethod
    def decode(self, node: Node) -> Any:
        """The state in an untrusted node."""

    @abc.abstractmethod
    def has_value(self, obj: Any) -> bool:
        """False for a view."""

    def check(self, obj: Any, node: Node) -> None:
        check_version(node)
        if not is_handle(node):
            self.decode(node)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if is_handle(node):
            return super().load(obj, cls, node, loader)
        return self._write(obj, cls, self.decode(node))

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        if state is None:
            return super().transfer(twin, obj, state, twins)
        return self._write(twin, type(obj), state)

    def _write(self, obj: Any, cls: type, state: Any) -> Any:
        if obj is None or not self.has_value(obj):
            obj = construct(cls, self.stock)
        self.restore(obj, state)
        return obj


class PlainAdapter(_ValueAdapter):
    def __init__(self, stock: type, layout: Layout) -> None:
        super().__init__(stock)
        self._layout = layout
        native = _native.Plain(layout.size)
        vars(self).update(save=native.save, restore=native.restore)

    def has_value(self, obj: Any) -> bool:
        return bool(obj.thisown)

    def decode(self, node: Node) -> bytes:
        return bytes(self._layout.parse(node).raw)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        state = state or self._left_behind(obj, writer)
        if state is None:
            return super().describe(obj, state, writer)
        return Record(self._layout, state).describe(internal=VERSIONED)

    def _left_behind(self, view: Any, writer: Writer) -> bytes | None:
        """What a view still shows of a part that the user destroyed."""
        address = _native.address(view)
        world = saved_world(address, writer)
        if world is None or not world.knows(view) or world.has(address, self._layout.classname):
            return None
        if world.is_in_a_part(address):
            raise UnsupportedError(
                f"this {self._layout.classname} is a view of a member that snapshots do not "
                "name; keep a copy of it instead"
            )
        raw: bytes = world.state.read(address, self._layout.size)
        return raw


class ShapeAdapter(_ValueAdapter):
    def has_value(self, obj: Any) -> bool:
        """Whether it is in no fixture. Once given to a definition, such a shape is never freed."""
        return not _native.is_retired(obj) and _native.owner(obj) is None

    def save(self, obj: Any) -> tuple[Any, References]:
        return _native.read_shape(_native.address(obj)) if self.has_value(obj) else None, None

    def restore(self, obj: Any, state: Any) -> None:
        if state is not None:
            _native.write_shape(_native.address(obj), state)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        if state is None:
            return super().describe(obj, state, writer)
        return encode_shape(state, internal=data_of(VERSIONED))

    def decode(self, node: Node) -> _native.Shape:
        if shape_class(shape := decode_shape(node)) is not self.stock:
            raise damaged(f"this {self.stock.__name__} has the fields of another shape")
        return shape

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        if state is not None:
            transferred_shapes[_native.address(obj)] = obj
        return super().transfer(twin, obj, state, twins)

    def addresses(self, obj: Any, state: Any) -> Mapping[int, str | None]:
        return {} if state is None else {_native.address(obj): ""}

    def locate(self, obj: Any, part: str) -> int:
        if part or not self.has_value(obj):
            raise KeyError(part)
        return _native.address(obj)


def shape_class(shape: _native.Shape) -> Any:
    return getattr(Box2D, SHAPES[shape[0][KIND]].classname)
