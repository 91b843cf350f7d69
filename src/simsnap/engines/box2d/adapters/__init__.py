"""Which adapter answers for which of the binding's classes."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, NotState, References
from simsnap.engines.box2d import binding
from simsnap.engines.box2d.adapters.callbacks import CallbackAdapter, RendererAdapter, draws_nothing
from simsnap.engines.box2d.adapters.definitions import DefinitionAdapter
from simsnap.engines.box2d.adapters.handles import HandleAdapter, ProxyAdapter
from simsnap.engines.box2d.adapters.values import PlainAdapter, ShapeAdapter
from simsnap.engines.box2d.adapters.world import WorldAdapter
from simsnap.engines.box2d.hooks import watch_binding
from simsnap.engines.box2d.layout.values import DEFINITIONS, PLAIN
from simsnap.model.errors import UnsupportedError

import Box2D

# Python's import lock makes this run once, whichever thread comes first.
watch_binding()

_PLAIN = {layout.classname: layout for layout in PLAIN}
_DEFINITIONS = {layout.classname: layout for layout in DEFINITIONS}
_PARTS = (Box2D.b2Body, Box2D.b2Fixture, Box2D.b2Joint, Box2D.b2Contact)
_MEMBERS = (Box2D.b2Manifold, Box2D.b2ContactEdge, Box2D.b2JointEdge, Box2D.b2ContactManager)


class _MemberAdapter(HandleAdapter):
    """For a class that is captured only as a member of a world's part."""

    def save(self, obj: Any) -> tuple[Any, References]:
        if self.owner(obj) is None and type(obj) is self.stock:
            raise _unsupported(self.stock)
        return None, None


class _Refusal(ProxyAdapter):
    def save(self, obj: Any) -> tuple[Any, References]:
        raise _unsupported(type(obj))


def _unsupported(cls: type) -> UnsupportedError:
    return UnsupportedError(
        f"a {cls.__name__} cannot be captured on its own; keep the numbers that you need from "
        "it instead, or leave it out with exclude"
    )


def adapter_for_class(cls: type) -> Adapter | None:
    stock = binding.stock_class(cls)
    if stock is None:
        return None
    if issubclass(cls, Box2D.b2World):
        return WorldAdapter()
    if issubclass(cls, Box2D.b2Draw):
        return NotState() if draws_nothing(cls) else RendererAdapter(cls)
    if issubclass(cls, binding.CALLBACK_CLASSES):
        return CallbackAdapter(cls)
    if issubclass(stock, _PARTS):
        return HandleAdapter(stock)
    if issubclass(stock, _MEMBERS):
        return _MemberAdapter(stock)
    if issubclass(stock, Box2D.b2Shape):
        return ShapeAdapter(stock)
    if stock.__name__ in _PLAIN:
        return PlainAdapter(stock, _PLAIN[stock.__name__])
    if stock.__name__ in _DEFINITIONS:
        return DefinitionAdapter(stock, _DEFINITIONS[stock.__name__])
    return _Refusal()
