"""Where Box2D 2.3 keeps a world, its bodies, fixtures, shapes and contacts, in 64-bit builds.

The offsets are those in the debug information of the `box2d` wheel. Names are the binding's, where
it has one. Fields that each step sets before it reads them are left out.
"""

from __future__ import annotations

from simsnap.engines.box2d.records import Array, Choice, Field, Flag, Integer, Layout, Real, pointer

import numpy as np

BODY_TYPES = ("static", "kinematic", "dynamic")
MAX_POLYGON_VERTICES = 16

#: A world's own fields follow its allocators.
HEADER_OFFSET = 103064

WORLD = Layout(
    "b2World",
    200,
    data={
        "gravity": Array(160),
        "allowSleep": Flag(168),
        "autoClearForces": Flag(0, 0x4),
        "warmStarting": Flag(196),
        "continuousPhysics": Flag(197),
        "subStepping": Flag(198),
    },
    internal={"hasNewFixture": Flag(0, 0x1), "inverseStep": Real(192), "stepComplete": Flag(199)},
    structure={
        "locked": Flag(0, 0x2),
        "treeRoot": Integer(8),
        "treeNodes": pointer(16),
        "treeNodeCount": Integer(24),
        "treeCapacity": Integer(28),
        "treeFirstFree": Integer(32),
        "proxyCount": Integer(48),
        "moves": pointer(56),
        "moveCapacity": Integer(64),
        "moveCount": Integer(68),
        "contacts": pointer(96),
        "contactCount": Integer(104),
        "contactFilter": pointer(112),
        "contactListener": pointer(120),
        "bodies": pointer(136),
        "joints": pointer(144),
        "bodyCount": Integer(152),
        "jointCount": Integer(156),
        "destructionListener": pointer(176),
    },
    members=(("b2ContactManager", 8, "layout"),),
)

BODY = Layout(
    "b2Body",
    184,
    data={
        "type": Choice(0, BODY_TYPES),
        "position": Array(12),
        "angle": Real(56),
        "linearVelocity": Array(64),
        "angularVelocity": Real(72),
        "force": Array(76),
        "torque": Real(84),
        "mass": Real(144),
        "localCenter": Array(28),
        "worldCenter": Array(44),
        "linearDamping": Real(160),
        "angularDamping": Real(164),
        "gravityScale": Real(168),
        "awake": Flag(4, 0x02),
        "sleepingAllowed": Flag(4, 0x04),
        "bullet": Flag(4, 0x08),
        "fixedRotation": Flag(4, 0x10),
        "active": Flag(4, 0x20),
    },
    internal={
        "rotation": Array(20),
        "sweepCenter": Array(36),
        "sweepAngle": Real(52),
        "sweepFraction": Real(60),
        "inverseMass": Real(148),
        "centralInertia": Real(152),
        "inverseInertia": Real(156),
        "sleepTime": Real(172),
        "inIsland": Flag(4, 0x01),
    },
    structure={
        "counted": Flag(7),
        "world": pointer(88),
        "previous": pointer(96),
        "next": pointer(104),
        "fixtures": pointer(112),
        "fixtureCount": Integer(120),
        "jointEdges": pointer(128),
        "contactEdges": pointer(136),
        "userData": pointer(176),
    },
    members=(("b2Transform", 12, "position"), ("b2Rot", 20, "rotation")),
)


def filter_fields(offset: int) -> dict[str, Field]:
    return {
        "categoryBits": Integer(offset, "H", range(2**16)),
        "maskBits": Integer(offset + 2, "H", range(2**16)),
        "groupIndex": Integer(offset + 4, "h", range(-(2**15), 2**15)),
    }


FIXTURE = Layout(
    "b2Fixture",
    72,
    data={
        "density": Real(0),
        "friction": Real(32),
        "restitution": Real(36),
        "sensor": Flag(58),
        **filter_fields(52),
    },
    structure={
        "counted": Flag(7),
        "next": pointer(8),
        "body": pointer(16),
        "shape": pointer(24),
        "proxies": pointer(40),
        "proxyCount": Integer(48),
        "userData": pointer(64),
    },
    members=(("b2Filter", 52, "categoryBits"),),
)

#: A fixture has one for each of its shape's edges, which is one unless it is a chain.
FIXTURE_PROXY = np.dtype([("bounds", "4f4"), ("fixture", "u8"), ("child", "i4"), ("node", "i4")])

#: In a free node, `parent` is the next free one and `height` is -1.
TREE_NODE = np.dtype(
    [("bounds", "4f4"), ("proxy", "u8"), ("parent", "i4"), ("children", "2i4"), ("height", "i4")]
)

_SHAPE_HEAD = {"vtable": pointer(0), "kind": Integer(8)}
SHAPE = Layout("b2Shape", 16, {}, structure=_SHAPE_HEAD)
CIRCLE = Layout("b2CircleShape", 24, {"radius": Real(12), "pos": Array(16)}, structure=_SHAPE_HEAD)
EDGE = Layout(
    "b2EdgeShape",
    56,
    data={
        "radius": Real(12),
        "vertex0": Array(32),
        "vertex1": Array(16),
        "vertex2": Array(24),
        "vertex3": Array(40),
        "hasVertex0": Flag(48),
        "hasVertex3": Flag(49),
    },
    structure=_SHAPE_HEAD,
)
POLYGON = Layout(
    "b2PolygonShape",
    288,
    data={
        "radius": Real(12),
        "vertexCount": Integer(280, valid=range(MAX_POLYGON_VERTICES + 1)),
        "vertices": Array(24, count="vertexCount"),
    },
    internal={"centroid": Array(16), "normals": Array(152, count="vertexCount")},
    structure=_SHAPE_HEAD,
)
CHAIN = Layout(
    "b2ChainShape",
    48,
    data={
        "radius": Real(12),
        "hasPrevVertex": Flag(44),
        "hasNextVertex": Flag(45),
        "prevVertex": Array(28, given="hasPrevVertex"),
        "nextVertex": Array(36, given="hasNextVertex"),
    },
    structure={**_SHAPE_HEAD, "vertexArray": pointer(16), "vertexCount": Integer(24)},
)
#: In the order of the engine's enumeration.
SHAPES = (CIRCLE, EDGE, POLYGON, CHAIN)

#: Joints and contacts alike hang in a list at each of their bodies, by an edge at these offsets.
EDGE_OFFSETS = {"A": 32, "B": 64}
LINK_FIELDS = {
    "vtable": pointer(0),
    "previous": pointer(16),
    "next": pointer(24),
    **{
        f"{name}{end}": pointer(offset + 8 * index)
        for end, offset in EDGE_OFFSETS.items()
        for index, name in enumerate(("other", "self", "previousEdge", "nextEdge"))
    },
}

CONTACT = Layout(
    "b2Contact",
    208,
    data={
        "childIndexA": Integer(112),
        "childIndexB": Integer(116),
        "touching": Flag(8, 0x02),
        "enabled": Flag(8, 0x04),
        "friction": Real(192),
        "restitution": Real(196),
        "tangentSpeed": Real(200),
        "pointCount": Integer(180, valid=range(3)),
        "localNormal": Array(160, given="pointCount"),
        "localPoints": Array(120, count="pointCount", stride=20),
        "normalImpulses": Array(128, (), count="pointCount", stride=20),
        "tangentImpulses": Array(132, (), count="pointCount", stride=20),
    },
    internal={
        "manifoldType": Choice(176, ("circles", "faceA", "faceB"), given="pointCount"),
        "localPoint": Array(168, given="pointCount"),
        "features": Array(136, (), count="pointCount", stride=20, dtype=np.uint32),
        "inIsland": Flag(8, 0x01),
        "needsFiltering": Flag(8, 0x08),
        "hasImpactTime": Flag(8, 0x20),
        "impactTime": Real(188, given="hasImpactTime"),
        "impactCount": Integer(184, valid=range(2**16)),
    },
    structure={**LINK_FIELDS, "fixtureA": pointer(96), "fixtureB": pointer(104)},
    members=(
        ("b2Manifold", 120, "localPoints"),
        *(("b2ContactEdge", offset, f"body{end}") for end, offset in EDGE_OFFSETS.items()),
    ),
)

#: The class of the contact between two shapes. The engine never has them the other way round.
CONTACT_CLASSES = {
    (CIRCLE, CIRCLE): "b2CircleContact",
    (POLYGON, CIRCLE): "b2PolygonAndCircleContact",
    (POLYGON, POLYGON): "b2PolygonContact",
    (EDGE, CIRCLE): "b2EdgeAndCircleContact",
    (EDGE, POLYGON): "b2EdgeAndPolygonContact",
    (CHAIN, CIRCLE): "b2ChainAndCircleContact",
    (CHAIN, POLYGON): "b2ChainAndPolygonContact",
}
