"""The Python side of a space: the dictionaries that list its objects and keep them alive."""

from __future__ import annotations

import itertools
import operator
import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

from simsnap.engines.pymunk import _native
from simsnap.engines.pymunk.layout import WILDCARD
from simsnap.engines.pymunk.variant import CHIPMUNK, NOWHERE

import pymunk
from pymunk._chipmunk_cffi import ffi, lib


class Members(NamedTuple):
    """What a space lists."""

    bodies: tuple[Any, ...] = ()
    shapes: tuple[Any, ...] = ()
    constraints: tuple[Any, ...] = ()
    static_body: Any = None
    #: Pairs of a key and its `CollisionHandler`.
    handlers: tuple[tuple[Any, Any], ...] = ()
    #: Bodies whose mass the next step checks.
    unchecked: tuple[Any, ...] = ()
    #: In Pymunk 6: shapes that the space keeps alive, and so in `Body.shapes`, until the next step.
    removed: tuple[Any, ...] = ()

    @classmethod
    def of(cls, space: Any) -> Members:
        return cls(
            tuple(space._bodies),
            tuple(space._shapes.values() if CHIPMUNK else space._shapes),
            tuple(space._constraints),
            space._static_body,
            tuple(space._handlers.items()),
            () if CHIPMUNK else tuple(space._bodies_to_check),
            tuple(space._removed_shapes.values()) if CHIPMUNK else (),
        )

    @property
    def all_bodies(self) -> tuple[Any, ...]:
        """The bodies in the engine's space."""
        return self.bodies if self.static_body is None else (*self.bodies, self.static_body)

    def apply(self, space: Any, before: Members | None = None) -> None:
        """List these. The engine's space must hold them already, as dropping others frees them."""
        before = before or Members.of(space)
        if self._is_same(before):
            return
        gone_bodies = _rehome(space, before.all_bodies, self.all_bodies)
        gone_shapes = _rehome(space, before.shapes, self.shapes)
        if CHIPMUNK:
            _refill(space._shapes, {_shape_id(shape): shape for shape in self.shapes})
            _refill(space._removed_shapes, {_shape_id(shape): shape for shape in self.removed})
        else:
            for shape in itertools.chain(gone_shapes, *(body._shapes for body in gone_bodies)):
                _keep_body_alive(shape)
            _refill(space._shapes, dict.fromkeys(self.shapes))
            _refill(space._bodies_to_check, self.unchecked)
        _refill(space._bodies, dict.fromkeys(self.bodies))
        _refill(space._constraints, dict.fromkeys(self.constraints))
        vars(space)["_static_body"] = self.static_body

        # The engine has freed the handlers that are gone, and the user may still write to one.
        for _, handler in before.handlers:
            handler._handler = ffi.new("cpCollisionHandler *")
        _refill(space._handlers, self.handlers)
        for key, handler in self.handlers:
            handler._handler, handler._space = _engine_handler(space._space, key), space

    def _is_same(self, other: Members) -> bool:
        # By identity, since a user's subclass may call two bodies equal.
        ours, theirs = (
            (each.bodies, each.shapes, each.constraints, each.unchecked, each.removed)
            for each in (self, other)
        )
        is_alike = self.handlers == other.handlers and self.static_body is other.static_body
        return is_alike and all(
            a is b or (len(a) == len(b) and all(map(operator.is_, a, b)))
            for a, b in zip(ours, theirs, strict=True)
        )


def handler_key(type_a: int, type_b: int) -> Any:
    """The key under which a space lists its handler for these collision types."""
    if not CHIPMUNK:
        return tuple(None if each == WILDCARD else each for each in (type_a, type_b))
    low, high = sorted((type_a, type_b))
    if high != WILDCARD:
        return low, high
    return None if low == WILDCARD else low


def _engine_handler(space: Any, key: Any) -> Any:
    if key is None:
        return lib.cpSpaceAddDefaultCollisionHandler(space)
    types = key if isinstance(key, tuple) else (key, None)
    return lib.cpSpaceAddCollisionHandler(space, *(WILDCARD if t is None else t for t in types))


def unlist(part: Any) -> None:
    """Follow the engine, which took `part` out of a space."""
    if isinstance(part, pymunk.Constraint):
        if lib.cpConstraintGetSpace(part._constraint) == ffi.NULL:
            for body in (part.a, part.b):
                if (space := _space_of(body)) is not None:
                    space._constraints.pop(part, None)
        return
    if isinstance(part, pymunk.Body):
        for each in (*part._shapes, *part._constraints):
            unlist(each)
    space, vars(part)["_space"] = _space_of(part), NOWHERE
    if space is None:
        return
    if isinstance(part, pymunk.Shape):
        space._shapes.pop(_shape_id(part) if CHIPMUNK else part, None)
        return
    space._bodies.pop(part, None)
    if not CHIPMUNK:
        space._bodies_to_check.discard(part)
    if space._static_body is part:
        vars(space)["_static_body"] = None


def _space_of(part: Any) -> Any:
    # Pymunk 6's own property raises once the space is gone.
    return _native.target(part._space)


def _shape_id(shape: Any) -> int:
    return int(ffi.cast("int", lib.cpShapeGetUserData(shape._shape)))


class _StrongReference(weakref.ref):  # type: ignore[type-arg]
    __slots__ = ("target",)
    target: object


def _keep_body_alive(shape: Any) -> None:
    # Only the space held the body of an undone shape, and the engine would go on reading it.
    if (body := shape.body) is not None:
        reference = vars(shape)["_body"] = _StrongReference(body)
        reference.target = body


def _rehome(space: Any, before: Iterable[Any], after: Iterable[Any]) -> list[Any]:
    """Point the newcomers at the space and the others away from it. Returns the others."""
    gone = {id(part): part for part in before}
    for part in after:
        gone.pop(id(part), None)
        if _space_of(part) is not space:
            vars(part)["_space"] = (weakref.proxy if CHIPMUNK else weakref.ref)(space)
    for part in gone.values():
        if _space_of(part) is space:
            vars(part)["_space"] = NOWHERE
    return list(gone.values())


def _refill(listed: Any, items: Any) -> None:
    listed.clear()
    listed.update(items)
