"""Joints, and the arenas in which a group keeps them."""

from __future__ import annotations

from simsnap.engines._kit.fields import Field, consecutive, integer
from simsnap.engines._kit.records import Layout
from simsnap.engines.ode.layout import common
from simsnap.engines.ode.layout.common import Reference, Shown, numbers, vector, vector_run, vectors

import numpy as np

ARENA_SIZE, ARENA_HEADER = 16384, 16
FEEDBACK_SIZE = 128
JOINT_IN_GROUP, JOINT_NEEDS_TWO_BODIES = 1, 4
#: Each of a joint's two ends is a node of this size in the list of the other end's body.
FIRST_END, END_SIZE = 56, 24

_MOTOR = "low_stop high_stop fudge cfm stop_erp stop_cfm bounce"


def forces_in(feedback: np.ndarray | bytes) -> np.ndarray:
    """The two forces and two torques in the bytes of a `dJointFeedback`, as a view."""
    return np.frombuffer(feedback).reshape(4, 4)[:, :3]


def _motors(offset: int, *names: str) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for index, motor in enumerate(names):
        start = offset + 88 * index
        own: dict[str, Field] = {**consecutive(Shown(start), "velocity max_force")}
        own |= numbers(start + 16, _MOTOR)
        own |= {"at_stop": integer(start + 72, range(3)), "past_stop": Field(start + 80)}
        fields |= {f"{motor}_{name}": each for name, each in own.items()}
    return fields


def _joint(classname: str, size: int, *groups: dict[str, Field]) -> Layout:
    fields = {
        **common.IN_WORLD,
        "flags": integer(48, range(16)),
        "bodies": Reference(64, shape=(2,), strides=(END_SIZE,), to=("body",)),
        "feedback": common.UserPointer(104),
        "warm_start": Field(112, shape=(6,)),
    }
    for group in groups:
        fields |= group
    ends = Field(72, "u8", (2,), strides=(END_SIZE,))
    return Layout(classname, size, fields, structure={**common.LISTED, "ends": ends})


_SURFACE = "mu mu2 rho rho2 rho_n bounce bounce_velocity soft_erp soft_cfm motion1 motion2 motion_n"
#: Where a contact joint holds its `dContact`.
CONTACT_OFFSET = 168
CONTACT = {
    "mode": integer(168),
    **numbers(176, f"{_SURFACE} slip1 slip2"),
    "position": vector(288, Shown),
    "normal": vector(320, Shown),
    "depth": Shown(352),
    "geoms": Reference(360, shape=(2,), to=common.GEOMS),
    "sides": Field(376, "i4", (2,)),
    "friction_direction": vector(384),
}
_AXLES = "anchor1 anchor2 axis1 axis2"
_UNIVERSAL = vector_run(160, f"{_AXLES} rotation1 rotation2") | _motors(352, "motor1", "motor2")
_DISTANCE = vector_run(160, "anchor1 anchor2") | numbers(224, "erp cfm distance")
_THREE_MOTORS = ("motor1", "motor2", "motor3")
# In the order of dJointType. The class name completes the name of ODE's function dJointCreate.
JOINT_LAYOUTS = {
    "ball": _joint("Ball", 240, vector_run(160, "anchor1 anchor2"), numbers(224, "erp cfm")),
    "hinge": _joint("Hinge", 408, vector_run(160, f"{_AXLES} rotation"), _motors(320, "motor1")),
    "slider": _joint(
        "Slider", 344, vector_run(160, "axis1 rotation offset"), _motors(256, "motor1")
    ),
    "contact": _joint("Contact", 416, CONTACT),
    "universal": _joint("Universal", 528, _UNIVERSAL),
    "hinge2": _joint(
        "Hinge2",
        624,
        vector_run(160, _AXLES),
        numbers(288, "rest_cosine rest_sine"),
        {"references": vectors(304, 4)},
        _motors(432, "motor1", "motor2"),
        numbers(608, "suspension_erp suspension_cfm"),
    ),
    "fixed": _joint("Fixed", 240, vector_run(160, "rotation offset"), numbers(224, "erp cfm")),
    "null": _joint("Null", 160),
    "angular_motor": _joint(
        "AMotor",
        720,
        {
            "mode": integer(160, range(2)),
            "axis_count": integer(164, range(4)),
            "frames": Field(168, "i4", (3,), allowed=range(3)),
            "axes": vectors(184, 3),
            "references": vectors(280, 2),
            "angles": vector(344, Shown),
        },
        _motors(368, *_THREE_MOTORS),
    ),
    "linear_motor": _joint(
        "LMotor",
        536,
        {
            "axis_count": integer(160, range(4)),
            "frames": Field(164, "i4", (3,), allowed=range(3)),
            "axes": vectors(176, 3),
        },
        _motors(272, *_THREE_MOTORS),
    ),
    "plane2d": _joint("Plane2D", 440, _motors(176, *_THREE_MOTORS)),
    "prismatic_rotoide": _joint(
        "PR",
        528,
        vector_run(160, "anchor2 axis1 axis2 slide_axis rotation offset"),
        _motors(352, "motor2", "motor1"),
    ),
    "prismatic_universal": _joint(
        "PU", 648, _UNIVERSAL, vector_run(528, "slide_axis"), _motors(560, "motor3")
    ),
    "piston": _joint(
        "Piston",
        496,
        vector_run(160, "axis1 axis2 rotation anchor1 anchor2"),
        _motors(320, "motor1", "motor2"),
    ),
    "distance": _joint("DBall", 248, _DISTANCE),
    "double_hinge": _joint("DHinge", 312, _DISTANCE, vector_run(248, "axis1 axis2")),
    "transmission": _joint(
        "Transmission",
        616,
        {"mode": integer(160, range(3)), "needs_update": integer(164, range(2))},
        {"contacts": vectors(168, 2), "references": vectors(360, 6)},
        vector_run(232, "axis1 axis2 anchor1 anchor2"),
        numbers(552, "phase1 phase2 radius1 radius2 backlash ratio erp cfm"),
    ),
}
JOINTS = tuple(JOINT_LAYOUTS)
