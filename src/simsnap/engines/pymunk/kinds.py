"""Pymunk's classes of bodies, shapes and constraints, and how to make one of each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from simsnap.engines.pymunk import fields
from simsnap.engines.pymunk.records import Record

import pymunk


@dataclass(frozen=True)
class Kind:
    """One of Pymunk's classes. The `arguments` differ, so that a sample shows a wrong layout."""

    base: type[Any]
    record: Record
    arguments: tuple[Any, ...]

    def make(self, cls: type[Any]) -> Any:
        """An object of `cls` to be overwritten. A subclass's own `__init__` is not run."""
        bodies: tuple[Any, ...] = ()
        if issubclass(cls, pymunk.Shape):
            bodies = (None,)
        elif issubclass(cls, pymunk.Constraint):
            bodies = (pymunk.Body(), pymunk.Body())
        made = object.__new__(cls)
        self.base.__init__(made, *bodies, *self.arguments)
        return made


_POINTS = ((2, 3), (5, 7))

BODY = Kind(pymunk.Body, fields.BODY, (2, 3))
CIRCLE = Kind(pymunk.Circle, fields.CIRCLE, (2, (3, 5)))
SEGMENT = Kind(pymunk.Segment, fields.SEGMENT, (*_POINTS, 11))
POLYGON = Kind(pymunk.Poly, fields.POLYGON, ((*_POINTS, (11, 2)), None, 13))
CONSTRAINTS = (
    Kind(pymunk.PinJoint, fields.PIN_JOINT, _POINTS),
    Kind(pymunk.SlideJoint, fields.SLIDE_JOINT, (*_POINTS, 11, 13)),
    Kind(pymunk.PivotJoint, fields.PIVOT_JOINT, _POINTS),
    Kind(pymunk.GrooveJoint, fields.GROOVE_JOINT, (*_POINTS, (11, 13))),
    Kind(pymunk.DampedSpring, fields.DAMPED_SPRING, (*_POINTS, 11, 13, 17)),
    Kind(pymunk.DampedRotarySpring, fields.DAMPED_ROTARY_SPRING, (2, 3, 5)),
    Kind(pymunk.RotaryLimitJoint, fields.ROTARY_LIMIT_JOINT, (2, 3)),
    Kind(pymunk.RatchetJoint, fields.RATCHET_JOINT, (2, 3)),
    Kind(pymunk.GearJoint, fields.GEAR_JOINT, (2, 3)),
    Kind(pymunk.SimpleMotor, fields.SIMPLE_MOTOR, (2,)),
)
