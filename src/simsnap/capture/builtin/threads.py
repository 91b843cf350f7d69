"""What the `threading` module has that holds a value."""

from __future__ import annotations

import threading
from typing import Any

from simsnap.capture import class_layout
from simsnap.capture.adapter import Loader, References
from simsnap.capture.builtin.base import Standard
from simsnap.model.tree import Node


class Event(Standard):
    hidden = None
    stays = True

    def save(self, obj: Any) -> tuple[Any, References]:
        return obj.is_set(), None

    def restore(self, obj: Any, state: Any) -> None:
        if state != obj.is_set():
            obj.set() if state else obj.clear()

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"is set": state}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if obj is None:
            obj = class_layout.allocate(cls)
            threading.Event.__init__(obj)
        self.restore(obj, node.value("is set", bool))
        return obj


class Local(Standard):
    """The attributes that it has for the thread that saves go to the thread that restores."""

    hidden = None

    def save(self, obj: Any) -> tuple[Any, References]:
        attributes = dict(obj.__dict__)
        return attributes, attributes

    def restore(self, obj: Any, state: Any) -> None:
        obj.__dict__.clear()
        obj.__dict__.update(state)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return class_layout.allocate(cls) if obj is None else obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        self.restore(obj, references)
