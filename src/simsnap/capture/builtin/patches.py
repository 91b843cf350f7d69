"""Matplotlib's shapes. Outside a figure they are geometry, such as obstacles to test points in."""

from __future__ import annotations

from typing import Any

from simsnap.capture import class_layout
from simsnap.capture.adapter import Loader
from simsnap.capture.builtin.base import Selective
from simsnap.model.tree import Node

PATCH = "matplotlib.patches:Patch"


class Patch(Selective):
    def is_exempt(self, obj: Any) -> bool:
        # One that a restore has just made has no attributes yet.
        return bool(vars(obj)) and (obj.axes is not None or obj.figure is not None)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return class_layout.allocate(cls) if obj is None else obj
