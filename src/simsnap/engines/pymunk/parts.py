"""Adapters for bodies, shapes and constraints.

In memory, a space saves and restores all that is in it, and the adapters here act only on what is
in no space. In the tree, each object has its own numbers.
"""

from __future__ import annotations

import math
import weakref
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.engines.pymunk import _native, closures, fields, kinds
from simsnap.engines.pymunk.layout import CHIPMUNK, CLOSURES, NOWHERE
from simsnap.engines.pymunk.saved import Saved
from simsnap.engines.pymunk.tree import ENGINE, damaged, numbered, own_data, reference, versioned
from simsnap.engines.pymunk.views import decode_views, encode_views
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Datum, Link, Node

import numpy as np
import pymunk


class _PartAdapter(Adapter):
    fixed = False
    ready = staticmethod(_native.ready_part)
    restore = staticmethod(_native.restore_part)

    def __init__(self, kind: kinds.Kind) -> None:
        self.kind = kind

    def engine(self, obj: Any, state: Any) -> Engine:
        return ENGINE

    def check(self, obj: Any, node: Node) -> None:
        self._encode(own_data(node))

    def _encode(self, node: Node) -> bytes:
        return self.kind.record.encode(node)

    def _component(
        self,
        values: dict[str, Any],
        data: dict[str, Any],
        internal: dict[str, Any],
        links: tuple[Link, ...] = (),
    ) -> Component:
        record = self.kind.record
        return Component(
            "",
            "",
            data=(*map(Datum.of, data, data.values()), *record.data(values, internal=False)),
            links=links,
            internal=versioned(
                *record.data(values, internal=True), *map(Datum.of, internal, internal.values())
            ),
        )

    def _target(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # Loading the space empties it at once, which spares each part a search of its contacts.
        reference(loader, node, "space", pymunk.Space, optional=True)
        return obj if type(obj) is cls else self.kind.make(cls)


class BodyAdapter(_PartAdapter):
    hidden = frozenset({"_body", "_space", "_shapes", "_constraints", "_data_handle"})
    save = staticmethod(_native.save_body)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        saved = Saved.of(writer)
        values = fields.BODY.decode(saved.part(obj).packed)
        body_type = "kinematic" if values["mass"] == math.inf else "dynamic"
        data = {
            "body_type": "static" if values["idle_time"] == math.inf else body_type,
            "is_sleeping": saved.is_sleeping(obj),
        }
        return self._component(values, data, {}, encode_views(obj, writer))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        body = self._target(obj, cls, node, loader)
        _native.overwrite_body(body, self._encode(own_data(node)))
        body._constraints.clear()
        decode_views(body, node, loader)
        return body

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        shapes = numbered(references, "shape", pymunk.Shape)
        if any(shape.body is not obj for shape in shapes):
            raise damaged("a body lists a shape that is not its own")
        obj._shapes.clear()
        obj._shapes.update(dict.fromkeys(shapes))
        if CHIPMUNK:
            return closures.make_closures(obj, pymunk.Body, closures.BODY, own_data(node))
        ranked = sorted(obj._constraints.items(), key=lambda item: item[1] or 0)
        obj._constraints.clear()
        obj._constraints.update((constraint, None) for constraint, _ in ranked)

    def addresses(self, obj: Any, state: Any) -> dict[int, str | None]:
        # `Body.id` is an address, which users keep to make sense of `pymunk.batch`.
        return {} if CLOSURES else {fields.address_of(obj._data_handle): "id"}

    def locate(self, obj: Any, part: str) -> int:
        if CLOSURES:
            raise KeyError(part)
        return fields.address_of(obj._data_handle)


class _ShapeAdapter(_PartAdapter):
    hidden = frozenset({"_shape", "_space", "_body", "_h"})
    save = staticmethod(_native.save_shape)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        saved = Saved.of(writer)
        packed, (_, body) = saved.part(obj)
        pose = None if body is None else fields.BODY.decode(saved.part(body).packed)
        values = self.kind.record.decode(packed)
        data, internal = self._geometry(values, packed[self.kind.record.size :])
        if pose is not None:
            data |= {"position": self._position(values, pose), "angle": pose["angle"]}
        return self._component(values, data, internal)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        shape = self._target(obj, cls, node, loader)
        body = reference(loader, node, "body", pymunk.Body, optional=True)
        _native.overwrite_shape(shape, self._encode(own_data(node)), body)
        if shape.body is not None and shape.body is not body:
            _discard(shape.body._shapes, shape)
        held = body if CHIPMUNK or body is None else weakref.ref(body)
        vars(shape)["_body"] = NOWHERE if held is None else held
        return shape

    def _geometry(self, values: dict[str, Any], rest: bytes) -> tuple[dict[str, Any], ...]:
        """Readable and internal data besides the record's."""
        raise NotImplementedError

    def _position(self, values: dict[str, Any], pose: dict[str, Any]) -> Any:
        return pose["position"]


class CircleAdapter(_ShapeAdapter):
    def _geometry(self, values: dict[str, Any], rest: bytes) -> tuple[dict[str, Any], ...]:
        return {"shape": "circle", "size": (values["radius"],)}, {}

    def _position(self, values: dict[str, Any], pose: dict[str, Any]) -> Any:
        (a, b, c, d), (x, y) = pose["rotation_matrix"], values["offset"]
        return pose["position"][0] + a * x + c * y, pose["position"][1] + b * x + d * y


class SegmentAdapter(_ShapeAdapter):
    def _geometry(self, values: dict[str, Any], rest: bytes) -> tuple[dict[str, Any], ...]:
        return {"shape": "segment", "vertices": np.array([values["a"], values["b"]])}, {}


class PolygonAdapter(_ShapeAdapter):
    def _geometry(self, values: dict[str, Any], rest: bytes) -> tuple[dict[str, Any], ...]:
        world, local = np.frombuffer(rest).reshape(2, -1, 4)
        data = {"shape": "polygon", "vertices": local[:, :2].copy()}
        return data, {"normals": local[:, 2:].copy(), "world_vertices_and_normals": world}

    def _encode(self, node: Node) -> bytes:
        vertices = node.array("vertices", np.float64, (None, 2))
        normals = node.array("normals", np.float64, vertices.shape)
        world = node.array("world_vertices_and_normals", np.float64, (len(vertices), 4))
        if not len(vertices):
            raise damaged("a polygon has no vertices")
        return super()._encode(node) + world.tobytes() + np.hstack([vertices, normals]).tobytes()


class ConstraintAdapter(_PartAdapter):
    hidden = frozenset({"_constraint", "_a", "_b", "_data_handle"})
    save = staticmethod(_native.save_constraint)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        saved = Saved.of(writer)
        packed, bodies = saved.part(obj)
        ranks = np.array([0 if CHIPMUNK else saved.rank(obj, body) for body in bodies], np.int32)
        return self._component(self.kind.record.decode(packed), {}, {"ranks": ranks})

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        constraint = self._target(obj, cls, node, loader)
        a, b = (reference(loader, node, name, pymunk.Body) for name in "ab")
        if a is b:
            raise damaged("a constraint joins a body to itself")
        _native.overwrite_constraint(constraint, self._encode(own_data(node)), a, b)
        for body in (constraint.a, constraint.b):
            _discard(body._constraints, constraint)
        vars(constraint).update(_a=a, _b=b)
        # Bodies that keep their constraints in order sort them by these when they are attached.
        ranks = own_data(node).array("ranks", np.int32, (2,))
        for body, rank in zip((a, b), ranks.tolist(), strict=True):
            body._constraints.update({constraint: rank})
        return constraint

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        if CLOSURES:
            closures.make_closures(obj, pymunk.Constraint, closures.CONSTRAINT, own_data(node))


def _discard(attached: Any, part: Any) -> None:
    """Take a part out of a body's shapes or constraints: a set in Pymunk 6, else a mapping."""
    if CHIPMUNK:
        attached.discard(part)
    else:
        attached.pop(part, None)
