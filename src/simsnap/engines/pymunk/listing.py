"""The Python side of a space: the dictionaries that list its objects and keep them alive."""

from __future__ import annotations

import itertools
import operator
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
        if self._is_same(before):
            return
        gone_bodies = _rehome(space, before.members, self.members)
        gone_shapes = _rehome(space, before.shapes, self.shapes)
        for shape in itertools.chain(gone_shapes, *(body._shapes for body in gone_bodies)):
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

    def _is_same(self, other: Listing) -> bool:
        # By identity, since a user's subclass may call two bodies equal.
        groups = zip(self._groups(), other._groups(), strict=True)
        return self.handlers == other.handlers and all(
            len(ours) == len(theirs) and all(map(operator.is_, ours, theirs))
            for ours, theirs in groups
        )

    def _groups(self) -> tuple[tuple[Any, ...], ...]:
        return self.bodies, self.shapes, self.constraints, (self.static_body,), self.unchecked


def unlist(part: Any) -> None:
    """Follow the engine, which took `part` out of a space."""
    if isinstance(part, pymunk.Constraint):
        if lib.cpConstraintGetSpace(part._constraint) == ffi.NULL:
            for body in (part.a, part.b):
                if body.space is not None:
                    body.space._constraints.pop(part, None)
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


def _rehome(space: Any, before: Iterable[Any], after: Iterable[Any]) -> list[Any]:
    """Point the newcomers at the space and the others away from it. Returns the others."""
    gone = {id(part): part for part in before}
    for part in after:
        if gone.pop(id(part), None) is None:
            vars(part)["_space"] = weakref.ref(space)
    for part in gone.values():
        if part.space is space:
            vars(part)["_space"] = None
    return list(gone.values())


def _refill(listed: dict[Any, None], parts: Iterable[Any]) -> None:
    listed.clear()
    listed.update(dict.fromkeys(parts))
