"""functools.lru_cache. What is in it decides whether its function runs, and so may draw."""

from __future__ import annotations

import functools
import gc
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from simsnap.capture._native import Kind
from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.builtin.base import Selective, Standard, checked_tuple
from simsnap.capture.builtin.native_fields import OBJECT, SIZE, Layout
from simsnap.capture.global_use import uses_of_definition
from simsnap.capture.naming import is_library_definition, name_of, resolve
from simsnap.model.tree import Node

#: Positional arguments, keyword arguments as pairs, and the result.
Call = tuple[tuple[Any, ...], tuple[tuple[str, Any], ...], Any]


def _example() -> tuple[Any, dict[str, Any]]:
    cached = functools.lru_cache(7)(abs)
    for number in (1, 1, 1, 2, 3, 4):
        cached(number)
    return cached, {"hits": 2, "misses": 4, "function": abs}


# CPython shows neither a cache's entries nor a way to add one.
_TABLE = Layout({"table": (7, OBJECT), "mark": (12, OBJECT), "hits": (8, SIZE)}, _example)
_FUNCTION = Layout({"function": (9, OBJECT)}, _example)
_COUNTS = Layout({"hits": (8, SIZE), "misses": (11, SIZE)}, _example)


def _calls(cached: Any) -> tuple[Call, ...]:
    """What is in the cache, the least recently used first."""
    fields, options = _TABLE.read(cached), cached.cache_parameters()
    table = fields["table"]
    entries: Iterable[tuple[Any, Any]] = list(table.items())
    if options["maxsize"] is not None and table:
        # The collector is told the class, then of each entry in order its key and its result.
        referents = gc.get_referents(cached)
        stride = 3 if len(referents) > 3 and referents[3] is type(next(iter(table.values()))) else 2
        listed = referents[1 : 1 + stride * len(table)]
        entries = zip(listed[::stride], listed[1::stride], strict=True)
    return tuple((*_arguments(key, fields["mark"], options["typed"]), r) for key, r in entries)


def _arguments(key: Any, mark: Any, typed: bool) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """A key is the arguments, a mark, names and values in turn, and perhaps the values' classes."""
    if type(key) is not tuple:
        return (key,), ()
    count = next((index for index, each in enumerate(key) if each is mark), None)
    if count is None:
        return key[: len(key) // 2] if typed else key, ()
    rest = key[count + 1 :]
    named = rest[: (len(rest) - count) // 3 * 2] if typed else rest
    return key[:count], tuple(zip(named[::2], named[1::2], strict=True))


def _fill(cached: Any, calls: Iterable[Call], counts: dict[str, int]) -> None:
    """Repeat the calls on an empty cache, with a stand-in that gives the saved results."""
    function = _FUNCTION.read(cached)
    results: list[Any] = []
    cached.cache_clear()
    _FUNCTION.write(cached, {"function": lambda *args, **keywords: results[-1]})
    try:
        for arguments, keywords, result in map(checked_tuple, calls):
            results.append(result)
            cached(*checked_tuple(arguments), **dict(map(checked_tuple, checked_tuple(keywords))))
    finally:
        _FUNCTION.write(cached, function)
        _COUNTS.write(cached, counts)


class Cache(Selective):
    hidden = frozenset({*functools.WRAPPER_ASSIGNMENTS, "__wrapped__", "cache_parameters"})
    exempt_kind = Kind.ATOM
    holds_values = True

    def is_exempt(self, obj: Any) -> bool:
        return is_library_definition(obj)

    def is_definition(self, obj: Any) -> bool:
        return resolve(name_of(obj)) is obj

    def save(self, obj: Any) -> tuple[Any, References]:
        calls = _calls(obj)
        return (calls, _COUNTS.read(obj)), {**_FUNCTION.read(obj), "calls": calls}

    def restore(self, obj: Any, state: Any) -> None:
        _fill(obj, *state)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {**obj.cache_parameters(), **state[1]}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        function = loader.reference(node, "function")
        options = {"maxsize": node.get("maxsize"), "typed": node.value("typed", bool)}
        is_same = obj is not None and _FUNCTION.read(obj)["function"] is function
        if is_same and obj.cache_parameters() == options:
            return obj
        return functools.lru_cache(**options)(function)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        _fill(
            obj,
            checked_tuple(references["calls"]),
            {name: node.value(name, int) for name in _COUNTS.fields},
        )


@dataclass(eq=False)
class MethodCache:
    """The part of a cached method's entries that belongs to some instances of its class."""

    name: str
    cached: Any
    #: The ids of the instances, which the snapshot keeps alive.
    instances: set[int]

    def calls(self, *, theirs: bool) -> tuple[Call, ...]:
        """The entries of these instances, or else all the others."""
        ids, found = self.instances, _calls(self.cached)
        return tuple(call for call in found if bool(call[0] and id(call[0][0]) in ids) is theirs)


class MethodCacheAdapter(Standard):
    hidden = None
    holds_values = True

    def save(self, obj: MethodCache) -> tuple[Any, References]:
        calls = obj.calls(theirs=True)
        return calls, {"calls": calls}

    def restore(self, obj: MethodCache, state: Any) -> None:
        _fill(obj.cached, (*obj.calls(theirs=False), *state), _COUNTS.read(obj.cached))

    def values(self, obj: MethodCache, state: Any) -> dict[str, Any]:
        return {"method": obj.name}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return MethodCache(node.value("method", str), None, set()) if obj is None else obj

    def attach(self, obj: MethodCache, node: Node, references: Any) -> None:
        calls = checked_tuple(references["calls"])
        if obj.cached is None and calls:
            # All the instances were made after the build.
            obj.cached = uses_of_definition(type(calls[0][0][0])).caches[obj.name]
        if obj.cached is not None:
            self.restore(obj, calls)


ADAPTERS: dict[str, Adapter] = {"functools:_lru_cache_wrapper": Cache()}
