"""Subclasses of `b2Draw`. What one draws may be an observation, so its settings are state."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.engines.box2d.binding import construct
from simsnap.engines.box2d.callbacks import CLASSES, CallbackAdapter
from simsnap.engines.box2d.records import internal_part
from simsnap.model.tree import Component, Datum, Node

import Box2D
import numpy as np

_VECTORS = ("center", "offset", "screenSize")
#: What a `b2DrawExtended` has besides its flags.
_VIEW = (*_VECTORS, "zoom", "flipX", "flipY", "convertVertices")


def draws_nothing(cls: type) -> bool:
    """Whether it is a `b2Draw` to which the user has added nothing, not even an `__init__`."""
    added = (base for base in cls.__mro__ if base not in (Box2D.b2Draw, object))
    return not any(
        callable(member) or not name.startswith("__")
        for base in added
        for name, member in vars(base).items()
    )


class RendererAdapter(CallbackAdapter):
    """The state is the settings by name. The walk takes the Python attributes."""

    def __init__(self, cls: type) -> None:
        self._has_view = issubclass(cls, Box2D.b2DrawExtended)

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
        return Component("", "", internal=tuple(Datum.of(*each) for each in state.items()))

    def check(self, obj: Any, node: Node) -> None:
        self._decode(node)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        bases = (*CLASSES, Box2D.b2DrawExtended if self._has_view else Box2D.b2Draw)
        obj = construct(cls, *(base for base in bases if issubclass(cls, base)), reuse=obj)
        self.restore(obj, self._decode(node))
        return obj

    def _decode(self, node: Node) -> dict[str, Any]:
        node = internal_part(node)
        if node.get("flags") is None:
            return {}
        settings = {"flags": node.value("flags", int) % 2**32}
        for name in _VIEW if self._has_view else ():
            if name in _VECTORS:
                settings[name] = node.array(name, np.float32, (2,))
            else:
                settings[name] = node.value(name, float if name == "zoom" else bool)
        return settings
