"""Iterators over sequences, itertools.count and itertools.cycle.

Python offers no way to rewind them once they have run out, so their fields are written to. Each
layout is confirmed on an example before the first use.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import sys
from collections.abc import Iterator
from typing import Any

from simsnap.capture import _native
from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.standard.base import Standard
from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.tree import Node

_WORD = ctypes.sizeof(ctypes.c_ssize_t)
_LARGEST = 1 << 62


def _offset(field: int) -> int:
    return object.__basicsize__ + field * _WORD


def _word(obj: Any, field: int) -> ctypes.c_ssize_t:
    return ctypes.c_ssize_t.from_address(id(obj) + _offset(field))


def _object(obj: Any, field: int) -> Any:
    if not _word(obj, field).value:
        return None
    return ctypes.py_object.from_address(id(obj) + _offset(field)).value


@functools.cache
def _confirm_layouts() -> None:
    items = [1, 2, 3]
    inner = iter(items)
    cycle = itertools.cycle(inner)
    next(cycle)
    fresh = (_word(inner, 0).value, _word(inner, 1).value, _word(cycle, 0).value)
    list(itertools.islice(cycle, 4))
    count = itertools.count(7)
    later = (_word(cycle, 0).value, _word(cycle, 2).value, _word(count, 0).value)
    if fresh != (1, id(items), id(inner)) or later != (0, 2, 7):
        raise UnsupportedError(f"iterators cannot be captured on Python {sys.version.split()[0]}")


class _Fields(Standard):
    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        _confirm_layouts()
        return self._fresh(cls) if obj is None else obj

    def _fresh(self, cls: Any) -> Any:
        raise NotImplementedError

    @staticmethod
    def _position(node: Node, lowest: int = 0) -> int:
        position: int = node.value("position", int)
        if not lowest <= position < _LARGEST:
            raise FormatError(f"an iterator cannot stand at {position}")
        return position


class OverSequence(_Fields):
    """Its fields: the position, and the sequence until it runs out."""

    def __init__(self, example: Any) -> None:
        self._example = example

    def save(self, obj: Any) -> tuple[Any, References]:
        _confirm_layouts()
        return (_word(obj, 0).value, _object(obj, 1)), {"sequence": _object(obj, 1)}

    def restore(self, obj: Any, state: Any) -> None:
        _word(obj, 0).value = state[0]
        _native.set_reference(obj, _offset(1), state[1])

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"position": max(state[0], 0) if state[1] is not None else 0}

    def _fresh(self, cls: Any) -> Any:
        return iter(self._example)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        sequence, base = references["sequence"], type(self._example)
        fits = issubclass(type(sequence), base) and type(base.__iter__(sequence)) is type(obj)
        if sequence is not None and not fits:
            raise FormatError(f"a {type(obj).__name__} cannot go over a {type(sequence).__name__}")
        self.restore(obj, (self._position(node), sequence))


class OverRange(Standard):
    """All its fields are integers, so it can take another's whole."""

    def save(self, obj: Any) -> tuple[Any, References]:
        _, (whole,), position = obj.__reduce__()
        return whole[position or 0 :], None

    def restore(self, obj: Any, state: Any) -> None:
        model = iter(state)
        if type(model) is not type(obj):
            raise FormatError(f"{state} is too long for a {type(obj).__name__}")
        _native.set_fields(obj, _offset(0), _native.fields(model, _offset(0)))

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"rest": (state.start, state.stop, state.step)}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = iter(range(0)) if obj is None else obj
        self.restore(obj, range(*node.value("rest", tuple)))
        return obj


class Count(_Fields):
    """Its first field is the next value, if it counts integers in steps of one."""

    def save(self, obj: Any) -> tuple[Any, References]:
        _confirm_layouts()
        position = _word(obj, 0).value
        if _word(obj, 1).value or position == sys.maxsize:
            raise UnsupportedError("only an itertools.count of integers in steps of 1 is captured")
        return position, None

    def restore(self, obj: Any, state: Any) -> None:
        _word(obj, 0).value = state

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"position": state}

    def _fresh(self, cls: Any) -> Any:
        return itertools.count.__new__(cls)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        self.restore(obj, self._position(node, -_LARGEST))


class Cycle(_Fields):
    """Its fields: the source until that runs out, the items seen, and the position in them."""

    def save(self, obj: Any) -> tuple[Any, References]:
        _confirm_layouts()
        source, seen = _object(obj, 0), tuple(_object(obj, 1))
        return (source, seen, _word(obj, 2).value), {"source": source, "seen": seen}

    def restore(self, obj: Any, state: Any) -> None:
        _native.set_reference(obj, _offset(0), state[0])
        _native.set_reference(obj, _offset(1), list(state[1]))
        _word(obj, 2).value = state[2]

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"position": state[2]}

    def _fresh(self, cls: Any) -> Any:
        return itertools.cycle.__new__(cls, ())

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        source, seen, position = references["source"], references["seen"], self._position(node)
        is_source = source is None or issubclass(type(source), Iterator)
        if not is_source or type(seen) is not tuple or position >= max(len(seen), 1):
            raise FormatError("a cycle's source, items and position do not fit together")
        self.restore(obj, (source, seen, position))


_SEQUENCES: tuple[Any, ...] = ([], (), "a", "é")
ADAPTERS: dict[str, Adapter] = {
    **{type(iter(each)).__name__: OverSequence(each) for each in _SEQUENCES},
    "range_iterator": OverRange(),
    "itertools:count": Count(),
    "itertools:cycle": Cycle(),
}
