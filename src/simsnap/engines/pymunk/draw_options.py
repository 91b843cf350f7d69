"""Debug-draw options. They are state, since a rendered frame can be an observation."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines.pymunk.decode import decode_values
from simsnap.engines.pymunk.encode import encode_values
from simsnap.engines.pymunk.fields import packed
from simsnap.model.tree import Node

import pymunk
from pymunk._chipmunk_cffi import ffi

# The settings in the engine's structure. Its other members lead back to Python.
_MEMBERS = {
    "flags": "flags:u4",
    "shapeOutlineColor": "shape_outline_color:f4*4",
    "constraintColor": "constraint_color:f4*4",
    "collisionPointColor": "collision_point_color:f4*4",
}
if hasattr(pymunk.SpaceDebugDrawOptions, "transform"):  # From Pymunk 6.2 on.
    _MEMBERS["transform"] = "transform*6"
_LAYOUT = packed("SpaceDebugDrawOptions", " ".join(_MEMBERS.values()))


class DrawOptionsAdapter(Adapter):
    hidden = frozenset({"_options", "_callbacks"})
    fixed = False

    def save(self, obj: Any) -> tuple[bytes, References]:
        return b"".join(_memory(obj)), None

    def restore(self, obj: Any, state: bytes) -> None:
        for member in _memory(obj):
            member[:], state = state[: len(member)], state[len(member) :]

    def describe(self, obj: Any, state: bytes, writer: Writer) -> Node:
        return encode_values(_LAYOUT, state, {}, {})

    def check(self, obj: Any, node: Node) -> None:
        decode_values(node, _LAYOUT)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return self._loaded(obj, cls, decode_values(node, _LAYOUT))

    def transfer(self, twin: Any, obj: Any, state: bytes, twins: Twins) -> Any:
        return self._loaded(twin, type(obj), state)

    def _loaded(self, obj: Any, cls: type, state: bytes) -> Any:
        if type(obj) is not cls:
            obj = object.__new__(cls)
            pymunk.SpaceDebugDrawOptions.__init__(obj)
        self.restore(obj, state)
        return obj


def _memory(options: Any) -> list[Any]:
    return [ffi.buffer(ffi.addressof(options._options, name)) for name in _MEMBERS]
