"""Which adapter answers for which of Pymunk's classes."""

from __future__ import annotations

from typing import Any, NoReturn

from simsnap.capture.adapter import Adapter, NotState
from simsnap.engines.pymunk import kinds, parts, space
from simsnap.engines.pymunk.confirm import confirm_layout
from simsnap.model.errors import UnsupportedError

import pymunk
import pymunk.batch
from pymunk._collision_handler import CollisionHandler


class _ArbiterAdapter(Adapter):
    def save(self, obj: Any) -> NoReturn:
        raise UnsupportedError(
            "an Arbiter is valid only inside the callback that received it; keep the values that "
            "you need instead, or exclude this path"
        )


_ADAPTERS: dict[type, Adapter] = {
    pymunk.Space: space.SpaceAdapter(),
    CollisionHandler: space.HandlerAdapter(),
    pymunk.Body: parts.BodyAdapter(kinds.BODY),
    pymunk.Circle: parts.CircleAdapter(kinds.CIRCLE),
    pymunk.Segment: parts.SegmentAdapter(kinds.SEGMENT),
    pymunk.Poly: parts.PolygonAdapter(kinds.POLYGON),
    **{kind.base: parts.ConstraintAdapter(kind) for kind in kinds.CONSTRAINTS},
    pymunk.Arbiter: _ArbiterAdapter(),
    pymunk.SpaceDebugDrawOptions: NotState(),
    pymunk.batch.Buffer: NotState(),
}


def find(cls: type) -> Adapter | None:
    """The adapter of the nearest base class that has one."""
    confirm_layout()
    return next((_ADAPTERS[base] for base in cls.__mro__ if base in _ADAPTERS), None)
