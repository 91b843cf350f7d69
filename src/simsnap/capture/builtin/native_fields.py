"""Reads and writes the C fields of CPython's iterators and caches.

Python offers no way to rewind an iterator that has run out, and from 3.14 on no way to read one
of itertools'. Each layout is confirmed on an example before its first use.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from simsnap.capture import _native
from simsnap.model.errors import UnsupportedError

_WORD = ctypes.sizeof(ctypes.c_ssize_t)

#: The kinds of field: a Py_ssize_t, a C int, a C long, and a reference that may be null.
SIZE, INT, LONG, OBJECT = ctypes.c_ssize_t, ctypes.c_int, ctypes.c_long, ctypes.py_object


@dataclass(frozen=True)
class Layout:
    """The fields that follow the object's header, one to a word. A null reference is left out."""

    #: By name, each field's word and kind.
    fields: Mapping[str, tuple[int, Any]]
    #: Makes an instance, and says what some of its fields must then be.
    example: Callable[[], tuple[Any, dict[str, Any]]]

    def read(self, obj: Any) -> dict[str, Any]:
        """The fields of `obj`."""
        values = {}
        for name, (offset, kind) in self._confirmed.items():
            address = id(obj) + offset
            if kind is not OBJECT or SIZE.from_address(address).value:
                values[name] = kind.from_address(address).value
        return values

    def write(self, obj: Any, values: Mapping[str, Any]) -> None:
        """Set every field. The caller answers for what CPython's code will find in them."""
        for name, (offset, kind) in self._confirmed.items():
            if kind is OBJECT:
                _native.set_reference(obj, offset, (values[name],) if name in values else ())
            else:
                kind.from_address(id(obj) + offset).value = values[name]

    @cached_property
    def _confirmed(self) -> dict[str, tuple[int, Any]]:
        import gc

        obj, expected = self.example()
        # References are compared as addresses: a wrong layout must not be followed.
        referents = {0, *map(id, gc.get_referents(obj))}
        offsets = {}
        for name, (word, kind) in self.fields.items():
            offset = object.__basicsize__ + word * _WORD
            fits = offset + _WORD <= type(obj).__basicsize__
            if fits and kind is OBJECT:
                found = ctypes.c_size_t.from_address(id(obj) + offset).value
                fits = found == id(expected[name]) if name in expected else found in referents
            elif fits:
                fits = kind.from_address(id(obj) + offset).value == expected[name]
            if not fits:
                raise UnsupportedError(
                    f"a {type(obj).__name__} cannot be captured on Python "
                    f"{sys.version.split()[0]}, which lays it out in a way that simsnap does not "
                    "know; keep its state in objects of your own instead"
                )
            offsets[name] = offset, kind
        return offsets


def layout(example: Callable[[], tuple[Any, dict[str, Any]]], /, **fields: Any) -> Layout:
    """The layout of these fields in this order. One whose kind is None is no state."""
    placed = {name: (word, kind) for word, (name, kind) in enumerate(fields.items()) if kind}
    return Layout(placed, example)


def advanced(iterator: Any, count: int, /, **expected: Any) -> tuple[Any, dict[str, Any]]:
    """An example: `iterator` after `count` items, and what its fields must be."""
    for _ in range(count):
        next(iterator)
    return iterator, expected
