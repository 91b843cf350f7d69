"""Gives Pymunk's objects the state in a tree.

Each body, shape and constraint takes its own numbers, outside any space. Then the space puts them
together.
"""

from __future__ import annotations

import struct
import weakref
from typing import Any

from simsnap.capture.adapter import Loader
from simsnap.engines._kit.nodes import damaged
from simsnap.engines.pymunk import _native, closures, layout
from simsnap.engines.pymunk.abandoned_spaces import silence_abandoned
from simsnap.engines.pymunk.decode import decode_tables, named, numbered, own_data, require_instance
from simsnap.engines.pymunk.dict_views import decode_views
from simsnap.engines.pymunk.solver import decode_solver, set_solver
from simsnap.engines.pymunk.space_members import Members, handler_key
from simsnap.engines.pymunk.variant import CHIPMUNK, CLOSURES, HANDLER_CLASS, NOWHERE
from simsnap.model.tree import Node

import numpy as np
import pymunk


def reference(loader: Loader, node: Node, name: str, cls: type, *, optional: bool = False) -> Any:
    return require_instance(loader.reference(node, name), name, cls, optional=optional)


def load_body(body: Any, values: bytes, node: Node, loader: Loader) -> None:
    _native.overwrite_body(body, values)
    body._constraints.clear()
    decode_views(body, node, loader)


def attach_body(body: Any, node: Node, references: Any) -> None:
    shapes = numbered(references, "shape", pymunk.Shape)
    if any(shape.body is not body for shape in shapes):
        raise damaged("a body lists a shape that is not its own")
    body._shapes.clear()
    body._shapes.update(dict.fromkeys(shapes))
    if CHIPMUNK:
        return closures.make_closures(body, pymunk.Body, node)
    ranked = sorted(body._constraints.items(), key=lambda item: item[1] or 0)
    body._constraints.clear()
    body._constraints.update((constraint, None) for constraint, _ in ranked)


def load_shape(shape: Any, values: bytes, node: Node, loader: Loader) -> None:
    body = reference(loader, node, "body", pymunk.Body, optional=True)
    _native.overwrite_shape(shape, values, body)
    if shape.body is not None and shape.body is not body:
        _discard(shape.body._shapes, shape)
    vars(shape)["_body"] = NOWHERE if body is None else body if CHIPMUNK else weakref.ref(body)


def load_constraint(constraint: Any, values: bytes, node: Node, loader: Loader) -> None:
    a, b = (reference(loader, node, name, pymunk.Body) for name in "ab")
    if a is b:
        raise damaged("a constraint joins a body to itself")
    _native.overwrite_constraint(constraint, values, a, b)
    for body in (constraint.a, constraint.b):
        _discard(body._constraints, constraint)
    vars(constraint).update(_a=a, _b=b)
    # Bodies that keep their constraints in order sort them by these when they are attached.
    ranks = own_data(node).array("ranks", np.int32, (2,))
    for body, rank in zip((a, b), ranks.tolist(), strict=True):
        body._constraints.update({constraint: rank})


def empty_space(space: Any) -> None:
    _native.empty(space)
    Members().apply(space)


def attach_space(space: Any, node: Node, references: Any) -> None:
    for viewed in (space._bodies, space._shapes, space._constraints):
        viewed.clear()  # The general walk may have filled it.
    handler_nodes = [each for each in node.components if each.classname == layout.HANDLER.classname]
    node = own_data(node)
    inside = named(node, "member_names", references, pymunk.Body)
    outside = named(node, "outsider_names", references, pymunk.Body)
    shapes = named(node, "shape_names", references, pymunk.Shape)
    constraints = named(node, "constraint_names", references, pymunk.Constraint)
    handlers = named(node, "handler_names", references, HANDLER_CLASS)
    static_body = references.get("static_body")
    bodies = tuple(body for body in inside if body is not static_body)
    unchecked = node.array("unchecked", bool, (len(bodies),))
    if len(handler_nodes) != len(handlers) or len(set(handlers)) != len(handlers):
        raise damaged("the collision handlers do not fit their callbacks")
    if any(handler._space is not None and handler._space is not space for handler in handlers):
        raise damaged("a collision handler belongs to another space")
    structs = list(map(_handler_struct, handler_nodes, handlers))
    keys = (handler_key(*struct.unpack_from("2Q", each)) for each in structs)
    removed = numbered(references, "removed shape", pymunk.Shape) if CHIPMUNK else ()

    tables = decode_tables(node)
    _native.assemble(space, (inside, outside, shapes, constraints), b"".join(structs), tables)
    Members(
        bodies,
        shapes,
        constraints,
        static_body if len(bodies) < len(inside) else None,
        tuple(zip(keys, handlers, strict=True)),
        tuple(body for body, flag in zip(bodies, unchecked, strict=True) if flag),
        removed,
    ).apply(space)
    set_solver(space, *decode_solver(node))
    for handler, described in zip(handlers, handler_nodes, strict=True):
        closures.make_closures(handler, HANDLER_CLASS, described)
    silence_abandoned(space._handlers.items())


def _handler_struct(node: Node, handler: Any) -> bytes:
    types = layout.HANDLER.parse(node)["collision_types"]
    handle = 0 if CLOSURES else layout.address_of(handler._userData)
    return bytes(layout.handler_layout(types).parse(node).raw) + struct.pack("Q", handle)


def _discard(attached: Any, part: Any) -> None:
    """Take a part out of a body's shapes or constraints: a set in Pymunk 6, else a mapping."""
    if CHIPMUNK:
        attached.discard(part)
    else:
        attached.pop(part, None)
