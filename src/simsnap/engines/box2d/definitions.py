"""`b2BodyDef`, `b2FixtureDef` and the joint definitions, which users keep and use again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.binding import ProxyAdapter, construct
from simsnap.engines.box2d.handles import find_link, follow, saved_world
from simsnap.engines.box2d.records import VERSIONED, Layout, Record, check_version
from simsnap.engines.box2d.shapes import Shape, read_record
from simsnap.engines.box2d.values import overwrite_shape
from simsnap.model.tree import Link, Node

import Box2D

#: The pointers that a definition may have, besides its user data.
_POINTERS = {
    "shape": Box2D.b2Shape,
    "bodyA": Box2D.b2Body,
    "bodyB": Box2D.b2Body,
    "joint1": Box2D.b2Joint,
    "joint2": Box2D.b2Joint,
}


@dataclass(frozen=True)
class _State:
    record: Record
    user_data: Any
    #: A fixture definition's shape, unless that belongs to a fixture.
    shape: Shape | None


class DefinitionAdapter(ProxyAdapter):
    def __init__(self, stock: type, layout: Layout) -> None:
        self._stock = stock
        self._layout = layout
        self._pointers = [name for name in _POINTERS if name in layout.structure]

    def _read(self, obj: Any) -> Record:
        return read_record(_native.read, self._layout, _native.address(obj))

    def _loose_shape(self, record: Record) -> Shape | None:
        address = record["shape"] if "shape" in self._pointers else 0
        if address and _native.world_at(address) is None:
            return Shape.read(_native.read, address)
        return None

    def _write(self, obj: Any, record: Record) -> None:
        """All but the user data, whose references the binding counts."""
        copy = Record(self._layout, bytes(record.raw))
        copy["userData"] = self._read(obj)["userData"]
        _native.write(_native.address(obj), bytes(copy.raw))

    def save(self, obj: Any) -> tuple[Any, References]:
        record, user_data = self._read(obj), obj.userData
        references = {} if user_data is None else {"userData": user_data}
        return _State(record, user_data, self._loose_shape(record)), references

    def restore(self, obj: Any, state: Any) -> None:
        self._write(obj, state.record)
        _set_user_data(obj, state.user_data)
        if state.shape:
            overwrite_shape(state.record["shape"], state.shape)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        found = (_link(name, state, writer) for name in self._pointers)
        links = tuple(link for link in found if link)
        shapes = (state.shape.describe(),) if state.shape and not links else ()
        record: Record = state.record
        return record.describe(internal=VERSIONED, links=links, components=shapes)

    def check(self, obj: Any, node: Node) -> None:
        check_version(node)
        self._layout.parse(node)
        self._own_shape(node)

    def _own_shape(self, node: Node) -> Shape | None:
        shapes = [each for each in node.components if each.name == "shape"]
        return Shape.parse(shapes[0]) if shapes and "shape" in self._pointers else None

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = construct(cls, self._stock, reuse=obj)
        record, wanted = self._read(obj), self._layout.parse(node)
        present = self._loose_shape(record)
        for name in self._layout.described:
            record[name] = wanted[name]
        for name in self._pointers:
            link = find_link(node, name)
            record[name] = follow(link, _POINTERS[name], loader) if link else 0
        if shape := self._own_shape(node):
            reusable = present and present.record.layout is shape.record.layout
            record["shape"] = present.record.address if present and reusable else _new(shape)
            overwrite_shape(record["shape"], shape)
        self._write(obj, record)
        return obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        _set_user_data(obj, references.get("userData") if isinstance(references, Mapping) else None)


def _link(name: str, state: _State, writer: Writer) -> Link | None:
    """None if the pointer is null, or leads to a destroyed part or a shape that nothing holds."""
    address, cls = state.record[name], _POINTERS[name]
    if not address:
        return None
    if state.shape is None:
        world = saved_world(address, writer)
        if world is None or not world.directory.has(address, cls.__name__):
            return None
    return writer.link(name, address)


def _new(shape: Shape) -> int:
    """The address of a new shape of the same class, disowned as the binding's setter would."""
    made = getattr(Box2D, shape.record.layout.classname)()
    made.thisown = False
    return _native.address(made)


def _set_user_data(definition: Any, user_data: Any) -> None:
    if definition.userData is not user_data:
        definition.userData = user_data
