"""The Python side of a space: the dictionaries that list its objects and keep them alive."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

import pymunk
from pymunk._chipmunk_cffi import ffi, lib

WILDCARD = 2**64 - 1


class Listing(NamedTuple):
    """What a space lists."""

    bodies: tuple[Any, ...] = ()
    shapes: tuple[Any, ...] = ()
    constraints: tuple[Any, ...] = ()
    static_body: Any = None
    #: Pairs of a key and its `CollisionHandler`.
    handlers: tuple[tuple[Any, Any], ...] = ()
    #: Bodies whose mass the next step checks.
    unchecked: tuple[Any, ...] = ()

    @classmethod
    def of(cls, space: Any) -> Listing:
        return cls(
            tuple(space._bodies),
            tuple(space._shapes),
            tuple(space._constraints),
            space._static_body,
            tuple(space._handlers.items()),
            tuple(space._bodies_to_check),
        )

    @property
    def members(self) -> tuple[Any, ...]:
        """The bodies in the engine's space."""
        return self.bodies if self.static_body is None else (*self.bodies, self.static_body)

    def apply(self, space: Any) -> None:
        """List these. The engine's space must hold them already, as dropping others frees them."""
        before = Listing.of(space)
        if before == self:
            return
        gone_bodies = _rehome(space, before.members, self.members)
        gone_shapes = _rehome(space, before.shapes, self.shapes)
        for shape in gone_shapes.union(*(body._shapes for body in gone_bodies)):
            _keep_body_alive(shape)

        _refill(space._bodies, self.bodies)
        _refill(space._shapes, self.shapes)
        _refill(space._constraints, self.constraints)
        vars(space)["_static_body"] = self.static_body
        space._bodies_to_check.clear()
        space._bodies_to_check.update(self.unchecked)
        space._handlers.clear()
        space._handlers.update(self.handlers)
        for key, handler in self.handlers:
            types = (WILDCARD if each is None else each for each in key)
            handler._handler = lib.cpSpaceAddCollisionHandler(space._space, *types)
            handler._space = space


def unlist(part: Any) -> None:
    """Follow the engine, which took `part` out of a space."""
    if isinstance(part, pymunk.Constraint):
        if lib.cpConstraintGetSpace(part._constraint) == ffi.NULL:
            for space in filter(None, (part.a.space, part.b.space)):
                space._constraints.pop(part, None)
        return
    if isinstance(part, pymunk.Body):
        for each in (*part._shapes, *part._constraints):
            unlist(each)
    space, vars(part)["_space"] = part.space, None
    if space is None:
        return
    for listed in (space._shapes, space._bodies):
        listed.pop(part, None)
    space._bodies_to_check.discard(part)
    if space._static_body is part:
        vars(space)["_static_body"] = None


class _StrongReference(weakref.ref):  # type: ignore[type-arg]
    __slots__ = ("target",)
    target: object


def _keep_body_alive(shape: Any) -> None:
    # Only the space held the body of an undone shape, and the engine would go on reading it.
    if (body := shape.body) is not None:
        reference = vars(shape)["_body"] = _StrongReference(body)
        reference.target = body


def _rehome(space: Any, before: Iterable[Any], after: Iterable[Any]) -> set[Any]:
    """Point the newcomers at the space and the others away from it. Returns the others."""
    gone = set(before)
    for part in after:
        if part in gone:
            gone.remove(part)
        else:
            vars(part)["_space"] = weakref.ref(space)
    for part in gone:
        if part.space is space:
            vars(part)["_space"] = None
    return gone


def _refill(listed: dict[Any, None], parts: Iterable[Any]) -> None:
    listed.clear()
    listed.update(dict.fromkeys(parts))
