"""Each kind of joint."""

from __future__ import annotations

from simsnap.engines._kit.fields import Choice, Field, integer, pointers
from simsnap.engines._kit.records import Layout
from simsnap.engines.box2d.layout.notation import numbers, run
from simsnap.engines.box2d.layout.world import KIND

#: Set by the solver and read by `GetReactionForce` or the next warm start; garbage before a step.
SOLVED = ("direction", "perpendicular", "leverA", "leverB")

ANCHORS = "localAnchorA[2] localAnchorB[2]"
SPRING = "frequencyHz dampingRatio"


def _joint(
    kind: str, size: int, data: dict[str, Field], internal: dict[str, Field], **coupled: int
) -> Layout:
    common = numbers(bodyA=96, bodyB=104, **coupled) | run(117, "collideConnected?")
    structure = pointers(vtable=0, next=24) | {"kind": integer(KIND)}
    return Layout(f"b2{kind}Joint", size, common | data, internal, structure)


def _limit_state(offset: int) -> dict[str, Field]:
    return {"limitState": Choice(offset, names=("inactive", "lower", "upper", "equal"))}


REVOLUTE = _joint(
    "Revolute",
    288,
    run(128, ANCHORS)
    | run(172, "enableLimit? referenceAngle lowerAngle upperAngle")
    | run(160, "enableMotor? maxMotorTorque motorSpeed"),
    run(144, "impulse[3] motorImpulse") | _limit_state(284),
)
PRISMATIC = _joint(
    "Prismatic",
    320,
    run(128, f"{ANCHORS} localAxis[2]")
    | run(160, "referenceAngle")
    | run(196, "enableLimit? enableMotor?")
    | run(180, "lowerTranslation upperTranslation maxMotorForce motorSpeed"),
    run(152, "localPerpendicular[2]")
    | run(164, "impulse[3] motorImpulse")
    | _limit_state(200)
    | run(244, "direction[2] perpendicular[2]"),
)
DISTANCE = _joint(
    "Distance",
    240,
    run(140, ANCHORS) | run(164, "length") | run(128, SPRING),
    run(160, "impulse") | run(176, "direction[2]"),
)
PULLEY = _joint(
    "Pulley",
    256,
    run(152, ANCHORS)
    | run(128, "groundAnchorA[2] groundAnchorB[2] lengthA lengthB")
    | run(172, "ratio"),
    run(168, "constant") | run(176, "impulse") | run(196, "direction[2]"),
)
MOUSE = _joint(
    "Mouse",
    232,
    run(128, "localAnchorB[2] target[2]") | run(164, "maxForce") | run(144, SPRING),
    run(156, "impulse[2]"),
)
GEAR = _joint(
    "Gear",
    352,
    run(228, "ratio"),
    run(168, f"{ANCHORS} localAnchorC[2] localAnchorD[2] localAxisC[2] localAxisD[2]")
    | run(216, "referenceAngleA referenceAngleB constant")
    | run(232, "impulse")
    | run(316, "direction[2]")
    | run(332, "leverA")
    | {"kind1": integer(144, range(1, 3)), "kind2": integer(148, range(1, 3))},
    joint1=128,
    joint2=136,
)
WHEEL = _joint(
    "Wheel",
    288,
    run(136, f"{ANCHORS} localAxis[2]")
    | run(188, "enableMotor?")
    | run(180, "maxMotorTorque motorSpeed")
    | run(128, SPRING),
    run(160, "localPerpendicular[2] impulse motorImpulse springImpulse")
    | run(232, "direction[2] perpendicular[2] leverA leverB"),
)
WELD = _joint(
    "Weld", 272, run(140, f"{ANCHORS} referenceAngle") | run(128, SPRING), run(164, "impulse[3]")
)
FRICTION = _joint(
    "Friction",
    240,
    run(128, ANCHORS) | run(156, "maxForce maxTorque"),
    run(144, "linearImpulse[2] angularImpulse"),
)
ROPE = _joint(
    "Rope",
    232,
    run(128, f"{ANCHORS} maxLength"),
    run(152, "impulse") | run(164, "direction[2]") | _limit_state(224),
)
MOTOR = _joint(
    "Motor",
    256,
    run(128, "linearOffset[2] angularOffset") | run(152, "maxForce maxTorque correctionFactor"),
    run(140, "linearImpulse[2] angularImpulse"),
)

#: In the order of the engine's enumeration, which counts them from 1.
JOINTS = (REVOLUTE, PRISMATIC, DISTANCE, PULLEY, MOUSE, GEAR, WHEEL, WELD, FRICTION, ROPE, MOTOR)
