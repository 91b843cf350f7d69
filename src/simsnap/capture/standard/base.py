"""What the standard adapters have in common."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Writer
from simsnap.model.tree import Datum, Node


class Standard(Adapter):
    """An adapter for objects that a restore can make anew."""

    fixed = False

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        """The data of its node."""
        return {}

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        return Node("", "", tuple(Datum.of(*item) for item in self.values(obj, state).items()))
