"""Iterators over other iterators, and endless ones: enumerate, zip, map and itertools'."""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Callable, Mapping
from numbers import Number
from typing import Any

from simsnap.capture import _native
from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.builtin.base import Standard
from simsnap.capture.builtin.iterators import LARGEST_POSITION
from simsnap.capture.builtin.native_fields import INT, LONG, OBJECT, SIZE, advanced, layout
from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.tree import Node

# What CPython's code takes for granted about a field, and so what a file must give it. With "?",
# the field may be null.
_ITERATOR, _ITERATORS, _ANY, _NUMBER = "iterator", "tuple of iterators", "anything", "number"
_KINDS = {"count": SIZE, "limit": SIZE, "flag": INT, "long flag": LONG}
_MARK = object()


def _is_iterator(value: Any) -> bool:
    return any("__next__" in vars(base) for base in type(value).__mro__)


_TESTS: dict[str, Callable[[Any], bool]] = {
    _ITERATOR: _is_iterator,
    _ITERATORS: lambda value: type(value) is tuple and all(map(_is_iterator, value)),
    _ANY: lambda value: True,
    _NUMBER: lambda value: isinstance(value, Number),
    "count": lambda value: -LARGEST_POSITION < value < LARGEST_POSITION,
    "limit": lambda value: -1 <= value <= sys.maxsize,
    "flag": lambda value: value in (0, 1),
    "long flag": lambda value: value in (0, 1),
}


class Tool(Standard):
    """An iterator whose fields are its whole state."""

    def __init__(self, example: Callable[[], tuple[Any, dict[str, Any]]], **fields: Any) -> None:
        """`fields` says what each must be, in C's order. None marks one that is no state."""
        self._example = example
        self._needs: dict[str, str] = {name: need for name, need in fields.items() if need}
        kinds = {name: need and _KINDS.get(need, OBJECT) for name, need in fields.items()}
        self._layout = layout(example, **kinds)
        self._numbers = [name for name, need in self._needs.items() if need in _KINDS]

    def save(self, obj: Any) -> tuple[Any, References]:
        fields = self._layout.read(obj)
        return fields, {name: each for name, each in fields.items() if name not in self._numbers}

    def restore(self, obj: Any, state: Any) -> None:
        self._layout.write(obj, state)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {name: state[name] for name in self._numbers}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # Asked for now, so that an iterator over itself is refused.
        fields = self._checked(node, loader.references(node) or {})
        if obj is None or not self._may_take(obj, fields):
            obj = self._blank(fields)
        if type(obj) is not cls:
            raise UnsupportedError("a subclass of this iterator must be built before restoring")
        self.restore(obj, fields)
        return obj

    def _checked(self, node: Node, references: Mapping[str, Any]) -> dict[str, Any]:
        # A flag that an older Python does not have is off.
        fields = {**references, **{name: int(node.get(name, 0)) for name in self._numbers}}
        for name, need in self._needs.items():
            if not (_TESTS[need.rstrip("?")](fields[name]) if name in fields else "?" in need):
                raise FormatError(f"its field {name!r} is missing or is no {need.rstrip('?')}")
        return fields

    def _may_take(self, obj: Any, fields: dict[str, Any]) -> bool:
        return True

    def _blank(self, fields: dict[str, Any]) -> Any:
        return self._example()[0]


class Zip(Tool):
    """It keeps a tuple for its results, as long as that of its sources."""

    def _may_take(self, obj: Any, fields: dict[str, Any]) -> bool:
        return len(self._layout.read(obj)["sources"]) == len(fields["sources"])

    def _blank(self, fields: dict[str, Any]) -> Any:
        return zip(*[()] * len(fields["sources"]), strict=False)


class Count(Tool):
    """Small integers in steps of one are counted in `position`, and all else in `value`."""

    def save(self, obj: Any) -> tuple[Any, References]:
        fields = self._layout.read(obj)
        value = fields.get("value", fields["position"])
        return fields, None if _is_plain(fields) else {"value": value, "step": fields["step"]}

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"position": state["position"]} if _is_plain(state) else {}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        given = loader.references(node) or {"value": node.value("position", int), "step": 1}
        model = itertools.count.__new__(cls, given["value"], given["step"])
        if obj is None:
            return model
        _native.swap_fields(obj, model)
        return obj


def _is_plain(count: dict[str, Any]) -> bool:
    return "value" not in count and count["position"] != sys.maxsize


class Cycle(Tool):
    """Its fields: the source until that runs out, the items seen, and the position in them."""

    def save(self, obj: Any) -> tuple[Any, References]:
        fields = self._layout.read(obj)
        seen = tuple(fields["seen"])
        # From Python 3.14 on, the position is -1 while the source lasts, and the source stays.
        source = fields.get("source") if fields["position"] <= _first_position() else None
        return (source, seen, max(fields["position"], 0)), {"source": source, "seen": seen}

    def restore(self, obj: Any, state: Any) -> None:
        source, seen, position = state
        fields = {"seen": list(seen), "position": position}
        if source is not None:
            fields |= {"source": source, "position": _first_position()}
        self._layout.write(obj, fields)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"position": state[2]}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        source, seen = (loader.reference(node, name) for name in ("source", "seen"))
        position = node.value("position", int)
        is_source = source is None or _is_iterator(source)
        if not is_source or type(seen) is not tuple or not 0 <= position < max(len(seen), 1):
            raise FormatError("a cycle's source, items and position do not fit together")
        obj = itertools.cycle.__new__(cls, ()) if obj is None else obj
        self.restore(obj, (source, seen, position))
        return obj


@functools.cache
def _first_position() -> int:
    return int(_CYCLE._layout.read(itertools.cycle(()))["position"])


def _source() -> Any:
    return iter([(1,)] * 9)


def _fed(make: Callable[[Any], Any], count: int = 0, **expected: Any) -> Any:
    """An example over a source of its own."""
    return lambda: advanced(make(source := _source()), count, source=source, **expected)


def _filtering(make: Callable[[Any, Any], Any], **more: str) -> Tool:
    example = _fed(lambda it: make(abs, it), function=abs, **dict.fromkeys(more, 0))
    return Tool(example, function=_ANY, source=_ITERATOR, **more)


_HAS_STRICT_MAP = sys.version_info >= (3, 14)
_CYCLE = Cycle(
    lambda: advanced(itertools.cycle("abc"), 5, position=2),
    source="iterator?",
    seen=_ANY,
    position="count",
)
ADAPTERS: dict[str, Adapter] = {
    "enumerate": Tool(
        _fed(lambda it: enumerate(it, 5), 2, index=7),
        index="count",
        source=_ITERATOR,
        result=None,
        large_index="number?",
    ),
    "zip": Zip(
        lambda: advanced(zip(_source(), strict=True), 0, strict=1),
        size=None,
        sources=_ITERATORS,
        result=None,
        strict="flag",
    ),
    "map": Tool(
        lambda: advanced(map(abs, _source()), 0, function=abs, strict=0),
        sources=_ITERATORS,
        function=_ANY,
        strict="flag" if _HAS_STRICT_MAP else None,
    ),
    "filter": _filtering(filter),
    "itertools:count": Count(
        lambda: advanced(itertools.count(7), 1, position=8),
        position="count",
        value="number?",
        step=_NUMBER,
    ),
    "itertools:cycle": _CYCLE,
    "itertools:repeat": Tool(
        lambda: advanced(itertools.repeat(_MARK, 5), 1, item=_MARK, remaining=4),
        item=_ANY,
        remaining="limit",
    ),
    "itertools:chain": Tool(
        _fed(itertools.chain.from_iterable, 1), source="iterator?", active="iterator?"
    ),
    "itertools:islice": Tool(
        _fed(lambda it: itertools.islice(it, 1, 8, 3), 1, next=4, stop=8, step=3, taken=2),
        source="iterator?",
        next="limit",
        stop="limit",
        step="limit",
        taken="limit",
    ),
    "itertools:accumulate": Tool(
        _fed(lambda it: itertools.accumulate(it, max, initial=_MARK), function=max, initial=_MARK),
        total="anything?",
        source=_ITERATOR,
        function="anything?",
        initial=_ANY,
    ),
    "itertools:pairwise": Tool(
        _fed(itertools.pairwise, 1), source="iterator?", previous="anything?"
    ),
    "itertools:compress": Tool(
        _fed(lambda it: itertools.compress(it, _source())), source=_ITERATOR, selectors=_ITERATOR
    ),
    "itertools:starmap": _filtering(itertools.starmap),
    "itertools:filterfalse": _filtering(itertools.filterfalse),
    "itertools:takewhile": _filtering(itertools.takewhile, stopped="long flag"),
    "itertools:dropwhile": _filtering(itertools.dropwhile, started="long flag"),
}
