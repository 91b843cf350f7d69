"""Confirms the layouts against the loaded engine, before anything relies on them."""

from __future__ import annotations

import itertools
import struct
import sys
from collections.abc import Iterator
from typing import Any

from simsnap.engines._kit.gate import confirm
from simsnap.engines._kit.records import Layout, Record
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.layout.joints import GEAR, JOINTS
from simsnap.engines.box2d.layout.values import JOINT_DEFS
from simsnap.engines.box2d.layout.world import BODY, CONTACT, FIXTURE, HEADER_OFFSET, SHAPES, WORLD

import Box2D
import numpy as np


def confirm_build() -> None:
    """Raise unless this is the build that the layouts describe. Opens the library."""
    confirm(struct.calcsize("P") == 8 and sys.byteorder == "little", "its platform is another")
    vector = Box2D.b2Vec2()
    shapes, joints = ([(each.classname, each.size) for each in kinds] for kinds in (SHAPES, JOINTS))
    _native.open(Box2D._Box2D.__file__, type(vector.this), shapes, joints)
    confirm(_native.address(vector) == int(vector.this), "its proxies are laid out otherwise")

    numbers = (0.25 + count / 64 for count in itertools.count())
    world = Box2D.b2World(gravity=(0.5, -7))
    ground, body = world.CreateStaticBody(), _body(world, numbers)
    for layout, shape in zip(SHAPES, _shapes(), strict=True):
        holder = body if shape.childCount == 1 else ground
        fixture = holder.CreateFixture(shape=shape, density=next(numbers), friction=next(numbers))
        compare(FIXTURE, fixture, shape=fixture.shape, body=holder, next=fixture.next)
        confirm(compare(layout, fixture.shape)["kind"] == shape.type, "its shapes are others")
    world.Step(0.01, 1, 1)
    compare(BODY, body, world=world, next=ground, fixtures=body.fixtures[-1])
    contact = world.contacts[0]
    first, second = contact.fixtureA, contact.fixtureB
    compare(CONTACT, contact, fixtureA=first, fixtureB=second, bodyA=first.body, next=contact.next)
    _confirm_joints(world, ground, body, numbers)
    compare(WORLD, world, bodies=body, joints=world.joints[-1], contacts=world.contacts[-1])


def _body(world: Any, numbers: Iterator[float]) -> Any:
    scalars = ("angle", "angularVelocity", "linearDamping", "angularDamping", "gravityScale")
    return world.CreateDynamicBody(
        position=(next(numbers), next(numbers)), **dict(zip(scalars, numbers, strict=False))
    )


def _shapes() -> tuple[Any, ...]:
    return (
        Box2D.b2CircleShape(radius=0.75, pos=(0.1, 0.2)),
        Box2D.b2EdgeShape(vertices=[(0, 1), (2, 3)]),
        Box2D.b2PolygonShape(box=(1, 2)),
        Box2D.b2ChainShape(vertices_chain=[(-3, 0), (1, 0), (3, 1)]),
    )


def _confirm_joints(world: Any, ground: Any, body: Any, numbers: Iterator[float]) -> None:
    """Each joint must hold the numbers of its definition, under the same names."""
    for kind, (layout, of_definition) in enumerate(zip(JOINTS, JOINT_DEFS, strict=True), 1):
        definition = getattr(Box2D, of_definition.classname)(bodyA=ground, bodyB=body)
        for name, field in of_definition.data.items():
            if field.type == "f4":
                value = next(numbers)
                setattr(definition, name, (value, -value) if field.shape else value)
        ends = {"bodyA": ground, "bodyB": body}
        if layout is GEAR:
            definition.joint1, definition.joint2 = ends["joint1"], ends["joint2"] = world.joints[:2]
        compare(of_definition, definition, **ends)
        joint = world.CreateJoint(definition)
        ends.update(bodyA=joint.bodyA, bodyB=joint.bodyB, next=joint.next)
        record = compare(layout, joint, like=definition, **ends)
        confirm(record["vtable"] == _native.joint_vtable(kind), "its joints are others")


def compare(layout: Layout, proxy: Any, like: Any = None, **pointers: Any) -> Record:
    """Reads `proxy` by `layout`. Numbers must equal the binding's own, and pointers those given."""
    address = _native.address(proxy) + (HEADER_OFFSET if layout is WORLD else 0)
    record = Record(layout, _native.read(address, layout.size))
    source = proxy if like is None else like
    for name, field in layout.fields.items():
        is_number = name.endswith("Count") or (name in layout.described and name != "type")
        if name in pointers:
            same = record[name] == (0 if pointers[name] is None else int(pointers[name].this))
        elif is_number and hasattr(source, name):
            value = getattr(source, name)
            same = np.array_equal(record[name], list(value) if field.shape else value)
        else:
            continue
        confirm(same, f"its {layout.classname}.{name} is not where it should be")
    return record
