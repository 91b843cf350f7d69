"""Debug-draw options. They are state, since a rendered frame can be an observation."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines.pymunk.records import Field, Record
from simsnap.engines.pymunk.tree import own_data, versioned
from simsnap.model.tree import Component, Node

import pymunk
from pymunk._chipmunk_cffi import ffi

# The settings in the engine's structure. Its other members lead back to Python.
_MEMBERS = {
    "flags": Field("flags", code="I"),
    "shapeOutlineColor": Field("shape_outline_color", 4, "f"),
    "constraintColor": Field("constraint_color", 4, "f"),
    "collisionPointColor": Field("collision_point_color", 4, "f"),
}
if hasattr(pymunk.SpaceDebugDrawOptions, "transform"):  # From Pymunk 6.2 on.
    _MEMBERS["transform"] = Field("transform", 6)
_RECORD = Record(*_MEMBERS.values())


class DrawOptionsAdapter(Adapter):
    hidden = frozenset({"_options", "_callbacks"})
    fixed = False

    def save(self, obj: Any) -> tuple[bytes, References]:
        return b"".join(_memory(obj)), None

    def restore(self, obj: Any, state: bytes) -> None:
        for member in _memory(obj):
            member[:], state = state[: len(member)], state[len(member) :]

    def describe(self, obj: Any, state: bytes, writer: Writer) -> Node:
        data = _RECORD.data(_RECORD.decode(state), internal=False)
        return Component("", "", data, internal=versioned())

    def check(self, obj: Any, node: Node) -> None:
        _RECORD.encode(own_data(node))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if type(obj) is not cls:
            obj = object.__new__(cls)
            pymunk.SpaceDebugDrawOptions.__init__(obj)
        self.restore(obj, _RECORD.encode(own_data(node)))
        return obj


def _memory(options: Any) -> list[Any]:
    return [ffi.buffer(ffi.addressof(options._options, name)) for name in _MEMBERS]
