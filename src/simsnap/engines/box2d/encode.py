"""A world's contents as a tree. Parts are named by their order of creation."""

from __future__ import annotations

from collections.abc import Iterable

from simsnap.engines._kit.nodes import data_of
from simsnap.engines._kit.records import Record
from simsnap.engines.box2d import _native, geometry
from simsnap.engines.box2d.codec import codec
from simsnap.engines.box2d.layout import world as layout
from simsnap.engines.box2d.layout.joints import GEAR, JOINTS, SOLVED
from simsnap.formats import make_data
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Component, Datum

import numpy as np

#: Internal data of each component that an adapter describes.
VERSIONED = {"layout": layout.VERSION}

_CLASSES = {each: (Datum.of("shapeClass", each.classname),) for each in layout.SHAPES}


def encode_world(contents: _native.Contents) -> Component:
    raw, bodies, joints, contacts, nodes, moves = contents.rows()
    header = Record(layout.WORLD, raw)
    if header["locked"]:
        raise UnsupportedError(
            "this b2World was left halfway through a step by an exception in a callback; "
            "restore an earlier snapshot"
        )
    was_solved = header["inverseStep"] != 0
    contact = codec(layout.CONTACT).describe
    groups = (
        _group("bodies", (_body(str(i), *each) for i, each in enumerate(bodies))),
        _group("joints", (_joint(str(i), each, was_solved) for i, each in enumerate(joints))),
        _group("contacts", (contact(str(i), each) for i, each in enumerate(contacts))),
        _broad_phase(header, np.frombuffer(nodes, layout.TREE_NODE), moves),
    )
    return codec(layout.WORLD).describe("", raw, groups, internal=data_of(VERSIONED))


def encode_shape(
    shape: _native.Shape, pose: geometry.Pose | None = None, internal: tuple[Datum, ...] = ()
) -> Component:
    """With its body's pose, also as a viewer needs it."""
    raw, chain = shape
    kind = layout.SHAPES[raw[layout.KIND]]
    data = geometry.drawing(kind, raw, pose) if pose else ()
    if kind is layout.CHAIN:
        data += (Datum.of("vertices", np.frombuffer(chain, np.float32).reshape(-1, 2)),)
    return codec(kind).describe("shape", raw, (), data, _CLASSES[kind] + internal)


def _group(name: str, members: Iterable[Component]) -> Component:
    return Component(name, "list", components=tuple(members))


def _body(name: str, raw: bytes, fixtures: list[_native.Fixture]) -> Component:
    pose = geometry.pose_of(raw)
    components = [_fixture(str(i), each, pose) for i, each in enumerate(fixtures)]
    return codec(layout.BODY).describe(name, raw, tuple(components))


def _fixture(name: str, fixture: _native.Fixture, pose: geometry.Pose) -> Component:
    raw, shape, leaves, bounds = fixture
    proxies = np.frombuffer(leaves, np.int32), np.frombuffer(bounds, np.float32).reshape(-1, 4)
    internal = make_data(("nodes", "bounds"), ("ndarray", "ndarray"), proxies)
    return codec(layout.FIXTURE).describe(name, raw, (encode_shape(shape, pose),), (), internal)


def _joint(name: str, raw: bytes, was_solved: bool) -> Component:
    joint = Record(JOINTS[raw[layout.KIND] - 1], raw)
    if joint.layout is GEAR and min(joint["joint1"], joint["joint2"]) < 0:
        raise UnsupportedError(
            f"the gear joint joints/{name} has outlived a joint that it couples, which Box2D "
            "forbids; destroy the gear joint first"
        )
    for field in () if was_solved else joint.layout.fields.keys() & SOLVED:
        joint[field] = 0
    return codec(joint.layout).describe(name, bytes(joint.raw))


def _broad_phase(header: Record, nodes: np.ndarray, moves: bytes) -> Component:
    values = {name: header[name] for name in ("root", "firstFree")}
    values |= {name: nodes[name].copy() for name in layout.TREE_COLUMNS}
    values["moves"] = np.frombuffer(moves, np.int32)
    return Component("broadPhase", "b2BroadPhase", internal=data_of(values))
