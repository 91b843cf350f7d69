"""A world's contents as a tree. Parts are named by their order of creation."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from simsnap.engines._kit.nodes import data_of
from simsnap.engines._kit.records import Record
from simsnap.engines.box2d import _native, geometry
from simsnap.engines.box2d.layout import world as layout
from simsnap.engines.box2d.layout.joints import GEAR, JOINTS, SOLVED
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Component

import numpy as np

#: Internal data of each component that an adapter describes.
VERSIONED = {"layout": layout.VERSION}


def encode_world(contents: _native.Contents) -> Component:
    raw, bodies, joints, contacts, nodes, moves = contents.rows()
    header = Record(layout.WORLD, raw)
    if header["locked"]:
        raise UnsupportedError(
            "this b2World was left halfway through a step by an exception in a callback; "
            "restore an earlier snapshot"
        )
    was_solved = header["inverseStep"] != 0
    touches = (Record(layout.CONTACT, each) for each in contacts)
    groups = (
        _group("bodies", (_body(str(i), *each) for i, each in enumerate(bodies))),
        _group("joints", (_joint(str(i), each, was_solved) for i, each in enumerate(joints))),
        _group("contacts", (each.describe(str(i)) for i, each in enumerate(touches))),
        _broad_phase(header, np.frombuffer(nodes, layout.TREE_NODE), moves),
    )
    return header.describe(internal=VERSIONED, components=groups)


def encode_shape(
    shape: _native.Shape, body: Record | None = None, internal: dict[str, Any] | None = None
) -> Component:
    """With a body, also as a viewer needs it."""
    raw, chain = shape
    record = Record(layout.SHAPES[raw[layout.KIND]], raw)
    data = geometry.drawing(record, body) if body else {}
    if record.layout is layout.CHAIN:
        data["vertices"] = np.frombuffer(chain, np.float32).reshape(-1, 2)
    return record.describe(
        "shape", data, {"shapeClass": record.layout.classname, **(internal or {})}
    )


def _group(name: str, members: Iterable[Component]) -> Component:
    return Component(name, "list", components=tuple(members))


def _body(name: str, raw: bytes, fixtures: list[_native.Fixture]) -> Component:
    body = Record(layout.BODY, raw)
    components = (_fixture(str(i), each, body) for i, each in enumerate(fixtures))
    return body.describe(name, components=tuple(components))


def _fixture(name: str, fixture: _native.Fixture, body: Record) -> Component:
    raw, shape, leaves, bounds = fixture
    proxies = {
        "nodes": np.frombuffer(leaves, np.int32),
        "bounds": np.frombuffer(bounds, np.float32).reshape(-1, 4),
    }
    components = (encode_shape(shape, body),)
    return Record(layout.FIXTURE, raw).describe(name, internal=proxies, components=components)


def _joint(name: str, raw: bytes, was_solved: bool) -> Component:
    joint = Record(JOINTS[raw[layout.KIND] - 1], raw)
    if joint.layout is GEAR and min(joint["joint1"], joint["joint2"]) < 0:
        raise UnsupportedError(
            f"the gear joint joints/{name} has outlived a joint that it couples, which Box2D "
            "forbids; destroy the gear joint first"
        )
    for field in () if was_solved else joint.layout.fields.keys() & SOLVED:
        joint[field] = 0
    return joint.describe(name)


def _broad_phase(header: Record, nodes: np.ndarray, moves: bytes) -> Component:
    values = {name: header[name] for name in ("root", "firstFree")}
    values |= {name: nodes[name].copy() for name in layout.TREE_COLUMNS}
    values["moves"] = np.frombuffer(moves, np.int32)
    return Component("broadPhase", "b2BroadPhase", internal=data_of(values))
