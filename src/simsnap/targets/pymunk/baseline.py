"""Pymunk's own recipe: pickle."""

from __future__ import annotations

import pickle
import weakref
from typing import Any

from simsnap.targets import Recipe

import pymunk


def recipe_for(sim: object) -> Recipe | None:
    """The recipe for a `pymunk.Space`."""
    return Recipe("pickle", pickle.dumps, _unpickle) if isinstance(sim, pymunk.Space) else None


def _unpickle(space: Any, pickled: bytes) -> None:
    # Unpickling makes a second space, whose contents the first takes over.
    copy = pickle.loads(pickled)
    space.__dict__, copy.__dict__ = copy.__dict__, space.__dict__
    is_pymunk_6 = isinstance(space.static_body._space, weakref.ProxyTypes)
    refer = weakref.proxy if is_pymunk_6 else weakref.ref
    for owner in (space, copy):
        for part in (*owner.bodies, *owner.shapes, owner.static_body):
            part._space = refer(owner)
        for handler in owner._handlers.values():
            handler._space = owner
