"""A world with its bodies, fixtures, shapes and contacts."""

from __future__ import annotations

from simsnap.engines._kit.fields import Choice, Field, Flag, integer, pointers
from simsnap.engines._kit.records import Layout
from simsnap.engines.box2d.layout.notation import bits, numbers, run

import numpy as np

#: The version of the tree that these layouts give.
VERSION = 1
BODY_TYPE = Choice(0, names=("static", "kinematic", "dynamic"))

#: A world's own fields follow its allocators.
HEADER_OFFSET = 103064

WORLD = Layout(
    "b2World",
    200,
    data=run(160, "gravity[2] allowSleep?")
    | bits(0, autoClearForces=0x4)
    | run(196, "warmStarting? continuousPhysics? subStepping?"),
    internal={
        # The native module puts these in place of the callbacks' addresses.
        "contactListenerIsNone": Flag(120),
        "contactFilterIsNone": Flag(112),
        "destructionListenerIsNone": Flag(176),
        "hasNewFixture": Flag(0),
        "inverseStep": Field(192, "f4"),
        "stepComplete": Flag(199),
    },
    structure=pointers(contacts=96, bodies=136, joints=144)
    | bits(0, locked=0x2)
    | {"proxyCount": integer(48), "contactCount": integer(104)}
    | {"bodyCount": integer(152), "jointCount": integer(156)}
    | {"root": integer(8), "firstFree": integer(32)},
)

#: A node of the broad phase's tree.
TREE_NODE = np.dtype(
    [("bounds", "4f4"), ("proxy", "u8"), ("parent", "i4"), ("children", "2i4"), ("height", "i4")]
)
TREE_COLUMNS = ("bounds", "parent", "children", "height")

BODY = Layout(
    "b2Body",
    184,
    data={"type": BODY_TYPE}
    | run(12, "position[2]")
    | run(56, "angle")
    | run(64, "linearVelocity[2] angularVelocity force[2] torque")
    | run(144, "mass")
    | run(28, "localCenter[2]")
    | run(44, "worldCenter[2]")
    | run(160, "linearDamping angularDamping gravityScale")
    | bits(4, awake=0x02, sleepingAllowed=0x04, bullet=0x08, fixedRotation=0x10, active=0x20),
    internal=run(20, "rotation[2]")
    | run(36, "sweepCenter[2]")
    | run(52, "sweepAngle")
    | run(60, "sweepFraction")
    | run(148, "inverseMass centralInertia inverseInertia")
    | run(172, "sleepTime")
    | bits(4, inIsland=0x01),
    structure=pointers(world=88, next=104, fixtures=112),
)


def filter_fields(offset: int) -> dict[str, Field]:
    return {
        "categoryBits": Field(offset, "u2"),
        "maskBits": Field(offset + 2, "u2"),
        "groupIndex": Field(offset + 4, "i2"),
    }


FIXTURE = Layout(
    "b2Fixture",
    72,
    run(0, "density") | run(32, "friction restitution") | run(58, "sensor?") | filter_fields(52),
    structure=pointers(next=8, body=16, shape=24),
)

#: Where a shape or a joint says what kind it is.
KIND = 8


def _shape(kind: str, size: int, data: dict[str, Field], **internal: Field) -> Layout:
    return Layout(
        f"b2{kind}Shape", size, run(12, "radius") | data, internal, {"kind": integer(KIND)}
    )


CIRCLE = _shape("Circle", 24, run(16, "pos[2]"))
EDGE = _shape(
    "Edge",
    56,
    run(32, "vertex0[2]")
    | run(16, "vertex1[2] vertex2[2]")
    | run(40, "vertex3[2] hasVertex0? hasVertex3?"),
)
POLYGON = _shape(
    "Polygon",
    288,
    {
        "vertexCount": integer(280, range(17)),
        "vertices": Field(24, "f4", (16, 2), count="vertexCount"),
    },
    centroid=Field(16, "f4", (2,)),
    normals=Field(152, "f4", (16, 2), count="vertexCount"),
)
#: Its vertices are kept apart from it.
CHAIN = _shape(
    "Chain",
    48,
    {
        **run(44, "hasPrevVertex? hasNextVertex?"),
        "prevVertex": Field(28, "f4", (2,), given="hasPrevVertex"),
        "nextVertex": Field(36, "f4", (2,), given="hasNextVertex"),
    },
)
#: In the order of the engine's enumeration.
SHAPES = (CIRCLE, EDGE, POLYGON, CHAIN)

CONTACT = Layout(
    "b2Contact",
    208,
    data={
        # A fixture is counted within its body.
        **numbers(bodyA=64, bodyB=32, fixtureA=96, fixtureB=104),
        "childIndexA": integer(112),
        "childIndexB": integer(116),
        **bits(8, touching=0x02, enabled=0x04),
        **run(192, "friction restitution tangentSpeed"),
        "pointCount": integer(180, range(3)),
        "localNormal": Field(160, "f4", (2,), given="pointCount"),
        "localPoints": Field(120, "f4", (2, 2), strides=(20, 4), count="pointCount"),
        "normalImpulses": Field(128, "f4", (2,), strides=(20,), count="pointCount"),
        "tangentImpulses": Field(132, "f4", (2,), strides=(20,), count="pointCount"),
    },
    internal={
        "manifoldType": Choice(176, names=("circles", "faceA", "faceB"), given="pointCount"),
        "localPoint": Field(168, "f4", (2,), given="pointCount"),
        "features": Field(136, "u4", (2,), strides=(20,), count="pointCount"),
        **bits(8, inIsland=0x01, needsFiltering=0x08, hasImpactTime=0x20),
        "impactTime": Field(188, "f4", given="hasImpactTime"),
        "impactCount": integer(184, range(2**16)),
    },
    structure=pointers(next=24),
)
