"""The values and definitions that users hold."""

from __future__ import annotations

from simsnap.engines._kit.fields import Field, pointers
from simsnap.engines._kit.records import Layout
from simsnap.engines.box2d.layout.joints import ANCHORS, SPRING
from simsnap.engines.box2d.layout.notation import run
from simsnap.engines.box2d.layout.world import BODY_TYPE, filter_fields

#: Classes without pointers.
PLAIN = (
    Layout("b2Vec2", 8, run(0, "x y")),
    Layout("b2Vec3", 12, run(0, "x y z")),
    Layout("b2Rot", 8, run(0, "s c")),
    Layout("b2Color", 12, run(0, "r g b")),
    Layout("b2Mat22", 16, run(0, "ex[2] ey[2]")),
    Layout("b2Mat33", 36, run(0, "ex[3] ey[3] ez[3]")),
    Layout("b2Transform", 16, run(0, "translation[2] rotation[2]")),
    Layout("b2AABB", 16, run(0, "lowerBound[2] upperBound[2]")),
    Layout("b2MassData", 16, run(0, "mass center[2] I")),
    Layout("b2Filter", 6, filter_fields(0)),
    Layout("b2RayCastInput", 20, run(0, "p1[2] p2[2] maxFraction")),
    Layout("b2RayCastOutput", 12, run(0, "normal[2] fraction")),
    Layout("b2WorldManifold", 24, run(0, "normal[2]") | {"points": Field(8, "f4", (2, 2))}),
    Layout("b2Sweep", 36, run(0, "localCenter[2] c0[2] c[2] a0 a alpha0")),
)

BODY_DEF = Layout(
    "b2BodyDef",
    64,
    {"type": BODY_TYPE}
    | run(4, "position[2] angle linearVelocity[2] angularVelocity linearDamping angularDamping")
    | run(36, "allowSleep? awake? fixedRotation? bullet? active?")
    | run(56, "gravityScale"),
    structure=pointers(userData=48),
)
FIXTURE_DEF = Layout(
    "b2FixtureDef",
    40,
    run(16, "friction restitution density isSensor?") | filter_fields(30),
    structure=pointers(shape=0, userData=8),
)


def _joint_def(kind: str, size: int, members: str, start: int = 36, **coupled: int) -> Layout:
    data = run(32, "collideConnected?") | run(start, members)
    structure = pointers(userData=8, bodyA=16, bodyB=24, **coupled)
    return Layout(f"b2{kind}JointDef", size, data, structure=structure)


JOINT_DEFS = (
    _joint_def(
        "Revolute",
        80,
        f"{ANCHORS} referenceAngle enableLimit? lowerAngle upperAngle "
        "enableMotor? motorSpeed maxMotorTorque",
    ),
    _joint_def(
        "Prismatic",
        88,
        f"{ANCHORS} localAxisA[2] referenceAngle enableLimit? lowerTranslation upperTranslation "
        "enableMotor? maxMotorForce motorSpeed",
    ),
    _joint_def("Distance", 64, f"{ANCHORS} length {SPRING}"),
    _joint_def("Pulley", 80, f"groundAnchorA[2] groundAnchorB[2] {ANCHORS} lengthA lengthB ratio"),
    _joint_def("Mouse", 56, f"target[2] maxForce {SPRING}"),
    _joint_def("Gear", 64, "ratio", start=56, joint1=40, joint2=48),
    _joint_def(
        "Wheel", 80, f"{ANCHORS} localAxisA[2] enableMotor? maxMotorTorque motorSpeed {SPRING}"
    ),
    _joint_def("Weld", 64, f"{ANCHORS} referenceAngle {SPRING}"),
    _joint_def("Friction", 64, f"{ANCHORS} maxForce maxTorque"),
    _joint_def("Rope", 56, f"{ANCHORS} maxLength"),
    _joint_def("Motor", 64, "linearOffset[2] angularOffset maxForce maxTorque correctionFactor"),
)

DEFINITIONS = (BODY_DEF, FIXTURE_DEF, *JOINT_DEFS)
