"""Confirms the layouts against the loaded engine, before anything relies on them."""

from __future__ import annotations

import itertools
import struct
import sys
from collections.abc import Iterator
from typing import Any

from simsnap.engines._kit.gate import Unconfirmed
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.joint_layouts import GEAR, JOINTS
from simsnap.engines.box2d.layouts import BODY, CONTACT, FIXTURE, HEADER_OFFSET, SHAPES, WORLD
from simsnap.engines.box2d.records import Array, Layout, Real, Record
from simsnap.engines.box2d.shapes import read_record, vtable
from simsnap.engines.box2d.value_layouts import JOINT_DEFS

import Box2D
import numpy as np


def confirm_build() -> None:
    """Raise unless this is the build that the layouts describe. Opens the library."""
    _confirm(struct.calcsize("P") == 8 and sys.byteorder == "little", "its platform is another")
    vector = Box2D.b2Vec2()
    _native.open(Box2D._Box2D.__file__, type(vector.this))
    _confirm(_native.address(vector) == int(vector.this), "its proxies are laid out otherwise")

    numbers = (0.25 + count / 64 for count in itertools.count())
    world = Box2D.b2World(gravity=(0.5, -7))
    ground, body = world.CreateStaticBody(), _body(world, numbers)
    for layout, shape in zip(SHAPES, _shapes(), strict=True):
        holder = body if shape.childCount == 1 else ground
        fixture = holder.CreateFixture(shape=shape, density=next(numbers), friction=next(numbers))
        _compare(FIXTURE, fixture, shape=fixture.shape, body=holder, next=fixture.next)
        _confirm(_compare(layout, fixture.shape)["kind"] == shape.type, "its shapes are others")
    world.Step(0.01, 1, 1)
    _compare(BODY, body, world=world, next=ground, fixtures=body.fixtures[-1])
    contact = world.contacts[0]
    _compare(CONTACT, contact, fixtureA=contact.fixtureA, next=contact.next)
    _confirm_joints(world, ground, body, numbers)
    _compare(WORLD, world, bodies=body, joints=world.joints[-1], contacts=world.contacts[-1])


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
    for layout, of_definition in zip(JOINTS[1:], JOINT_DEFS, strict=True):
        definition = getattr(Box2D, of_definition.classname)(bodyA=ground, bodyB=body)
        for name, field in of_definition.data.items():
            if isinstance(field, Real | Array):
                value = next(numbers)
                setattr(definition, name, value if isinstance(field, Real) else (value, -value))
        if layout is GEAR:
            definition.joint1, definition.joint2 = world.joints[:2]
        _compare(of_definition, definition, bodyA=ground, bodyB=body)
        joint = world.CreateJoint(definition)
        record = _compare(layout, joint, like=definition, next=joint.next)
        _confirm(record["vtable"] == vtable(layout.classname), "its joints are others")


def _compare(layout: Layout, proxy: Any, like: Any = None, **pointers: Any) -> Record:
    """Reads `proxy` by `layout`. Numbers must equal the binding's own, and pointers those given."""
    address = _native.address(proxy) + (HEADER_OFFSET if layout is WORLD else 0)
    record = read_record(_native.read, layout, address)
    source = proxy if like is None else like
    for name, field in layout.fields.items():
        is_number = name.endswith("Count") or (name in layout.described and name != "type")
        if name in pointers:
            same = record[name] == (0 if pointers[name] is None else int(pointers[name].this))
        elif is_number and hasattr(source, name):
            value = getattr(source, name)
            same = np.array_equal(record[name], list(value) if isinstance(field, Array) else value)
        else:
            continue
        _confirm(same, f"its {layout.classname}.{name} is not where it should be")
    return record


def _confirm(holds: bool, cause: str) -> None:
    if not holds:
        raise Unconfirmed(cause)
