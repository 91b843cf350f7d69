"""Iterators over containers. They are rewound in place, even after they have run out.

Python has no call for that. An iterator over a range, dict or set trades all its fields with a new
one of its class, which assumes no layout. The others' layouts are confirmed on an example.
"""

from __future__ import annotations

import gc
import itertools
import operator
from collections.abc import Callable
from typing import Any

from simsnap.capture import _native
from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.builtin.base import Standard
from simsnap.capture.builtin.native_fields import OBJECT, SIZE, advanced, layout
from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.tree import Node

LARGEST_POSITION = 1 << 62


class _Indexed:
    """Has only what Python needs to iterate over it by index, as it does over an array."""

    def __len__(self) -> int:
        return 5

    def __getitem__(self, index: int) -> int:
        return index


class OverSequence(Standard):
    """Its fields: the position, and the sequence until it runs out."""

    def __init__(self, start: Callable[[Any], Any], example: Any) -> None:
        self._start, self._example = start, example
        position = 1 if start is iter else len(example) - 2
        self._layout = layout(
            lambda: advanced(start(example), 1, position=position, sequence=example),
            position=SIZE,
            sequence=OBJECT,
        )

    def save(self, obj: Any) -> tuple[Any, References]:
        fields = self._layout.read(obj)
        return fields, {"sequence": fields.get("sequence")}

    def restore(self, obj: Any, state: Any) -> None:
        self._layout.write(obj, state)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"position": state["position"] if "sequence" in state else 0}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return self._start(self._example) if obj is None else obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        sequence, position = references["sequence"], node.value("position", int)
        # Each version of Python marks the end in its own way, so it is left to make the mark.
        if sequence is None or position == -1:
            ended = self._start(self._example)
            if type(self._example) is _Indexed and self._start is iter:
                self._layout.write(ended, {"position": 0})
            list(ended)
            return self.restore(obj, self._layout.read(ended))
        if not self._fits(type(obj), sequence):
            raise FormatError(f"a {type(obj).__name__} cannot go over a {type(sequence).__name__}")
        if not 0 <= position < LARGEST_POSITION:
            raise FormatError(f"an iterator cannot stand at {position}")
        self.restore(obj, {"position": position, "sequence": sequence})

    def _fits(self, cls: type, sequence: Any) -> bool:
        base: Any = type(self._example)
        if base is _Indexed:
            return hasattr(type(sequence), "__getitem__")
        if not issubclass(type(sequence), base):
            return False
        return self._start is not iter or type(base.__iter__(sequence)) is cls


class OverRange(Standard):
    """It holds nothing but numbers, so it can take another's fields whole."""

    def save(self, obj: Any) -> tuple[Any, References]:
        _, (whole,), position = obj.__reduce__()
        return whole[position or 0 :], None

    def restore(self, obj: Any, state: Any) -> None:
        model = iter(state)
        if type(model) is not type(obj):
            raise FormatError(f"{state} is too long for a {type(obj).__name__}")
        _native.swap_fields(obj, model)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"rest": (state.start, state.stop, state.step)}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = iter(range(0)) if obj is None else obj
        self.restore(obj, range(*node.value("rest", tuple)))
        return obj


class OverTable(Standard):
    """Over a dict or a set. A restore may move their entries, so what counts is how many remain."""

    fallible = True

    def __init__(self, base: type, start: Callable[[Any], Any]) -> None:
        self._bases = (set, frozenset) if base is set else (base,)
        self._start = start

    def save(self, obj: Any) -> tuple[Any, References]:
        table = next(
            (each for each in gc.get_referents(obj) if isinstance(each, self._bases)), None
        )
        remaining = operator.length_hint(obj)
        if table is not None and not remaining:
            try:
                obj.__reduce__()
            except RuntimeError as error:
                raise UnsupportedError(f"this iterator is broken: {error}") from None
        return (table, remaining), {"table": table}

    def restore(self, obj: Any, state: Any) -> None:
        table, remaining = state
        model = self._start(self._bases[0]() if table is None else table)
        # One more than there are, to run out.
        taken = 1 if table is None else operator.length_hint(model) - remaining
        next(itertools.islice(model, taken, taken), None)
        _native.swap_fields(obj, model)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"remaining": state[1]}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return self._start(self._bases[0]()) if obj is None else obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        self.restore(obj, (references["table"], node.value("remaining", int)))


def _over_set(table: Any) -> Any:
    return (frozenset if isinstance(table, frozenset) else set).__iter__(table)


_FORWARD: tuple[Any, ...] = ([1, 2], (1, 2), "ab", "éa", b"ab", bytearray(2), _Indexed())
_BACKWARD: tuple[Any, ...] = ([1, 2, 3], _Indexed())
ADAPTERS: dict[str, Adapter] = {
    **{type(iter(each)).__name__: OverSequence(iter, each) for each in _FORWARD},
    **{type(reversed(each)).__name__: OverSequence(reversed, each) for each in _BACKWARD},
    "range_iterator": OverRange(),
    "set_iterator": OverTable(set, _over_set),
    "dict_keyiterator": OverTable(dict, dict.__iter__),
    "dict_valueiterator": OverTable(dict, lambda table: iter(dict.values(table))),
    "dict_itemiterator": OverTable(dict, lambda table: iter(dict.items(table))),
}
