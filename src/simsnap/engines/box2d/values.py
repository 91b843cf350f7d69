"""Vectors, boxes, shapes and the like: each has a value of its own, or is a view into a world."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.binding import construct
from simsnap.engines.box2d.handles import HandleAdapter, is_handle, saved_world
from simsnap.engines.box2d.layouts import CHAIN
from simsnap.engines.box2d.records import VERSIONED, Layout, Record, check_version, damaged
from simsnap.engines.box2d.shapes import Shape, read_record
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Node


class PlainAdapter(HandleAdapter):
    """The state is the value's bytes, or None for a view."""

    def __init__(self, stock: type, layout: Layout) -> None:
        super().__init__(stock)
        self._layout = layout
        native = _native.Plain(layout.size)
        vars(self).update(save=native.save, restore=native.restore)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        if state is None:
            state = self._left_behind(obj, writer)
        if state is None:
            return super().describe(obj, state, writer)
        return Record(self._layout, state).describe(internal=VERSIONED)

    def _left_behind(self, view: Any, writer: Writer) -> bytes | None:
        """What a view still shows of a part that the user destroyed."""
        address = _native.address(view)
        world = saved_world(address, writer)
        if world is None or not world.knows(view):
            return None
        if world.directory.has(address, self._layout.classname):
            return None
        if world.directory.is_in_a_part(address):
            raise UnsupportedError(
                f"this {self._layout.classname} is a view of a member that snapshots do not "
                "name; keep a copy of it instead"
            )
        return world.read(address, self._layout.size)

    def check(self, obj: Any, node: Node) -> None:
        check_version(node)
        if not is_handle(node):
            self._layout.parse(node)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if is_handle(node):
            return super().load(obj, cls, node, loader)
        obj = construct(cls, self.stock, reuse=obj if obj is not None and obj.thisown else None)
        _native.write(_native.address(obj), bytes(self._layout.parse(node).raw))
        return obj


class ShapeAdapter(HandleAdapter):
    """The state is a `Shape`, or None for the shape of a fixture."""

    def save(self, obj: Any) -> tuple[Any, References]:
        return Shape.read(_native.read, _native.address(obj)) if is_loose(obj) else None, None

    def restore(self, obj: Any, state: Any) -> None:
        if state is not None:
            overwrite_shape(_native.address(obj), state)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        if state is None:
            return super().describe(obj, state, writer)
        shape: Shape = state
        return shape.describe(internal=VERSIONED)

    def check(self, obj: Any, node: Node) -> None:
        check_version(node)
        if not is_handle(node) and Shape.parse(node).record.layout.classname != self.stock.__name__:
            raise damaged(f"this {self.stock.__name__} has the fields of another shape")

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if is_handle(node):
            return super().load(obj, cls, node, loader)
        obj = construct(cls, self.stock, reuse=obj if obj is not None and is_loose(obj) else None)
        overwrite_shape(_native.address(obj), Shape.parse(node))
        return obj

    def addresses(self, obj: Any, state: Any) -> Mapping[int, str | None]:
        return {} if state is None else {_native.address(obj): ""}

    def locate(self, obj: Any, part: str) -> int:
        if part or not is_loose(obj):
            raise KeyError(part)
        return _native.address(obj)


def is_loose(shape: Any) -> bool:
    """Whether it is in no fixture. Once given to a definition, such a shape is never freed."""
    return not _native.is_retired(shape) and _native.owner(shape) is None


def overwrite_shape(address: int, shape: Shape) -> None:
    """Give the loose shape at `address`, which is of the same class, the value of `shape`."""
    before = read_record(_native.read, shape.record.layout, address)
    if before["vtable"] != shape.record["vtable"]:
        return  # It was borrowed from a world that is gone, and the memory is another's by now.
    copy = Shape(Record(shape.record.layout, bytes(shape.record.raw)), shape.chain)
    copy.store_vertices()
    _native.write(address, bytes(copy.record.raw))
    if before.layout is CHAIN:
        _native.free(before["vertexArray"])
