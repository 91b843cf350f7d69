"""Connects the native module to the loaded engine, and checks that it reads what Pymunk shows."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.gate import confirm
from simsnap.engines._kit.records import Record
from simsnap.engines.pymunk import _native, layout
from simsnap.engines.pymunk.fields import DEFAULT
from simsnap.engines.pymunk.saved_state import SpaceState
from simsnap.engines.pymunk.space_members import unlist
from simsnap.engines.pymunk.variant import CHIPMUNK, LISTED

import pymunk
from pymunk import _chipmunk
from pymunk._chipmunk_cffi import ffi

_STRUCTS = ("cpSpace", "cpBody", "cpShape", "cpConstraint", "cpCollisionHandler")
_SIZES = {"cpCollisionHandler": 56, "cpFloat": 8}
# Builds report these from Pymunk 6.5 on.
_NEWER_SIZES = {"struct cpArbiter": 176 if CHIPMUNK else 184, "struct cpContact": 96}


def confirm_layout() -> None:
    """Raise unless samples of every class read the same through Pymunk and through memory."""
    sizes = _SIZES | _NEWER_SIZES if hasattr(pymunk.Space, "_get_arbiters") else _SIZES
    for name, size in sizes.items():
        _expect(ffi.sizeof(name) == size, name)
    pointer_types = tuple(ffi.typeof(f"{name} *") for name in _STRUCTS)
    _native.open(_chipmunk.__file__, ffi.CData, pointer_types, unlist, CHIPMUNK, LISTED)
    _confirm_parts()
    _confirm_space()


def _confirm_parts() -> None:
    body = layout.BODY.make(pymunk.Body)
    body.center_of_gravity, body.position = (5, 7), (8, 9)
    body.velocity, body.force = (1, 4), (6, 0)
    body.angle, body.angular_velocity, body.torque = 11, 13, 17
    _compare_part(body, layout.BODY, _native.save_body)
    for kind in layout.SHAPES.values():
        shape = kind.make(kind.base)
        shape.friction, shape.elasticity, shape.collision_type = 19, 23, 29
        if hasattr(shape, "_hashid"):
            shape._hashid = 31
        _compare_part(shape, kind, _native.save_shape)
    for kind in layout.CONSTRAINTS:
        constraint = kind.make(kind.base)
        _native.define_constraint(constraint, (kind.layout.size - layout.CONSTRAINT.size) // 8)
        _compare_part(constraint, kind, _native.save_constraint)


def _confirm_space() -> None:
    """A ball rests on a floor, which gives each of the engine's containers an item."""
    space, ball = pymunk.Space(), pymunk.Body(2, 3)
    shapes = pymunk.Segment(space.static_body, (-9, -2), (9, -2), 1), pymunk.Circle(ball, 1.0625)
    shapes[0].friction, shapes[1].friction = 5, 7
    space.add(ball, *shapes)
    space.gravity, space.damping, space.idle_speed_threshold = (0, -3), 0.5, 7
    space.step(0.125)
    space.step(0.125)
    tables = SpaceState.of(space).tables()
    for name in layout.SPACE:
        _compare(space, tables[name])

    shown: list[float] = []
    ball.each_arbiter(lambda each: shown.extend((each.friction, each.total_impulse.length)))
    _expect([*tables["surfaces"][:, 1], *tables["contact_values"][:, 6]] == shown, "contacts")
    # The columns: two shapes, the contacts' count, buffer and slot, the state and the stamp.
    _expect(tables["arbiters"][:, [0, 1, 2, 5, 6]].tolist() == [[1, 0, 1, 1, 2]], "contacts")
    trees = [tables[name].tolist() for name in ("static_leaves", "dynamic_leaves", "dynamic_nodes")]
    is_one_pair = len(tables["dynamic_pairs"]) == 1
    _expect(trees == [[[0, 0]], [[1, 1]], [[0]]] and is_one_pair, "bounding-box trees")


def _compare_part(sample: Any, kind: layout.Kind, save: Any) -> None:
    (_, packed), _ = save(sample)
    _compare(sample, Record(kind.layout, packed))


def _compare(sample: Any, record: Record) -> None:
    for name, value in record.values(record.layout.described).items():
        expected = DEFAULT if isinstance(value, str) else getattr(sample, name, value)
        _expect(value == expected, f"{record.layout.classname}.{name}")


def _expect(holds: bool, what: str) -> None:
    confirm(holds, f"this build does not lay out {what} as expected")
