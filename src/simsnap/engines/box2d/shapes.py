"""Shapes, in a fixture or on their own."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from simsnap.engines.box2d import _native
from simsnap.engines.box2d.layouts import CHAIN, CIRCLE, EDGE, POLYGON, SHAPE, SHAPES
from simsnap.engines.box2d.records import Layout, Record, damaged
from simsnap.model.tree import Component, Node

import numpy as np

#: Gives the bytes at an address, from live memory or from a saved state.
Read = Callable[[int, int], bytes]


def read_record(read: Read, layout: Layout, address: int) -> Record:
    return Record(layout, read(address, layout.size), address)


@functools.cache
def vtable(classname: str) -> int:
    """What an object of this class starts with. The table's first two words are not methods."""
    return _native.symbol(f"_ZTV{len(classname)}{classname}") + 16


@dataclass(eq=False)
class Shape:
    record: Record
    #: A chain's vertices, which are kept apart from it. Empty for other shapes.
    chain: np.ndarray

    @classmethod
    def read(cls, read: Read, address: int) -> Shape:
        record = read_record(read, SHAPES[read_record(read, SHAPE, address)["kind"]], address)
        raw = b""
        if record.layout is CHAIN:
            raw = read(record["vertexArray"], 8 * record["vertexCount"])
        return cls(record, np.frombuffer(raw, np.float32).reshape(-1, 2))

    @classmethod
    def parse(cls, node: Node) -> Shape:
        name = node.value("shapeClass", str)
        layout = next((each for each in SHAPES if each.classname == name), None)
        if layout is None:
            raise damaged(f"Box2D has no shape {name[:40]!r}")
        record = layout.parse(node)
        record["vtable"], record["kind"] = vtable(name), SHAPES.index(layout)
        if layout is CHAIN:
            return cls(record, node.array("vertices", np.float32, (None, 2)))
        return cls(record, np.empty((0, 2), np.float32))

    @property
    def child_count(self) -> int:
        return len(self.chain) - 1 if self.record.layout is CHAIN else 1

    def store_vertices(self) -> None:
        """Give a chain's record a copy of the vertices on the engine's heap, for it to own."""
        if self.record.layout is CHAIN:
            address = _native.allocate(self.chain.nbytes) if len(self.chain) else 0
            _native.write(address, self.chain.tobytes())
            self.record["vertexArray"], self.record["vertexCount"] = address, len(self.chain)

    def describe(
        self, body: Record | None = None, internal: Mapping[str, Any] | None = None
    ) -> Component:
        """With a body, also as a viewer needs it; those values are not read back."""
        data = self._drawing(body) if body else {}
        if self.record.layout is CHAIN:
            data["vertices"] = self.chain
        internal = {"shapeClass": self.record.layout.classname, **(internal or {})}
        return self.record.describe("shape", data, internal)

    def _drawing(self, body: Record) -> dict[str, Any]:
        record = self.record
        pose = {"position": body["position"], "angle": body["angle"]}
        if record.layout is CIRCLE:
            sine, cosine = body["rotation"]
            with np.errstate(all="ignore"):
                x, y = record["pos"]
                pose["position"] += (cosine * x - sine * y, sine * x + cosine * y)
            return {"shape": "circle", **pose, "size": record["radius"]}
        if record.layout is EDGE:
            pose["vertices"] = np.array([record["vertex1"], record["vertex2"]])
        return {"shape": "polygon" if record.layout is POLYGON else "segment", **pose}
