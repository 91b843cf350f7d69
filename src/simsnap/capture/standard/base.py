"""What the standard adapters have in common."""

from __future__ import annotations

from typing import Any

from simsnap.capture._native import Kind
from simsnap.capture.adapter import Adapter, Writer
from simsnap.model.tree import Datum, Node


class Standard(Adapter):
    """An adapter for objects that a restore can make anew."""

    fixed = False
    #: As with a lock, other threads count on it: a restore never takes one out of its place.
    stays = False

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        """The data of its node."""
        return {}

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        return Node("", "", tuple(Datum.of(*item) for item in self.values(obj, state).items()))


class Selective(Standard):
    """For a class of which only some instances are state that simsnap captures."""

    #: What the other instances are.
    exempt_kind = Kind.ALONE

    def is_exempt(self, obj: Any) -> bool:
        """Whether `obj` is one of the others. Asked wherever the walk meets it."""
        raise NotImplementedError
