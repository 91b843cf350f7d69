"""What the built-in adapters have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, cast

from simsnap.capture._native import Kind
from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.capture.protocols import Twins
from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.tree import Datum, Node


class WholeLoader(Loader, Protocol):
    """What the built-in adapters may ask besides. `tree/loader.py` explains each."""

    allowed_code: Any
    is_from_this_process: bool

    def after(self, node: Node, finish: Callable[[], object]) -> None: ...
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
    #: It is plain data, which the program may well keep in a log.
    is_data = False
    #: Native code refers to them, so a restore fills them whoever else holds them.
    pins_references = False
    #: The hooks of a subclass take its place.
    yields_to_hooks = False

    def is_pinned(self, obj: Any) -> bool:
        """Whether this one is never a record of the past, although its class `is_data`."""
        return False

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        """The data of its node."""
        return {}

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        return Node("", "", tuple(Datum.of(*item) for item in self.values(obj, state).items()))

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        """By way of its own node alone."""
        node, loader = self.describe(obj, state, cast(Writer, None)), _FromTwins(obj, twins)
        self.check(twin, node)
        twin = self.load(twin, type(obj), node, cast(Loader, loader))
        if type(self).attach is not Adapter.attach:
            twins.after(lambda: self.attach(twin, node, loader.references(node)))
        return twin


class _FromTwins:
    """As much of a `Loader` as concerns one object."""

    def __init__(self, obj: Any, twins: Twins) -> None:
        self._twins = twins
        self._items, self._is_keyed = twins.references_of(obj)

    def references(self, node: Node) -> Any:
        items = tuple(map(self._twins.__getitem__, self._items))
        return dict(zip(items[::2], items[1::2], strict=True)) if self._is_keyed else items

    def reference(self, node: Node, name: str) -> Any:
        return self._twins[self._items[2 * self._items[::2].index(name) + 1]]


class Selective(Standard):
    """For a class of which only some instances are state that simsnap captures."""

    #: What the other instances are, unless they have an adapter of their own.
    exempt_kind = Kind.ALONE
    exempt_adapter: Adapter | None = None
    #: If they are unknown, and so refused: why, as the predicate of a sentence.
    refusal = "may hold state that simsnap cannot reach"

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


class OnePerProcess(Adapter):
    """For state that exists once, such as a module's, so that a copy cannot have its own."""

    def blank(self, obj: Any) -> Any:
        raise UnsupportedError(
            "this is global, so a copy cannot have one of its own. Keep the state in an object "
            "instead, or exclude this path, and the copy shares it with the original"
        )

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        if twin is not obj:
            return NotImplemented
        # Its references are shared too, unless the run has replaced them since the save.
        if any(twins[each] is not each for each in twins.references_of(obj)[0]):
            return NotImplemented
        twins.after(lambda: self.restore(obj, state))
        return obj
