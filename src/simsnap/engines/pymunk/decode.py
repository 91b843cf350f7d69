"""Reads untrusted nodes. `native/validate.cpp` checks that a space's tables fit together."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.nodes import check_layout, damaged, internal_first
from simsnap.engines.pymunk import layout
from simsnap.engines.pymunk.fields import Packed
from simsnap.engines.pymunk.saved_state import TABLE_FORMATS
from simsnap.model.tree import Node

import numpy as np


def own_data(node: Node) -> Node:
    """The node's data, in an order in which no attribute of the user's can hide the adapter's."""
    check_layout(node, "Pymunk", layout.VERSION)
    return internal_first(node)


def decode_values(node: Node, fields: Packed) -> bytes:
    """The numbers of one object, packed."""
    values = {datum.name: datum.value for datum in (node.internal + node.data)[::-1]}
    version = values.get("layout")
    packed = fields.pack(values) if type(version) is int and version == layout.VERSION else None
    if packed is None:
        packed = bytes(fields.parse(own_data(node)).raw)  # This is slower, but names a fault.
    if fields is not layout.SHAPES["polygon"].layout:
        return packed
    node = internal_first(node)
    vertices = node.array("vertices", np.float64, (None, 2))
    normals = node.array("normals", np.float64, vertices.shape)
    world = node.array("world_vertices_and_normals", np.float64, (len(vertices), 4))
    if not len(vertices):
        raise damaged("a polygon has no vertices")
    return packed + world.tobytes() + np.concatenate((vertices, normals), 1).tobytes()


def decode_tables(node: Node) -> dict[str, bytes]:
    """The tables in a space's `own_data`."""
    return {
        name: bytes(layout.SPACE[name].parse(node).raw)
        if name in layout.SPACE
        else node.array(name, dtype, (None, columns)).tobytes()
        for name, (dtype, columns) in TABLE_FORMATS.items()
    }


def require_instance(found: Any, name: str, cls: type, *, optional: bool = False) -> Any:
    """`found`, which a reference of that name led to and which must be a `cls`."""
    if isinstance(found, cls) or (optional and found is None):
        return found
    raise damaged(f"{name!r} is a {type(found).__name__}, expected a {cls.__name__}")


def numbered(references: Any, noun: str, cls: type) -> tuple[Any, ...]:
    """The references named "noun 0", "noun 1" and so on, each of which must be a `cls`."""
    found: list[Any] = []
    while (each := references.get(name := f"{noun} {len(found)}")) is not None:
        found.append(require_instance(each, name, cls))
    return tuple(found)


def named(node: Node, group: str, references: Any, cls: type) -> tuple[Any, ...]:
    """The references whose names a space lists under `group`, each of which must be a `cls`."""
    names = node.value(group, tuple)
    for name in names:
        if not isinstance(references.get(name), cls):
            raise damaged(f"the space has no {cls.__name__} named {name!r}")
    return tuple(references[name] for name in names)
