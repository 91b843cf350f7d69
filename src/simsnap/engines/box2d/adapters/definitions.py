"""`b2BodyDef`, `b2FixtureDef` and the joint definitions, which users keep and use again."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import find_link
from simsnap.engines._kit.records import Layout, Record
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.adapters.handles import ProxyAdapter, follow, saved_world
from simsnap.engines.box2d.adapters.values import shape_class, transferred_shapes
from simsnap.engines.box2d.binding import construct
from simsnap.engines.box2d.decode import check_version, decode_shape
from simsnap.engines.box2d.encode import VERSIONED, encode_shape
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

#: The struct, the user data, and a fixture definition's shape unless that belongs to a fixture.
_State = tuple[Record, Any, "_native.Shape | None"]


class DefinitionAdapter(ProxyAdapter):
    def __init__(self, stock: type, layout: Layout) -> None:
        self._stock = stock
        self._layout = layout
        self._pointers = [name for name in _POINTERS if name in layout.structure]

    def _read(self, obj: Any) -> Record:
        return Record(self._layout, _native.read(_native.address(obj), self._layout.size))

    def _loose_shape(self, record: Record) -> _native.Shape | None:
        address = record["shape"] if "shape" in self._pointers else 0
        if address and _native.world_at(address) is None:
            return _native.read_shape(address)
        return None

    def _write(self, obj: Any, record: Record) -> None:
        """All but the user data, whose references the binding counts."""
        copy = Record(self._layout, bytes(record.raw))
        copy["userData"] = self._read(obj)["userData"]
        _native.write(_native.address(obj), bytes(copy.raw))

    def save(self, obj: Any) -> tuple[Any, References]:
        record, user_data = self._read(obj), obj.userData
        references = {} if user_data is None else {"userData": user_data}
        return (record, user_data, self._loose_shape(record)), references

    def held(self, obj: Any) -> list[Any]:
        return [obj.userData]

    def restore(self, obj: Any, state: _State) -> None:
        record, user_data, shape = state
        self._write(obj, record)
        _set_user_data(obj, user_data)
        if shape:
            _native.write_shape(record["shape"], shape)

    def describe(self, obj: Any, state: _State, writer: Writer) -> Node:
        record, _, shape = state
        found = (_link(name, record[name], shape is not None, writer) for name in self._pointers)
        links = tuple(link for link in found if link)
        shapes = (encode_shape(shape),) if shape and not links else ()
        return record.describe(internal=VERSIONED, links=links, components=shapes)

    def check(self, obj: Any, node: Node) -> None:
        check_version(node)
        self._layout.parse(node)
        self._own_shape(node)

    def _own_shape(self, node: Node) -> _native.Shape | None:
        shapes = [each for each in node.components if each.name == "shape"]
        return decode_shape(shapes[0]) if shapes and "shape" in self._pointers else None

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = construct(cls, self._stock, reuse=obj)
        record, wanted = self._read(obj), self._layout.parse(node)
        for name in self._layout.described:
            record[name] = wanted[name]
        if shape := self._own_shape(node):
            self._give_shape(record, shape)
        for name in () if shape else self._pointers:
            link = find_link(node, name)
            record[name] = follow(link, _POINTERS[name], loader) if link else 0
        self._write(obj, record)
        return obj

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        twin = construct(type(obj), self._stock, reuse=twin)
        # By then it is known which shapes the simulation holds.
        twins.after(lambda: self._finish_transfer(twin, state, twins))
        return twin

    def _finish_transfer(self, twin: Any, state: _State, twins: Twins) -> None:
        saved, user_data, shape = state
        record = Record(self._layout, bytes(saved.raw))
        if shape is None:
            for name in self._pointers:
                record[name] = _transferred_part(record[name], _POINTERS[name], twins)
        elif (proxy := transferred_shapes.get(record["shape"])) is not None and proxy in twins:
            record["shape"] = _native.address(twins[proxy])
        else:
            record["shape"] = self._read(twin)["shape"]
            self._give_shape(record, shape)
        self._write(twin, record)
        _set_user_data(twin, twins[user_data])

    def _give_shape(self, record: Record, shape: _native.Shape) -> None:
        present, cls = self._loose_shape(record), shape_class(shape)
        if not present or shape_class(present) is not cls:
            made = cls()
            made.thisown = False  # As the binding's setter does.
            record["shape"] = _native.address(made)
        _native.write_shape(record["shape"], shape)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        _set_user_data(obj, references.get("userData") if isinstance(references, Mapping) else None)


def _link(name: str, address: int, is_loose_shape: bool, writer: Writer) -> Link | None:
    """None if the pointer is null, or leads to a destroyed part or a shape that nothing holds."""
    if not address:
        return None
    if not is_loose_shape:
        world = saved_world(address, writer)
        if world is None or not world.has(address, _POINTERS[name].__name__):
            return None
    return writer.link(name, address)


def _transferred_part(address: int, cls: type, twins: Twins) -> int:
    """Null where `_link` gives None."""
    if (world := _native.world_at(address)) is None or world not in twins:
        return 0
    return _native.transfer_address(twins[world], address, cls.__name__)


def _set_user_data(definition: Any, user_data: Any) -> None:
    if definition.userData is not user_data:
        definition.userData = user_data
