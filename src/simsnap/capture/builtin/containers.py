"""Containers whose contents only their own methods reach."""

from __future__ import annotations

import array
import io
import math
import types
from collections import OrderedDict, deque
from collections.abc import Mapping
from typing import Any, cast

from simsnap.capture import class_layout
from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.builtin.base import Standard, restoring
from simsnap.model.errors import FormatError, MismatchError, UnsupportedError
from simsnap.model.tree import Datum, Node

import numpy as np

_VIEW = "view of"


class Deque(Standard):
    holds_values = is_data = True

    def save(self, obj: Any) -> tuple[Any, References]:
        items = tuple(deque.__iter__(obj))
        return (items, obj.maxlen), items

    def restore(self, obj: Any, state: Any) -> None:
        deque.__init__(obj, *state)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"maxlen": state[1]}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return deque.__new__(cls) if obj is None else obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        self.restore(obj, (references, node.value("maxlen", (int, type(None)))))


class Ordered(Standard):
    is_data = True

    def save(self, obj: Any) -> tuple[Any, References]:
        items = {key: dict.__getitem__(obj, key) for key in OrderedDict.__iter__(obj)}
        return items, items

    def restore(self, obj: Any, state: Any) -> None:
        OrderedDict.clear(obj)
        for key, value in state.items():
            OrderedDict.__setitem__(obj, key, value)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return OrderedDict.__new__(cls) if obj is None else obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        self.restore(obj, references)


class MappingView(Standard):
    """A mapping proxy, or the keys, values or items of a dict: all follow their mapping."""

    def save(self, obj: Any) -> tuple[Any, References]:
        import gc

        return None, {"mapping": gc.get_referents(obj)[0]}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        mapping = loader.reference(node, "mapping")
        if cls is types.MappingProxyType:
            return types.MappingProxyType(mapping)
        return getattr(mapping, cls.__name__.rpartition("_")[2])()


class Bytes(Standard):
    """A bytearray or an array.array."""

    is_data = True

    def save(self, obj: Any) -> tuple[Any, References]:
        return bytes(memoryview(obj)), None

    # Resizing fails while a view of the buffer exists.
    fallible = True

    def restore(self, obj: Any, state: Any) -> None:
        obj[:] = array.array(obj.typecode, state) if isinstance(obj, array.array) else state

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"typecode": getattr(obj, "typecode", ""), "bytes": state}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        typecode = node.value("typecode", str)
        if obj is None or getattr(obj, "typecode", "") != typecode:
            is_array = issubclass(cls, array.array)
            obj = array.array.__new__(cls, typecode) if is_array else bytearray.__new__(cls)
        self.restore(obj, node.value("bytes", bytes))
        return obj

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        return {"bytes": np.frombuffer(obj, np.uint8)} if len(obj) else {}


class Stream(Standard):
    """A file in memory. Unlike an open file, it can be rewound whole."""

    fallible = True

    def save(self, obj: Any) -> tuple[Any, References]:
        return (None, 0) if obj.closed else (obj.getvalue(), obj.tell()), None

    def restore(self, obj: Any, state: Any) -> None:
        contents, position = state
        if contents is None:
            obj.close()
            return
        obj.seek(0)
        obj.truncate()
        obj.write(contents)
        obj.seek(position)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"contents": state[0], "position": state[1]}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if obj is None or obj.closed:
            obj = cls.__new__(cls)  # type: ignore[call-overload]
            (io.StringIO if isinstance(obj, io.StringIO) else io.BytesIO).__init__(obj)
        self.restore(obj, (node.get("contents"), node.value("position", int)))
        return obj


class ObjectArray(Standard):
    """A NumPy array of Python objects or of variable-length strings."""

    # For every array: a memmap's contents are captured once, as the array.
    hidden = frozenset({"_mmap"})

    def save(self, obj: Any) -> tuple[Any, References]:
        plain = np.ndarray.view(obj, np.ndarray)
        if plain.dtype.names:
            raise UnsupportedError("a structured array that holds Python objects")
        return plain.copy(), tuple(plain.flat)

    def ready(self, obj: Any, state: Any) -> None:
        if obj.shape != state.shape:
            raise UnsupportedError(f"the array's shape was {state.shape} and is {obj.shape}")

    def restore(self, obj: Any, state: Any) -> None:
        if obj.flags.writeable:
            np.copyto(np.ndarray.view(obj, np.ndarray), state)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        values = {"shape": state.shape, "strings": state.dtype.kind == "T"}
        data = tuple(Datum.of(*item) for item in values.items())
        view = cast(Any, writer).view_of_objects(obj)
        return Node("", "", data, internal=(Datum.of(_VIEW, view),) if view else ())

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        shape = node.value("shape", tuple)
        if (strings := node.value("strings", bool)) and np.__version__.startswith("1."):
            raise MismatchError(f"NumPy {np.__version__} has no variable-length strings")
        dtype = np.dtype("T" if strings else object)
        if math.prod(shape) > len(node.data + node.links + node.components + node.children):
            raise FormatError(f"too few elements for the shape {shape}")
        if view := node.get(_VIEW):
            owner, start, steps, span = view
            base = restoring(loader).memory_of_objects(owner, span)
            made = _view_of_objects(base, shape, start, steps)
            is_same = obj is not None and obj.__array_interface__ == made.__array_interface__
            return obj if is_same else made.view(cls)
        fits = obj is not None and (obj.shape, obj.dtype) == (shape, dtype)
        if fits and obj.flags.writeable and not restoring(loader).is_view_of_objects(obj):
            return obj
        return np.empty(shape, dtype).view(cls)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        plain = np.ndarray.view(obj, np.ndarray)
        for index, item in zip(np.ndindex(plain.shape), references, strict=True):
            plain[index] = item


def _view_of_objects(base: Any, shape: Any, start: int, steps: tuple[int, ...]) -> np.ndarray:
    """`start` and `steps` count elements. They are untrusted, and each element is a pointer."""
    reach = [(length - 1) * step for length, step in zip(shape, steps, strict=True)]
    low, high = (start + sum(each for each in reach if each * sign > 0) for sign in (-1, 1))
    is_base = isinstance(base, np.ndarray) and base.dtype == object and base.flags.c_contiguous
    is_whole = all(type(each) is int for each in (start, *shape, *steps))
    if not (is_base and is_whole and min(shape, default=1) > 0 and 0 <= low <= high < base.size):
        raise FormatError("a view does not lie within its array")
    strides = [step * base.itemsize for step in steps]
    return np.lib.stride_tricks.as_strided(np.asarray(base).reshape(-1)[start:], shape, strides)


class Boxed(Standard):
    """An instance of a subclass of int, float or the like, which may have attributes."""

    def __init__(self, base: Any) -> None:
        self._base = base

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"value": self._base(*self._base.__getnewargs__(obj))}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return self._base.__new__(cls, node.value("value", self._base))


class StructSequence(Standard):
    """A tuple such as time.struct_time, which has more fields than items."""

    def save(self, obj: Any) -> tuple[Any, References]:
        return None, tuple(obj)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        unlisted = obj.__reduce__()[1][1]
        return Node("", "", internal=(Datum.of("unlisted fields", tuple(unlisted.items())),))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return cls(loader.references(node), dict(node.get("unlisted fields", ())))


class Numbers(Standard):
    """A native value with a fixed number of mutable numbers, such as pygame's Rect."""

    def save(self, obj: Any) -> tuple[Any, References]:
        return tuple(obj), None

    def restore(self, obj: Any, state: Any) -> None:
        for index, number in enumerate(state):
            obj[index] = number

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"numbers": state}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = class_layout.allocate(cls) if obj is None else obj
        self.restore(obj, node.value("numbers", tuple))
        return obj


_PYGAME_VALUES = ("rect:Rect", "rect:FRect", "math:Vector2", "math:Vector3", "color:Color")
ADAPTERS: dict[str, Adapter] = {
    "collections:deque": Deque(),
    "collections:OrderedDict": Ordered(),
    "bytearray": Bytes(),
    "array:array": Bytes(),
    "_io:StringIO": Stream(),
    "_io:BytesIO": Stream(),
    **{f"pygame.{name}": Numbers() for name in _PYGAME_VALUES},
    **dict.fromkeys(("mappingproxy", "dict_keys", "dict_values", "dict_items"), MappingView()),
    **{base.__name__: Boxed(base) for base in (int, float, complex, str, bytes)},
}
