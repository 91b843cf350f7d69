"""Listeners, filters and query callbacks. Their state is all in their Python attributes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Loader
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.binding import ProxyAdapter, construct
from simsnap.engines.box2d.records import Record, damaged
from simsnap.model.tree import Node

import Box2D

CLASSES = (
    Box2D.b2ContactListener,
    Box2D.b2ContactFilter,
    Box2D.b2DestructionListener,
    Box2D.b2QueryCallback,
    Box2D.b2RayCastCallback,
)

#: A world's properties, each with its class and the engine's default object.
CALLBACKS = {
    "contactListener": (Box2D.b2ContactListener, "b2_defaultListener"),
    "contactFilter": (Box2D.b2ContactFilter, "b2_defaultFilter"),
    "destructionListener": (Box2D.b2DestructionListener, None),
}


class CallbackAdapter(ProxyAdapter):
    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return construct(cls, *(base for base in CLASSES if issubclass(cls, base)), reuse=obj)


def _default(name: str) -> int:
    symbol = CALLBACKS[name][1]
    return _native.symbol(symbol) if symbol else 0


def describe_callbacks(header: Record) -> dict[str, bool]:
    """Whether each is None, which is not the default: without a filter, all fixtures collide."""
    return {f"{name}IsNone": not header[name] for name in CALLBACKS}


def parse_callbacks(node: Node, header: Record) -> None:
    """The user's own come later, from `attach_callbacks`."""
    for name in CALLBACKS:
        header[name] = 0 if node.value(f"{name}IsNone", bool) else _default(name)


def detach_callbacks(world: Any) -> None:
    for name in CALLBACKS:
        setattr(world, name, None)


def attach_callbacks(world: Any, references: Mapping[str, Any]) -> None:
    for name, (cls, _) in CALLBACKS.items():
        if name in references:
            if not isinstance(references[name], cls):
                raise damaged(f"the {name} is not a {cls.__name__}")
            setattr(world, name, references[name])
