"""Which adapter answers for which of Pymunk's classes."""

from __future__ import annotations

import importlib.util
from typing import Any, NoReturn

from simsnap.capture.adapter import Adapter
from simsnap.engines.pymunk import closures, drawing, handlers, kinds, layout, parts, space
from simsnap.engines.pymunk.closures import keep_closures
from simsnap.model.errors import UnsupportedError

import pymunk


class _ArbiterAdapter(Adapter):
    def save(self, obj: Any) -> NoReturn:
        raise UnsupportedError(
            "an Arbiter is valid only inside the callback that received it; keep the values that "
            "you need instead, or exclude this path"
        )


_HANDLER = handlers.PublicHandlerAdapter() if layout.CHIPMUNK else handlers.HandlerAdapter()
_ADAPTERS: dict[type, Adapter] = {
    pymunk.Space: space.SpaceAdapter(),
    layout.HANDLER_CLASS: keep_closures(_HANDLER, closures.HANDLER),
    pymunk.Body: keep_closures(parts.BodyAdapter(kinds.BODY), closures.BODY),
    pymunk.Circle: parts.CircleAdapter(kinds.CIRCLE),
    pymunk.Segment: parts.SegmentAdapter(kinds.SEGMENT),
    pymunk.Poly: parts.PolygonAdapter(kinds.POLYGON),
    **{
        kind.base: keep_closures(parts.ConstraintAdapter(kind), closures.CONSTRAINT)
        for kind in kinds.CONSTRAINTS
    },
    pymunk.Arbiter: _ArbiterAdapter(),
    pymunk.SpaceDebugDrawOptions: drawing.DrawOptionsAdapter(),
}
if importlib.util.find_spec("pymunk.batch"):  # From Pymunk 6.6 on.
    from simsnap.engines.pymunk.batch import BufferAdapter

    _ADAPTERS[pymunk.batch.Buffer] = BufferAdapter()


def find(cls: type) -> Adapter | None:
    """The adapter of the nearest base class that has one."""
    return next((_ADAPTERS[base] for base in cls.__mro__ if base in _ADAPTERS), None)
