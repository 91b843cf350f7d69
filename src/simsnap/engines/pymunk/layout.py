"""The values of each kind of object, in the order in which `native/values.cpp` copies them.

A field that Pymunk shows as a property has that property's name. `packed` explains the notation.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from simsnap.engines.pymunk.fields import Callback, Packed, packed
from simsnap.engines.pymunk.variant import CHIPMUNK, CLOSURES

import pymunk
from pymunk._chipmunk_cffi import ffi, lib

#: Goes up whenever the meaning of anything in the tree changes.
VERSION = 1
#: The collision type that stands for any.
WILDCARD = 2**64 - 1


class Kind(NamedTuple):
    """One of Pymunk's classes. The `arguments` differ, so that a sample shows a wrong layout."""

    base: type[Any]
    layout: Packed
    arguments: tuple[Any, ...]

    def make(self, cls: type[Any]) -> Any:
        """An object of `cls` to be overwritten. A subclass's own `__init__` is not run."""
        bodies = (pymunk.Body(), pymunk.Body()) if issubclass(cls, pymunk.Constraint) else ()
        made = object.__new__(cls)
        self.base.__init__(made, *bodies, *self.arguments)
        return made


def address_of(pointer: Any) -> int:
    """The address in a cffi pointer."""
    return int(ffi.cast("uintptr_t", pointer))


def _callback(name: str, python: str, initial: Any, after_reset: str = "") -> Callback:
    defaults = [address_of(initial)]
    # Setting a callback back to its default stores a second function that does the same.
    if hasattr(lib, after_reset):
        defaults.append(address_of(ffi.addressof(lib, after_reset)))
    has_closure = CLOSURES and name not in ("force_func", "torque_func")  # 6.2 cannot set those.
    address = None if has_closure else address_of(getattr(lib, f"ext_cp{python}Func", 0))
    return Callback(0, name=name, python=address, defaults=tuple(defaults))


def _callbacks() -> tuple[Callback, ...]:
    """Those of bodies and constraints. New objects show their default functions."""
    a, b = pymunk.Body(), pymunk.Body()
    linear = pymunk.DampedSpring(a, b, (0, 0), (0, 0), 1, 1, 1)
    rotary = pymunk.DampedRotarySpring(a, b, 1, 1, 1)
    velocity, position = ffi.cast("uintptr_t *", a._body)[0:2]
    force = lib.cpDampedSpringGetSpringForceFunc(linear._constraint)
    torque = lib.cpDampedRotarySpringGetSpringTorqueFunc(rotary._constraint)
    return (
        _callback("velocity_func", "BodyVelocity", velocity, "cpBodyUpdateVelocity"),
        _callback("position_func", "BodyPosition", position, "cpBodyUpdatePosition"),
        _callback("pre_solve", "ConstraintPreSolve", 0),
        _callback("post_solve", "ConstraintPostSolve", 0),
        _callback("force_func", "DampedSpringForce", force, "defaultSpringForce"),
        _callback("torque_func", "DampedRotarySpringTorque", torque, "defaultSpringTorque"),
    )


def _handler(add: Any, *types: int) -> Packed:
    space = pymunk.Space()
    new = add(space._space, *types)
    return packed(
        "cpCollisionHandler",
        "collision_types:u8*2 ~begin ~pre_solve ~post_solve ~separate",
        _callback("begin", "CollisionBegin", new.beginFunc, "DoNothing"),
        _callback("pre_solve", "CollisionPreSolve", new.preSolveFunc, "DoNothing"),
        _callback("post_solve", "CollisionPostSolve", new.postSolveFunc, "DoNothing"),
        _callback("separate", "CollisionSeparate", new.separateFunc, "DoNothing"),
    )


def _kind(base: type[Any], names: str, *arguments: Any) -> Kind:
    return Kind(base, packed(base.__name__, names, *_CALLBACKS), arguments)


def handler_layout(types: tuple[int, int]) -> Packed:
    """In Chipmunk, a wildcard handler has other default functions: the rest pass calls on to it."""
    return _WILDCARD_HANDLER if types.count(WILDCARD) == 1 else HANDLER


HANDLER = _handler(lib.cpSpaceAddCollisionHandler, 0, 0)
_WILDCARD_HANDLER = _handler(lib.cpSpaceAddWildcardHandler, 0) if CHIPMUNK else HANDLER
_CALLBACKS = _callbacks()

#: The two tables of a space that have one row.
SPACE = {
    "settings": packed(
        "Space",
        """gravity*2 damping idle_speed_threshold sleep_time_threshold collision_slop
        collision_bias current_time_step spatial_hash_dim""",
    ),
    "counters": packed(
        "Space",
        "iterations:u8 collision_persistence:u8 ~stamp:u8 ~next_shape_id:u8 ~cached_arbiters:u8",
    ),
}

BODY = _kind(
    pymunk.Body,
    """~velocity_func ~position_func mass ~inverse_mass moment ~inverse_moment center_of_gravity*2
    ~world_center*2 velocity*2 force*2 angle angular_velocity torque ~rotation_matrix*4 position*2
    ~bias_velocity*2 ~bias_angular_velocity ~idle_time""",
    *(2, 3),
)

_POINTS = ((2, 3), (5, 7))
_SHAPE = """mass ~moment_per_mass ~center_of_gravity*2 ~area ~bb*4 sensor:? elasticity friction
    surface_velocity*2 collision_type:u8 filter_group:u8 filter_categories:u4 filter_mask:u4
    ~_hashid:u8"""
_SEGMENT = "a*2 b*2 ~normal*2 ~world_ends_and_normal*6 radius ~neighbor_tangents*4"
#: What all shapes begin with.
SHAPE = packed("Shape", _SHAPE)
#: By their names in the tree. A polygon's corners follow its fields.
SHAPES = {
    "circle": _kind(pymunk.Circle, f"{_SHAPE} offset*2 ~world_offset*2 radius", None, 2, (3, 5)),
    "segment": _kind(pymunk.Segment, f"{_SHAPE} {_SEGMENT}", None, *_POINTS, 11),
    "polygon": _kind(pymunk.Poly, f"{_SHAPE} radius", None, (*_POINTS, (11, 2)), None, 13),
}

_COMMON = "max_force error_bias max_bias collide_bodies:? ~pre_solve ~post_solve"
_ANCHORED = f"{_COMMON} anchor_a*2 anchor_b*2"
_ALONG_AXIS = "~arms*4 ~axis*2 ~effective_mass last_impulse ~bias"
_AT_POINT = "~arms*4 ~effective_mass*4 last_impulse*2 ~bias*2"
_ANGULAR = "~effective_moment ~bias last_impulse"
_GROOVE = "~groove_normal*2 groove_a*2 groove_b*2 anchor_b*2 ~world_groove_normal*2 ~clamp"
_SPRING = """rest_length stiffness damping ~force_func ~target_speed ~damping_factor ~arms*4
    ~effective_mass ~axis*2 last_impulse"""
_ROTARY_SPRING = """rest_angle stiffness damping ~torque_func ~target_speed ~damping_factor
    ~effective_moment last_impulse"""
#: What all constraints begin with.
CONSTRAINT = packed("Constraint", _COMMON, *_CALLBACKS)
CONSTRAINTS = (
    _kind(pymunk.PinJoint, f"{_ANCHORED} distance {_ALONG_AXIS}", *_POINTS),
    _kind(pymunk.SlideJoint, f"{_ANCHORED} min max {_ALONG_AXIS}", *_POINTS, 11, 13),
    _kind(pymunk.PivotJoint, f"{_ANCHORED} {_AT_POINT}", *_POINTS),
    _kind(pymunk.GrooveJoint, f"{_COMMON} {_GROOVE} {_AT_POINT}", *_POINTS, (11, 13)),
    _kind(pymunk.DampedSpring, f"{_ANCHORED} {_SPRING}", *_POINTS, 11, 13, 17),
    _kind(pymunk.DampedRotarySpring, f"{_COMMON} {_ROTARY_SPRING}", 2, 3, 5),
    _kind(pymunk.RotaryLimitJoint, f"{_COMMON} min max {_ANGULAR}", 2, 3),
    _kind(pymunk.RatchetJoint, f"{_COMMON} angle phase ratchet {_ANGULAR}", 2, 3),
    _kind(pymunk.GearJoint, f"{_COMMON} phase ratio ~inverse_ratio {_ANGULAR}", 2, 3),
    _kind(pymunk.SimpleMotor, f"{_COMMON} rate ~effective_moment last_impulse", 2),
)
