"""Listeners, filters, query callbacks and renderers: the classes that users derive from."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import data_of
from simsnap.engines.box2d.adapters.handles import ProxyAdapter
from simsnap.engines.box2d.binding import CALLBACK_CLASSES, construct
from simsnap.model.tree import Component, Node

import Box2D
import numpy as np

_VECTORS = ("center", "offset", "screenSize")
#: What a `b2DrawExtended` has besides its flags.
_VIEW = (*_VECTORS, "zoom", "flipX", "flipY", "convertVertices")


class CallbackAdapter(ProxyAdapter):
    """Its state is all in its Python attributes."""

    def __init__(self, cls: type, *bases: type) -> None:
        self._bases = [base for base in (*CALLBACK_CLASSES, *bases) if issubclass(cls, base)]

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return construct(cls, *self._bases, reuse=obj)

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        twin = construct(type(obj), *self._bases, reuse=twin)
        self.restore(twin, state)
        return twin


def draws_nothing(cls: type) -> bool:
    """Whether it is a `b2Draw` to which the user has added nothing, not even an `__init__`."""
    added = (base for base in cls.__mro__ if base not in (Box2D.b2Draw, object))
    return not any(
        callable(member) or not name.startswith("__")
        for base in added
        for name, member in vars(base).items()
    )


class RendererAdapter(CallbackAdapter):
    """What a `b2Draw` draws may be an observation, so its settings are state."""

    def __init__(self, cls: type) -> None:
        self._has_view = issubclass(cls, Box2D.b2DrawExtended)
        super().__init__(cls, Box2D.b2DrawExtended if self._has_view else Box2D.b2Draw)

    def save(self, obj: Any) -> tuple[dict[str, Any], References]:
        if "this" not in vars(obj):  # Its own `__init__` does not call Box2D's.
            return {}, None
        settings = {"flags": obj._b2Draw__GetFlags()}
        for name in _VIEW if self._has_view else ():
            value = getattr(Box2D.b2DrawExtended, name).fget(obj)
            settings[name] = np.array(tuple(value), np.float32) if name in _VECTORS else value
        return settings, None

    def restore(self, obj: Any, state: dict[str, Any]) -> None:
        for name, value in state.items():
            if name == "flags":
                obj._b2Draw__SetFlags(value)
            else:
                value = Box2D.b2Vec2(*value.tolist()) if name in _VECTORS else value
                getattr(Box2D.b2DrawExtended, name).fset(obj, value)

    def describe(self, obj: Any, state: dict[str, Any], writer: Writer) -> Node:
        return Component("", "", internal=data_of(state))

    def check(self, obj: Any, node: Node) -> None:
        self._decode(node)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = super().load(obj, cls, node, loader)
        self.restore(obj, self._decode(node))
        return obj

    def _decode(self, node: Node) -> dict[str, Any]:
        node = Node(node.name, node.classname, node.internal)  # Without the user's attributes.
        if node.get("flags") is None:
            return {}
        settings = {"flags": node.value("flags", int) % 2**32}
        for name in _VIEW if self._has_view else ():
            if name in _VECTORS:
                settings[name] = node.array(name, np.float32, (2,))
            else:
                settings[name] = node.value(name, float if name == "zoom" else bool)
        return settings
