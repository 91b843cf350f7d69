"""The Python binding's classes."""

from __future__ import annotations

from typing import Any

import Box2D

#: An attribute of the classes that proxies have while what they point to does not exist.
RETIRED_MARK = "_simsnap_retired"

#: The classes that wrap a C++ class.
STOCK_CLASSES = frozenset(
    cls for cls in vars(Box2D.Box2D).values() if isinstance(cls, type) and "thisown" in vars(cls)
)

CALLBACK_CLASSES = (
    Box2D.b2ContactListener,
    Box2D.b2ContactFilter,
    Box2D.b2DestructionListener,
    Box2D.b2QueryCallback,
    Box2D.b2RayCastCallback,
)


def stock_class(cls: type) -> type | None:
    """The nearest of the binding's own classes among `cls` and its bases."""
    return next((base for base in cls.__mro__ if base in STOCK_CLASSES), None)


def construct(cls: type, *bases: Any, reuse: Any = None) -> Any:
    """`reuse`, or else a blank `cls`, made without running the `__init__` of a user's subclass."""
    if reuse is not None:
        return reuse
    made: Any = object.__new__(cls.__mro__[1] if RETIRED_MARK in vars(cls) else cls)
    for base in bases:
        base.__init__(made)
    return made
