"""What the built-in adapters have in common."""

from __future__ import annotations

from typing import Any, Protocol, cast

from simsnap.capture._native import Kind
from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.model.errors import FormatError
from simsnap.model.tree import Datum, Node


class WholeLoader(Loader, Protocol):
    """What the built-in adapters may ask besides. `tree/loader.py` explains each."""

    allowed_code: Any
    is_from_this_process: bool

    def fill_below(self, node: Node) -> None: ...
    def memory_of_objects(self, owner: str, span: int) -> Any: ...
    def is_view_of_objects(self, array: Any) -> bool: ...
    def class_at(self, node: Node, name: str, live: Any) -> Any: ...


class Standard(Adapter):
    """An adapter for objects that a restore can make anew."""

    fixed = False
    #: As with a lock, other threads count on it: a restore never takes one out of its place.
    stays = False
    #: Its references are values that come and go, so a restore may replace rather than fill them.
    holds_values = False
    #: The hooks of a subclass take its place.
    yields_to_hooks = False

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


def checked_tuple(value: Any) -> tuple[Any, ...]:
    """A part of a tree that is about to be iterated over. A `map` there would run its function."""
    if type(value) is not tuple:
        raise FormatError(f"a {type(value).__name__} stands where a tuple must")
    return value


def restoring(loader: Loader) -> WholeLoader:
    """The whole loader, of which engines see only a part."""
    return cast(WholeLoader, loader)
