"""The bytes of one C++ object, read and written by field name and turned into data and back."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from simsnap.model.errors import FormatError
from simsnap.model.tree import Component, Datum, Link, Node

import numpy as np

LAYOUT_VERSION = 1


class Field:
    """How one value lies in a record."""

    offset: int

    def get(self, record: Record) -> Any:
        raise NotImplementedError

    def set(self, record: Record, value: Any) -> None:
        raise NotImplementedError

    def problem(self, record: Record, value: Any) -> str | None:
        """What an untrusted `value` should have been, or None if it may be set."""
        raise NotImplementedError


@dataclass(frozen=True)
class Real(Field):
    offset: int
    #: A flag without which the engine leaves the field uninitialized. It then reads as zero.
    given: str | None = None

    def get(self, record: Record) -> Any:
        if self.given and not record[self.given]:
            return np.float32(0)
        return record.floats[self.offset // 4]

    def set(self, record: Record, value: Any) -> None:
        record.floats[self.offset // 4] = value

    def problem(self, record: Record, value: Any) -> str | None:
        return None if isinstance(value, np.float32) else "a float32"


@dataclass(frozen=True)
class Array(Field):
    """Four-byte items. With `count`, as many rows as that field says, `stride` bytes apart."""

    offset: int
    shape: tuple[int, ...] = (2,)
    given: str | None = None
    count: str | None = None
    stride: int = 8
    dtype: type = np.float32

    def _view(self, record: Record) -> np.ndarray:
        if self.count is None:
            return np.ndarray(self.shape, self.dtype, record.raw, self.offset)
        shape, strides = (record[self.count], *self.shape), (self.stride, *(4 for _ in self.shape))
        return np.ndarray(shape, self.dtype, record.raw, self.offset, strides)

    def get(self, record: Record) -> Any:
        view = self._view(record)
        return np.zeros_like(view) if self.given and not record[self.given] else view.copy()

    def set(self, record: Record, value: Any) -> None:
        self._view(record)[...] = value

    def problem(self, record: Record, value: Any) -> str | None:
        shape = self.shape if self.count is None else (record[self.count], *self.shape)
        if isinstance(value, np.ndarray) and value.dtype == self.dtype and value.shape == shape:
            return None
        return f"{np.dtype(self.dtype)}{list(shape)}"


@dataclass(frozen=True)
class Integer(Field):
    offset: int
    code: str = "i"
    valid: range = range(-(2**31), 2**31)
    given: str | None = None

    def get(self, record: Record) -> Any:
        if self.given and not record[self.given]:
            return 0
        return struct.unpack_from(self.code, record.raw, self.offset)[0]

    def set(self, record: Record, value: Any) -> None:
        struct.pack_into(self.code, record.raw, self.offset, value)

    def problem(self, record: Record, value: Any) -> str | None:
        if type(value) is int and value in self.valid:
            return None
        return f"an integer from {self.valid.start} to {self.valid.stop - 1}"


def pointer(offset: int) -> Integer:
    return Integer(offset, "Q", range(0))


@dataclass(frozen=True)
class Flag(Field):
    offset: int
    mask: int = 1

    def get(self, record: Record) -> Any:
        return bool(record.raw[self.offset] & self.mask)

    def set(self, record: Record, value: Any) -> None:
        others = record.raw[self.offset] & ~self.mask
        record.raw[self.offset] = others | self.mask if value else others

    def problem(self, record: Record, value: Any) -> str | None:
        return None if isinstance(value, bool) else "a bool"


@dataclass(frozen=True)
class Choice(Field):
    offset: int
    names: tuple[str, ...]
    given: str | None = None

    def get(self, record: Record) -> Any:
        return self.names[Integer(self.offset, given=self.given).get(record)]

    def set(self, record: Record, value: Any) -> None:
        Integer(self.offset).set(record, self.names.index(value))

    def problem(self, record: Record, value: Any) -> str | None:
        fits = isinstance(value, str) and value in self.names
        return None if fits else f"one of {', '.join(self.names)}"


@dataclass(eq=False)
class Layout:
    """A C++ class. `data` and `internal` go into the tree; `structure` is worked out anew."""

    classname: str
    size: int
    data: Mapping[str, Field]
    internal: Mapping[str, Field] = field(default_factory=dict)
    structure: Mapping[str, Field] = field(default_factory=dict)
    #: Members that a proxy can point to, besides each b2Vec2: class, offset and nearest datum.
    members: tuple[tuple[str, int, str], ...] = ()

    def __post_init__(self) -> None:
        self.described = {**self.data, **self.internal}
        self.fields = {**self.described, **self.structure}
        self.members += tuple(
            ("b2Vec2", each.offset, name)
            for name, each in self.described.items()
            if isinstance(each, Array) and each.shape == (2,) and each.count is None
        )

    def parse(self, node: Node) -> Record:
        """The record that an untrusted node describes, with its structure still blank."""
        # Attributes that the user set on the proxy come last among the data, under any name.
        values = {datum.name: datum.value for datum in (*node.data[::-1], *node.internal)}
        record = Record(self)
        for name, each in self.described.items():
            if expected := each.problem(record, values.get(name)):
                found = _brief(values[name]) if name in values else "missing"
                raise damaged(f"{self.classname}.{name} is {found}, expected {expected}")
            each.set(record, values[name])
        return record


class Record:
    """A copy of one object, and the address that it has or is to have."""

    __slots__ = ("address", "floats", "layout", "raw")

    def __init__(self, layout: Layout, raw: bytes | None = None, address: int = 0) -> None:
        self.layout = layout
        self.raw = bytearray(layout.size if raw is None else raw)
        self.floats = np.frombuffer(self.raw, np.float32, layout.size // 4)
        self.address = address

    def __getitem__(self, name: str) -> Any:
        return self.layout.fields[name].get(self)

    def __setitem__(self, name: str, value: Any) -> None:
        self.layout.fields[name].set(self, value)

    def describe(
        self,
        name: str = "",
        data: Mapping[str, Any] | None = None,
        internal: Mapping[str, Any] | None = None,
        links: tuple[Link, ...] = (),
        components: tuple[Component, ...] = (),
    ) -> Component:
        """A component with the given values, then the record's own."""
        return Component(
            name,
            self.layout.classname,
            data=self._data(data, self.layout.data),
            internal=self._data(internal, self.layout.internal),
            links=links,
            components=components,
        )

    def _data(
        self, given: Mapping[str, Any] | None, fields: Mapping[str, Field]
    ) -> tuple[Datum, ...]:
        values = {**(given or {}), **{name: each.get(self) for name, each in fields.items()}}
        return tuple(Datum.of(name, value) for name, value in values.items())


#: Internal data of each component that an adapter describes.
VERSIONED = {"layout": LAYOUT_VERSION}


def internal_part(node: Node) -> Node:
    """The node without its data, where a user's attribute could hide an internal datum."""
    return Node(node.name, node.classname, internal=node.internal)


def check_version(node: Node) -> None:
    if (version := internal_part(node).value("layout", int)) != LAYOUT_VERSION:
        raise FormatError(
            f"its Box2D state has layout {version}, and this simsnap reads {LAYOUT_VERSION}; "
            "upgrade simsnap"
        )


def damaged(cause: str) -> FormatError:
    return FormatError(f"{cause}; the snapshot is damaged, so restore another")


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    return repr(value)[:40] if not isinstance(value, int) or abs(value) < 2**64 else "too large"
