"""The values of each kind of object, in the order in which the native module copies them.

A field that Pymunk shows as a property has that property's name.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from simsnap.engines.pymunk import layout
from simsnap.engines.pymunk.records import Callback, Field, Record

import pymunk
from pymunk._chipmunk_cffi import ffi, lib

_FLAG = "?xxxxxxx"


def address_of(pointer: Any) -> int:
    """The address in a cffi pointer."""
    return int(ffi.cast("uintptr_t", pointer))


def _hidden(name: str, count: int = 1, code: str = "d") -> Field:
    return Field(name, count, code, internal=True)


def _callback(name: str, python: str, initial: Any, after_reset: str = "") -> Callback:
    defaults = [address_of(initial)]
    # Setting a callback back to its default stores a second function that does the same.
    if after_reset and hasattr(lib, after_reset):
        defaults.append(address_of(ffi.addressof(lib, after_reset)))
    return Callback(name, python=address_of(getattr(lib, python, 0)), defaults=tuple(defaults))


def _settable(*description: Any) -> Callback:
    """A callback that users of every version can set."""
    callback = _callback(*description)
    return replace(callback, python=None) if layout.CLOSURES else callback


def _body_callbacks() -> tuple[Callback, Callback]:
    body = pymunk.Body()
    velocity, position = ffi.cast("uintptr_t *", body._body)[0:2]
    return (
        _settable("velocity_func", "ext_cpBodyVelocityFunc", velocity, "cpBodyUpdateVelocity"),
        _settable("position_func", "ext_cpBodyPositionFunc", position, "cpBodyUpdatePosition"),
    )


def _spring_callbacks() -> tuple[Callback, Callback]:
    bodies = pymunk.Body(), pymunk.Body()
    linear = pymunk.DampedSpring(*bodies, (0, 0), (0, 0), 1, 1, 1)
    rotary = pymunk.DampedRotarySpring(*bodies, 1, 1, 1)
    force = lib.cpDampedSpringGetSpringForceFunc(linear._constraint)
    torque = lib.cpDampedRotarySpringGetSpringTorqueFunc(rotary._constraint)
    return (
        _callback("force_func", "ext_cpDampedSpringForceFunc", force, "defaultSpringForce"),
        _callback(
            "torque_func", "ext_cpDampedRotarySpringTorqueFunc", torque, "defaultSpringTorque"
        ),
    )


def _handler(add: Any, *types: int) -> Record:
    space = pymunk.Space()
    new = add(space._space, *types)
    return Record(
        Field("collision_types", 2, "Q"),
        _settable("begin", "ext_cpCollisionBeginFunc", new.beginFunc, "DoNothing"),
        _settable("pre_solve", "ext_cpCollisionPreSolveFunc", new.preSolveFunc, "DoNothing"),
        _settable("post_solve", "ext_cpCollisionPostSolveFunc", new.postSolveFunc, "DoNothing"),
        _settable("separate", "ext_cpCollisionSeparateFunc", new.separateFunc, "DoNothing"),
    )


SETTINGS = Record(
    Field("gravity", 2),
    Field("damping"),
    Field("idle_speed_threshold"),
    Field("sleep_time_threshold"),
    Field("collision_slop"),
    Field("collision_bias"),
    Field("current_time_step"),
    Field("spatial_hash_dim"),
)
COUNTERS = Record(
    Field("iterations", code="Q"),
    Field("collision_persistence", code="Q"),
    _hidden("stamp", code="Q"),
    _hidden("next_shape_id", code="Q"),
    _hidden("cached_arbiters", code="Q"),
)
HANDLER = _handler(lib.cpSpaceAddCollisionHandler, 0, 0)
#: In Chipmunk, the default functions of all other handlers pass each call on to these.
WILDCARD_HANDLER = _handler(lib.cpSpaceAddWildcardHandler, 0) if layout.CHIPMUNK else HANDLER

BODY = Record(
    *_body_callbacks(),
    Field("mass"),
    _hidden("inverse_mass"),
    Field("moment"),
    _hidden("inverse_moment"),
    Field("center_of_gravity", 2),
    _hidden("world_center", 2),
    Field("velocity", 2),
    Field("force", 2),
    Field("angle"),
    Field("angular_velocity"),
    Field("torque"),
    _hidden("rotation_matrix", 4),
    Field("position", 2),
    _hidden("bias_velocity", 2),
    _hidden("bias_angular_velocity"),
    _hidden("idle_time"),
)

SHAPE = Record(
    Field("mass"),
    _hidden("moment_per_mass"),
    _hidden("center_of_gravity", 2),
    _hidden("area"),
    _hidden("bb", 4),
    Field("sensor", code=_FLAG),
    Field("elasticity"),
    Field("friction"),
    Field("surface_velocity", 2),
    Field("collision_type", code="Q"),
    Field("filter_group", code="Q"),
    Field("filter_categories", code="I"),
    Field("filter_mask", code="I"),
    _hidden("_hashid", code="Q"),
)
CIRCLE = Record(*SHAPE.fields, Field("offset", 2), _hidden("world_offset", 2), Field("radius"))
SEGMENT = Record(
    *SHAPE.fields,
    Field("a", 2),
    Field("b", 2),
    _hidden("normal", 2),
    _hidden("world_ends_and_normal", 6),
    Field("radius"),
    _hidden("neighbor_tangents", 4),
)
#: The corners follow.
POLYGON = Record(*SHAPE.fields, Field("radius"))

CONSTRAINT = Record(
    Field("max_force"),
    Field("error_bias"),
    Field("max_bias"),
    Field("collide_bodies", code=_FLAG),
    _settable("pre_solve", "ext_cpConstraintPreSolveFunc", 0),
    _settable("post_solve", "ext_cpConstraintPostSolveFunc", 0),
)


def _constraint(*fields: Field) -> Record:
    return Record(*CONSTRAINT.fields, *fields)


_FORCE, _TORQUE = _spring_callbacks()
_ANCHORS = (Field("anchor_a", 2), Field("anchor_b", 2))
_LIMITS = (Field("min"), Field("max"))
_SPRING = (Field("stiffness"), Field("damping"))
_ARMS = _hidden("arms", 4)
_IMPULSE = Field("last_impulse")
_ALONG_AXIS = (_ARMS, _hidden("axis", 2), _hidden("effective_mass"), _IMPULSE, _hidden("bias"))
_AT_POINT = (_ARMS, _hidden("effective_mass", 4), Field("last_impulse", 2), _hidden("bias", 2))
_ANGULAR = (_hidden("effective_moment"), _hidden("bias"), _IMPULSE)

PIN_JOINT = _constraint(*_ANCHORS, Field("distance"), *_ALONG_AXIS)
SLIDE_JOINT = _constraint(*_ANCHORS, *_LIMITS, *_ALONG_AXIS)
PIVOT_JOINT = _constraint(*_ANCHORS, *_AT_POINT)
GROOVE_JOINT = _constraint(
    _hidden("groove_normal", 2),
    Field("groove_a", 2),
    Field("groove_b", 2),
    Field("anchor_b", 2),
    _hidden("world_groove_normal", 2),
    _hidden("clamp"),
    *_AT_POINT,
)
DAMPED_SPRING = _constraint(
    *_ANCHORS,
    Field("rest_length"),
    *_SPRING,
    _FORCE,
    _hidden("target_speed"),
    _hidden("damping_factor"),
    _ARMS,
    _hidden("effective_mass"),
    _hidden("axis", 2),
    _IMPULSE,
)
DAMPED_ROTARY_SPRING = _constraint(
    Field("rest_angle"),
    *_SPRING,
    _TORQUE,
    _hidden("target_speed"),
    _hidden("damping_factor"),
    _hidden("effective_moment"),
    _IMPULSE,
)
ROTARY_LIMIT_JOINT = _constraint(*_LIMITS, *_ANGULAR)
RATCHET_JOINT = _constraint(Field("angle"), Field("phase"), Field("ratchet"), *_ANGULAR)
GEAR_JOINT = _constraint(Field("phase"), Field("ratio"), _hidden("inverse_ratio"), *_ANGULAR)
SIMPLE_MOTOR = _constraint(Field("rate"), _hidden("effective_moment"), _IMPULSE)
