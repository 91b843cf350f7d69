"""Connects the native module to the loaded engine, and checks that it reads what Pymunk shows."""

from __future__ import annotations

import functools
from typing import Any

from simsnap.engines.pymunk import _native, fields, kinds
from simsnap.engines.pymunk.listing import unlist
from simsnap.model.errors import UnsupportedError

import pymunk
from pymunk import _chipmunk
from pymunk._chipmunk_cffi import ffi

_STRUCTS = ("cpSpace", "cpBody", "cpShape", "cpConstraint", "cpCollisionHandler")
# The structures whose size the build itself reports.
_SIZES = {"struct cpArbiter": 184, "struct cpContact": 96, "cpCollisionHandler": 56, "cpFloat": 8}


@functools.cache
def _connect() -> None:
    pointer_types = tuple(ffi.typeof(f"{name} *") for name in _STRUCTS)
    _native.open(_chipmunk.__file__, ffi.CData, pointer_types, unlist)
    for kind in kinds.CONSTRAINTS:
        own_words = (kind.record.size - fields.CONSTRAINT.size) // 8
        _native.define_constraint(kind.make(kind.base), own_words)


@functools.cache
def confirm_layout() -> None:
    """Raise unless samples of every class read the same through Pymunk and through memory."""
    for name, size in _SIZES.items():
        if ffi.sizeof(name) != size:
            raise _unconfirmed(name)
    _connect()

    body = kinds.BODY.make(pymunk.Body)
    body.center_of_gravity, body.position, body.velocity, body.force = (
        (5, 7),
        (8, 9),
        (1, 4),
        (6, 0),
    )
    body.angle, body.angular_velocity, body.torque = 11, 13, 17
    _compare_part(body, kinds.BODY, _native.save_body)
    for kind in (kinds.CIRCLE, kinds.SEGMENT, kinds.POLYGON):
        shape = kind.make(kind.base)
        shape.friction, shape.elasticity, shape.collision_type, shape._hashid = 19, 23, 29, 31
        _compare_part(shape, kind, _native.save_shape)
    for kind in kinds.CONSTRAINTS:
        _compare_part(kind.make(kind.base), kind, _native.save_constraint)

    space = pymunk.Space()
    space.gravity, space.damping, space.idle_speed_threshold = (2, 3), 5, 7
    space.step(11)
    tables = _native.save_space(space, (), (), (), ())[1].tables()
    _compare(space, fields.SETTINGS.decode(tables["settings"]))
    _compare(space, fields.COUNTERS.decode(tables["counters"]))


def _compare_part(sample: Any, kind: kinds.Kind, save: Any) -> None:
    ((_, packed, _),) = save(sample)[0].contents()
    _compare(sample, kind.record.decode(packed))


def _compare(sample: Any, values: dict[str, Any]) -> None:
    for name, value in values.items():
        expected = "default" if isinstance(value, str) else getattr(sample, name, value)
        if value != expected:
            raise _unconfirmed(f"{type(sample).__name__}.{name}")


def _unconfirmed(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"this build of Pymunk does not lay out {what} as expected; install its wheel from PyPI"
    )
