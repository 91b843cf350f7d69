"""Connects the native module to the loaded engine, and checks that it reads what Pymunk shows."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.gate import Unconfirmed
from simsnap.engines.pymunk import _native, fields, kinds, layout
from simsnap.engines.pymunk.listing import Listing, unlist
from simsnap.engines.pymunk.records import DEFAULT
from simsnap.engines.pymunk.saved import tables_of

import pymunk
from pymunk import _chipmunk
from pymunk._chipmunk_cffi import ffi

_STRUCTS = ("cpSpace", "cpBody", "cpShape", "cpConstraint", "cpCollisionHandler")
_SIZES = {"cpCollisionHandler": 56, "cpFloat": 8}
# Builds report these from Pymunk 6.5 on.
_NEWER_SIZES = {"struct cpArbiter": 176 if layout.CHIPMUNK else 184, "struct cpContact": 96}


def confirm_layout() -> None:
    """Raise unless samples of every class read the same through Pymunk and through memory."""
    sizes = _SIZES | _NEWER_SIZES if hasattr(pymunk.Space, "_get_arbiters") else _SIZES
    for name, size in sizes.items():
        if ffi.sizeof(name) != size:
            raise _unconfirmed(name)
    _connect()
    _confirm_parts()
    _confirm_space()


def _connect() -> None:
    pointer_types = tuple(ffi.typeof(f"{name} *") for name in _STRUCTS)
    _native.open(
        _chipmunk.__file__, ffi.CData, pointer_types, unlist, layout.CHIPMUNK, layout.LISTED
    )
    for kind in kinds.CONSTRAINTS:
        own_words = (kind.record.size - fields.CONSTRAINT.size) // 8
        _native.define_constraint(kind.make(kind.base), own_words)


def _confirm_parts() -> None:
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
        shape.friction, shape.elasticity, shape.collision_type = 19, 23, 29
        if hasattr(shape, "_hashid"):
            shape._hashid = 31
        _compare_part(shape, kind, _native.save_shape)
    for kind in kinds.CONSTRAINTS:
        _compare_part(kind.make(kind.base), kind, _native.save_constraint)


def _confirm_space() -> None:
    """A ball rests on a floor, which gives each of the engine's containers an item."""
    space, ball = pymunk.Space(), pymunk.Body(2, 3)
    shapes = pymunk.Segment(space.static_body, (-9, -2), (9, -2), 1), pymunk.Circle(ball, 1.0625)
    shapes[0].friction, shapes[1].friction = 5, 7
    space.add(ball, *shapes)
    space.gravity, space.damping, space.idle_speed_threshold = (0, -3), 0.5, 7
    space.step(0.125)
    space.step(0.125)
    tables = tables_of(_native.save_space(space, *Listing.of(space)[:3], ())[1])
    _compare(space, fields.SETTINGS.decode(tables["settings"].tobytes()))
    _compare(space, fields.COUNTERS.decode(tables["counters"].tobytes()))

    shown: list[float] = []
    ball.each_arbiter(
        lambda arbiter: shown.extend((arbiter.friction, arbiter.total_impulse.length))
    )
    found = [*tables["surfaces"][:, 1], *tables["contact_values"][:, 6]]
    # The columns: two shapes, the contacts' count, buffer and slot, the state and the stamp.
    if found != shown or tables["arbiters"][:, [0, 1, 2, 5, 6]].tolist() != [[1, 0, 1, 1, 2]]:
        raise _unconfirmed("contacts")
    trees = [tables[name].tolist() for name in ("static_leaves", "dynamic_leaves", "dynamic_nodes")]
    if trees != [[[0, 0]], [[1, 1]], [[0]]] or len(tables["dynamic_pairs"]) != 1:
        raise _unconfirmed("bounding-box trees")


def _compare_part(sample: Any, kind: kinds.Kind, save: Any) -> None:
    ((_, packed, _),) = save(sample)[0].contents()
    _compare(sample, kind.record.decode(packed))


def _compare(sample: Any, values: dict[str, Any]) -> None:
    for name, value in values.items():
        expected = DEFAULT if isinstance(value, str) else getattr(sample, name, value)
        if value != expected:
            raise _unconfirmed(f"{type(sample).__name__}.{name}")


def _unconfirmed(what: str) -> Unconfirmed:
    return Unconfirmed(f"this build does not lay out {what} as expected")
