"""Where Box2D 2.3 keeps the values and definitions that users hold. See `layouts`."""

from __future__ import annotations

from simsnap.engines.box2d.joint_layouts import anchors, reals, spring
from simsnap.engines.box2d.layouts import BODY_TYPES, filter_fields
from simsnap.engines.box2d.records import Array, Choice, Field, Flag, Layout, Real, pointer

#: Classes without pointers.
PLAIN = (
    Layout("b2Vec2", 8, reals(0, "x", "y")),
    Layout("b2Vec3", 12, reals(0, "x", "y", "z")),
    Layout("b2Rot", 8, reals(0, "s", "c")),
    Layout("b2Color", 12, reals(0, "r", "g", "b")),
    Layout("b2Mat22", 16, {"ex": Array(0), "ey": Array(8)}),
    Layout("b2Mat33", 36, {"ex": Array(0, (3,)), "ey": Array(12, (3,)), "ez": Array(24, (3,))}),
    Layout("b2Transform", 16, {"translation": Array(0), "rotation": Array(8)}),
    Layout("b2AABB", 16, {"lowerBound": Array(0), "upperBound": Array(8)}),
    Layout("b2MassData", 16, {"mass": Real(0), "center": Array(4), "I": Real(12)}),
    Layout("b2Filter", 6, filter_fields(0)),
    Layout("b2RayCastInput", 20, {"p1": Array(0), "p2": Array(8), "maxFraction": Real(16)}),
    Layout("b2RayCastOutput", 12, {"normal": Array(0), "fraction": Real(8)}),
    Layout("b2WorldManifold", 24, {"normal": Array(0), "points": Array(8, (2, 2))}),
    Layout(
        "b2Sweep",
        36,
        {"localCenter": Array(0), "c0": Array(8), "c": Array(16), **reals(24, "a0", "a", "alpha0")},
    ),
)

BODY_DEF = Layout(
    "b2BodyDef",
    64,
    data={
        "type": Choice(0, BODY_TYPES),
        "position": Array(4),
        "angle": Real(12),
        "linearVelocity": Array(16),
        **reals(24, "angularVelocity", "linearDamping", "angularDamping"),
        "allowSleep": Flag(36),
        "awake": Flag(37),
        "fixedRotation": Flag(38),
        "bullet": Flag(39),
        "active": Flag(40),
        "gravityScale": Real(56),
    },
    structure={"userData": pointer(48)},
)
FIXTURE_DEF = Layout(
    "b2FixtureDef",
    40,
    {**reals(16, "friction", "restitution", "density"), "isSensor": Flag(28), **filter_fields(30)},
    structure={"shape": pointer(0), "userData": pointer(8)},
)


def _joint_def(kind: str, size: int, data: dict[str, Field], **pointers: int) -> Layout:
    pointers = {"userData": 8, "bodyA": 16, "bodyB": 24, **pointers}
    return Layout(
        f"b2{kind}JointDef",
        size,
        {"collideConnected": Flag(32), **data},
        structure={name: pointer(offset) for name, offset in pointers.items()},
    )


JOINT_DEFS = (
    _joint_def(
        "Revolute",
        80,
        {
            **anchors(36),
            "referenceAngle": Real(52),
            "enableLimit": Flag(56),
            **reals(60, "lowerAngle", "upperAngle"),
            "enableMotor": Flag(68),
            **reals(72, "motorSpeed", "maxMotorTorque"),
        },
    ),
    _joint_def(
        "Prismatic",
        88,
        {
            **anchors(36),
            "localAxisA": Array(52),
            "referenceAngle": Real(60),
            "enableLimit": Flag(64),
            **reals(68, "lowerTranslation", "upperTranslation"),
            "enableMotor": Flag(76),
            **reals(80, "maxMotorForce", "motorSpeed"),
        },
    ),
    _joint_def("Distance", 64, {**anchors(36), "length": Real(52), **spring(56)}),
    _joint_def(
        "Pulley",
        80,
        {
            "groundAnchorA": Array(36),
            "groundAnchorB": Array(44),
            **anchors(52),
            **reals(68, "lengthA", "lengthB", "ratio"),
        },
    ),
    _joint_def("Mouse", 56, {"target": Array(36), "maxForce": Real(44), **spring(48)}),
    _joint_def("Gear", 64, {"ratio": Real(56)}, joint1=40, joint2=48),
    _joint_def(
        "Wheel",
        80,
        {
            **anchors(36),
            "localAxisA": Array(52),
            "enableMotor": Flag(60),
            **reals(64, "maxMotorTorque", "motorSpeed"),
            **spring(72),
        },
    ),
    _joint_def("Weld", 64, {**anchors(36), "referenceAngle": Real(52), **spring(56)}),
    _joint_def("Friction", 64, {**anchors(36), **reals(52, "maxForce", "maxTorque")}),
    _joint_def("Rope", 56, {**anchors(36), "maxLength": Real(52)}),
    _joint_def(
        "Motor",
        64,
        {
            "linearOffset": Array(36),
            **reals(44, "angularOffset", "maxForce", "maxTorque", "correctionFactor"),
        },
    ),
)

DEFINITIONS = (BODY_DEF, FIXTURE_DEF, *JOINT_DEFS)
