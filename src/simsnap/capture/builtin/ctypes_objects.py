"""ctypes objects. In a tree, a pointer is a link to what it points at, never an address."""

from __future__ import annotations

import ctypes
import functools
import gc
import sys
from collections.abc import Mapping
from typing import Any

from simsnap.capture._native import Kind
from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.builtin.base import Standard
from simsnap.model.errors import FormatError, MismatchError, UnsupportedError
from simsnap.model.tree import Datum, Node

import numpy as np

_WORD = ctypes.sizeof(ctypes.c_void_p)
_STRINGS = (ctypes.c_char_p, ctypes.c_wchar_p)
_POINTERS = (ctypes._Pointer, ctypes.c_void_p)
_FUNCTION = ctypes._CFuncPtr  # type: ignore[attr-defined]


def treatment(cls: type) -> tuple[Kind, Adapter] | None:
    """The kind and adapter for a ctypes class."""
    if issubclass(cls, _FUNCTION):
        return Kind.ADAPTED, Callback()
    if issubclass(cls, _STRINGS):
        return Kind.ADAPTED, String()
    if not issubclass(cls, ctypes._SimpleCData.__base__):  # type: ignore[arg-type]
        return None
    return Kind.POINTER if issubclass(cls, _POINTERS) else Kind.BUFFER, Memory()


def address_in(raw: bytes, offset: int = 0) -> int:
    """The pointer at `offset`."""
    return int.from_bytes(raw[offset : offset + _WORD], sys.byteorder)


@functools.cache
def _pointer_offsets(cls: Any) -> tuple[int, ...]:
    if issubclass(cls, (*_POINTERS, *_STRINGS, _FUNCTION, ctypes.py_object)):
        return (0,)
    if issubclass(cls, ctypes.Array):
        inner, size = _pointer_offsets(cls._type_), ctypes.sizeof(cls._type_)
        return tuple(i * size + at for i in range(cls._length_ if inner else 0) for at in inner)
    return tuple(
        getattr(base, name).offset + at
        for base in cls.__mro__
        for name, kind, *_ in vars(base).get("_fields_", ())
        for at in _pointer_offsets(kind)
    )


class Memory(Standard):
    """A number, structure, array or pointer. The walk itself copies its bytes."""

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        raw, links = bytearray(state), []
        cls: Any = type(obj)
        for offset in _pointer_offsets(cls):
            address = address_in(state, offset)
            raw[offset : offset + _WORD] = bytes(_WORD)
            if link := writer.link(str(offset), address):
                links.append(link)
            elif address and not writer.is_destroyed(address):
                raise UnsupportedError(
                    f"the pointer at byte {offset} leads to memory that no engine answers for; "
                    "exclude this path, or put what it points at in the simulation"
                )
        return Node("", "", (Datum.of("bytes", bytes(raw)),), tuple(links))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        raw = bytearray(node.value("bytes", bytes))
        if len(raw) != ctypes.sizeof(cls):
            raise MismatchError(f"the snapshot has {len(raw)} bytes, not {ctypes.sizeof(cls)}")
        links = {link.name: link for link in node.links}
        for offset in _pointer_offsets(cls):
            link = links.get(str(offset))
            address = loader.follow(link)[1] if link else 0
            raw[offset : offset + _WORD] = address.to_bytes(_WORD, sys.byteorder)
        # A handle stands for one thing; whoever else holds it must not see it change.
        if obj is None or (issubclass(cls, _POINTERS) and obj and bytes(obj) != raw):
            return cls.from_buffer_copy(raw)  # type: ignore[attr-defined]
        ctypes.memmove(ctypes.addressof(obj), bytes(raw), len(raw))
        return obj

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        # An array over a pointer would let a file say where it points.
        is_plain = ctypes.sizeof(obj) and not _pointer_offsets(type(obj))  # type: ignore[arg-type]
        return {"bytes": np.frombuffer(obj, np.uint8)} if is_plain else {}


class String(Standard):
    def save(self, obj: Any) -> tuple[Any, References]:
        return obj.value, None

    def restore(self, obj: Any, state: Any) -> None:
        if obj.value != state:
            obj.value = state

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"value": state}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = cls() if obj is None else obj
        self.restore(obj, node.value("value", (bytes, str, type(None))))
        return obj


class Callback(Standard):
    """A C function: a library's own, or a Python function made callable from C."""

    hidden = None

    def blank(self, obj: Any) -> Any:
        """`load` never changes it, but makes another if the copy has another function."""
        return obj

    def save(self, obj: Any) -> tuple[Any, References]:
        return None, {"function": _wrapped(obj)}

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"symbol": getattr(obj, "__name__", None)}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        function = loader.reference(node, "function")
        same_symbol = getattr(obj, "__name__", None) == node.get("symbol")
        if obj is not None and same_symbol and _wrapped(obj) is function:
            return obj
        if obj is None or not callable(function):
            raise FormatError("a C function cannot be made from a file; build it before restoring")
        return type(obj)(function)


def _wrapped(function: Any) -> Any:
    thunk = (function._objects or {}).get("0")
    if type(thunk).__name__ != "CThunkObject":
        return None
    # The thunk refers to its argument converters, its function and its result type.
    return next(each for each in gc.get_referents(thunk) if _is_function(each))


def _is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, type)
