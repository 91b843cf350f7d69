"""Weak references. A snapshot holds their targets, so that a restore finds them alive."""

from __future__ import annotations

import weakref
from typing import Any

from simsnap.capture import _native
from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.builtin.base import Standard
from simsnap.model.tree import Node


class _Gone:
    """The target of a reference that is to be dead."""


class Reference(Standard):
    def save(self, obj: Any) -> tuple[Any, References]:
        return None, {"target": _native.referent(obj), "callback": obj.__callback__}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        target, callback = loader.reference(node, "target"), loader.reference(node, "callback")
        if obj is not None and _native.referent(obj) is target and obj.__callback__ is callback:
            return obj
        if target is None:
            target, callback = _Gone(), None
        return weakref.ref.__new__(cls, target, callback)


class Proxy(Standard):
    hidden = None

    def save(self, obj: Any) -> tuple[Any, References]:
        return None, {"target": _native.referent(obj)}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        target = loader.reference(node, "target")
        if obj is not None and _native.referent(obj) is target:
            return obj
        return weakref.proxy(_Gone() if target is None else target)


ADAPTERS: dict[str, Adapter] = {
    "weakref:ReferenceType": Reference(),
    "weakref:ProxyType": Proxy(),
    "weakref:CallableProxyType": Proxy(),
}
