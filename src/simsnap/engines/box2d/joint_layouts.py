"""Where Box2D 2.3 keeps each kind of joint. See `layouts`."""

from __future__ import annotations

from simsnap.engines.box2d.layouts import EDGE_OFFSETS, LINK_FIELDS
from simsnap.engines.box2d.records import Array, Choice, Field, Flag, Integer, Layout, Real, pointer

_LIMIT_STATES = ("inactive", "lower", "upper", "equal")

#: Set by the solver and read by `GetReactionForce` or the next warm start; garbage before a step.
SOLVED = ("direction", "perpendicular", "leverA", "leverB")

_HEAD = {
    **LINK_FIELDS,
    "kind": Integer(8),
    "bodyA": pointer(96),
    "bodyB": pointer(104),
    "counted": Flag(112),
    "userData": pointer(120),
}
JOINT = Layout("b2Joint", 128, {}, structure=_HEAD)


def anchors(offset: int) -> dict[str, Field]:
    return {"localAnchorA": Array(offset), "localAnchorB": Array(offset + 8)}


def reals(offset: int, *names: str) -> dict[str, Field]:
    """Floats that follow one another."""
    return {name: Real(offset + 4 * index) for index, name in enumerate(names)}


def spring(offset: int) -> dict[str, Field]:
    return reals(offset, "frequencyHz", "dampingRatio")


def _joint(
    kind: str, size: int, data: dict[str, Field], internal: dict[str, Field], **pointers: int
) -> Layout:
    return Layout(
        f"b2{kind}Joint",
        size,
        {"collideConnected": Flag(117), **data},
        internal,
        {**_HEAD, **{name: pointer(offset) for name, offset in pointers.items()}},
        tuple(("b2JointEdge", offset, f"body{end}") for end, offset in EDGE_OFFSETS.items()),
    )


REVOLUTE = _joint(
    "Revolute",
    288,
    {
        **anchors(128),
        "enableLimit": Flag(172),
        **reals(176, "referenceAngle", "lowerAngle", "upperAngle"),
        "enableMotor": Flag(160),
        **reals(164, "maxMotorTorque", "motorSpeed"),
    },
    {
        "impulse": Array(144, (3,)),
        "motorImpulse": Real(156),
        "limitState": Choice(284, _LIMIT_STATES),
    },
)
PRISMATIC = _joint(
    "Prismatic",
    320,
    {
        **anchors(128),
        "localAxis": Array(144),
        "referenceAngle": Real(160),
        "enableLimit": Flag(196),
        "enableMotor": Flag(197),
        **reals(180, "lowerTranslation", "upperTranslation", "maxMotorForce", "motorSpeed"),
    },
    {
        "localPerpendicular": Array(152),
        "impulse": Array(164, (3,)),
        "motorImpulse": Real(176),
        "limitState": Choice(200, _LIMIT_STATES),
        "direction": Array(244),
        "perpendicular": Array(252),
    },
)
DISTANCE = _joint(
    "Distance",
    240,
    {**anchors(140), "length": Real(164), **spring(128)},
    {"impulse": Real(160), "direction": Array(176)},
)
PULLEY = _joint(
    "Pulley",
    256,
    {
        **anchors(152),
        "groundAnchorA": Array(128),
        "groundAnchorB": Array(136),
        **reals(144, "lengthA", "lengthB"),
        "ratio": Real(172),
    },
    {"constant": Real(168), "impulse": Real(176), "direction": Array(196)},
)
MOUSE = _joint(
    "Mouse",
    232,
    {"localAnchorB": Array(128), "target": Array(136), "maxForce": Real(164), **spring(144)},
    {"impulse": Array(156)},
)
GEAR = _joint(
    "Gear",
    352,
    {"ratio": Real(228)},
    {
        **anchors(168),
        "localAnchorC": Array(184),
        "localAnchorD": Array(192),
        "localAxisC": Array(200),
        "localAxisD": Array(208),
        **reals(216, "referenceAngleA", "referenceAngleB", "constant"),
        "impulse": Real(232),
        "direction": Array(316),
        "leverA": Real(332),
        "kind1": Integer(144, valid=range(1, 3)),
        "kind2": Integer(148, valid=range(1, 3)),
    },
    joint1=128,
    joint2=136,
    bodyC=152,
    bodyD=160,
)
WHEEL = _joint(
    "Wheel",
    288,
    {
        **anchors(136),
        "localAxis": Array(152),
        "enableMotor": Flag(188),
        **reals(180, "maxMotorTorque", "motorSpeed"),
        **spring(128),
    },
    {
        "localPerpendicular": Array(160),
        **reals(168, "impulse", "motorImpulse", "springImpulse"),
        "direction": Array(232),
        "perpendicular": Array(240),
        **reals(248, "leverA", "leverB"),
    },
)
WELD = _joint(
    "Weld",
    272,
    {**anchors(140), "referenceAngle": Real(156), **spring(128)},
    {"impulse": Array(164, (3,))},
)
FRICTION = _joint(
    "Friction",
    240,
    {**anchors(128), **reals(156, "maxForce", "maxTorque")},
    {"linearImpulse": Array(144), "angularImpulse": Real(152)},
)
ROPE = _joint(
    "Rope",
    232,
    {**anchors(128), "maxLength": Real(144)},
    {"impulse": Real(152), "direction": Array(164), "limitState": Choice(224, _LIMIT_STATES)},
)
MOTOR = _joint(
    "Motor",
    256,
    {
        "linearOffset": Array(128),
        "angularOffset": Real(136),
        **reals(152, "maxForce", "maxTorque", "correctionFactor"),
    },
    {"linearImpulse": Array(140), "angularImpulse": Real(148)},
)

#: In the order of the engine's enumeration, whose first member is no joint.
JOINTS = (
    JOINT,
    *(REVOLUTE, PRISMATIC, DISTANCE, PULLEY, MOUSE, GEAR, WHEEL, WELD, FRICTION, ROPE, MOTOR),
)
