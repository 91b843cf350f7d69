"""What the standard adapters have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from simsnap.capture._native import Kind
from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.model.errors import FormatError
from simsnap.model.tree import Datum, Node

if TYPE_CHECKING:
    from simsnap.capture.tree.loader import TreeLoader


class Standard(Adapter):
    """An adapter for objects that a restore can make anew."""

    fixed = False
    #: As with a lock, other threads count on it: a restore never takes one out of its place.
    stays = False
    #: Its references are values that come and go, so a restore may replace rather than fill them.
    holds_values = False

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        """The data of its node."""
        return {}

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        return Node("", "", tuple(Datum.of(*item) for item in self.values(obj, state).items()))


class Selective(Standard):
    """For a class of which only some instances are state that simsnap captures."""

    #: What the other instances are, unless they have an adapter of their own.
    exempt_kind = Kind.ALONE
    exempt_adapter: Adapter | None = None

    def is_exempt(self, obj: Any) -> bool:
        """Whether `obj` is one of the others. Asked wherever the walk meets it."""
        raise NotImplementedError


def as_tuple(value: Any) -> tuple[Any, ...]:
    """A part of a tree that is about to be iterated over. A `map` there would run its function."""
    if type(value) is not tuple:
        raise FormatError(f"a {type(value).__name__} stands where a tuple must")
    return value


def restoring(loader: Loader) -> TreeLoader:
    """The whole loader, of which engines see only a part."""
    return cast("TreeLoader", loader)
