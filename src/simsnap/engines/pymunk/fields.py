"""The kinds of value that Pymunk has besides plain numbers, and a short way to list fields."""

from __future__ import annotations

import functools
import operator
import struct
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from simsnap.engines._kit.fields import Field, Struct
from simsnap.engines._kit.records import Layout, Record
from simsnap.formats import make_data
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Datum

DEFAULT, PYTHON, _FOREIGN = "default", "python", "foreign"
_CODES = {"f8": "d", "f4": "f", "u8": "Q", "u4": "I"}


@dataclass(frozen=True)
class Numbers(Field):
    """A few numbers as a tuple, which is how Pymunk shows a vector or a colour."""

    @functools.cached_property
    def _struct(self) -> struct.Struct:
        return struct.Struct(self.dtype.char * self.shape[0])

    def get(self, record: Struct) -> Any:
        return self._struct.unpack_from(record.raw, self.offset)

    def set(self, record: Struct, value: Any) -> None:
        self._struct.pack_into(record.raw, self.offset, *value)

    def problem(self, record: Struct, value: Any) -> str | None:
        try:
            self._struct.pack(*value if isinstance(value, tuple) else ())
        except (struct.error, OverflowError):
            return f"a tuple of {self.shape[0]} numbers"
        return None


@dataclass(frozen=True)
class Callback(Field):
    """A function pointer. The tree says only whether it leads to Python, never where it points."""

    type: str = "u8"
    _: KW_ONLY
    name: str
    #: The C function that calls Python. None where each callback has its own: see `closures`.
    python: int | None
    defaults: tuple[int, ...]

    def choice(self, address: int) -> str:
        if address in self.defaults:
            return DEFAULT
        return PYTHON if self.python in (address, None) else _FOREIGN

    @functools.cached_property
    def addresses(self) -> dict[str, int]:
        return {DEFAULT: self.defaults[0], PYTHON: self.python or self.defaults[0]}

    def get(self, record: Struct) -> Any:
        return self.choice(super().get(record))

    def set(self, record: Struct, value: Any) -> None:
        super().set(record, self.addresses[value])

    def problem(self, record: Struct, value: Any) -> str | None:
        choice = value if isinstance(value, str) else None
        if choice == _FOREIGN:
            raise foreign_function(self.name)
        return None if choice in (DEFAULT, PYTHON) else f"{DEFAULT!r} or {PYTHON!r}"


def foreign_function(name: str) -> UnsupportedError:
    """The error for a callback that a tree cannot hold."""
    return UnsupportedError(
        f"{name!r} was a C function that Pymunk does not define, which only a restore into the "
        "saved objects can bring back; set a Python function instead"
    )


class Packed(Layout):
    """Fields side by side. One `struct` call converts them all, as a space has thousands."""

    def __post_init__(self) -> None:
        super().__post_init__()
        in_memory = dict(sorted(self.described.items(), key=lambda item: item[1].offset))
        places: dict[str, Any] = {}
        codes, start = [], 0
        for name, field in in_memory.items():
            count = field.shape[0] if field.shape else 1
            codes.append("?7x" if field.type == "?" else _CODES[field.type] * count)
            places[name] = slice(start, start + count) if field.shape else start
            start += count
        self._struct = struct.Struct("=" + "".join(codes))
        self._callbacks = [(places[n], f) for n, f in in_memory.items() if isinstance(f, Callback)]
        self._regroup = operator.itemgetter(*map(places.get, self.described))
        self._look_up = operator.itemgetter(*in_memory)
        blank = Record(self).values(in_memory)
        self._types = [type(value) for value in blank.values()]
        self._lengths = [len(value) for value in blank.values() if type(value) is tuple]
        self._names = tuple(self.described)
        self._type_names = tuple(type(blank[name]).__name__ for name in self.described)

    def describe(self, raw: bytes | bytearray) -> tuple[tuple[Datum, ...], tuple[Datum, ...]]:
        """The readable data, and the internal."""
        numbers = self._struct.unpack_from(raw)
        if self._callbacks:
            changed = list(numbers)
            for at, field in self._callbacks:
                changed[at] = field.choice(changed[at])
            numbers = tuple(changed)
        data = make_data(self._names, self._type_names, self._regroup(numbers))
        return data[: len(self.data)], data[len(self.data) :]

    def pack(self, values: Mapping[str, Any]) -> bytes | None:
        """The bytes for untrusted values, or None unless all are just as `describe` writes them."""
        try:
            found = self._look_up(values)
            lengths = [len(value) for value in found if type(value) is tuple]
            if list(map(type, found)) != self._types or lengths != self._lengths:
                return None
            numbers = [x for value in found for x in (value if type(value) is tuple else (value,))]
            for at, field in self._callbacks:
                numbers[at] = field.addresses[numbers[at]]
            return self._struct.pack(*numbers)
        except (KeyError, struct.error, OverflowError):
            return None


def packed(classname: str, names: str, *callbacks: Callback) -> Packed:
    """Fields that lie side by side, in the order of `names`.

    A field is a float64 or one of `callbacks`, unless `:dtype` follows its name. `*count` makes it
    a tuple, and `~` in front makes it internal. A bool fills 8 bytes.
    """
    data: dict[str, Field] = {}
    internal: dict[str, Field] = {}
    special, offset = {each.name: each for each in callbacks}, 0
    for word in names.split():
        typed, _, count = word.lstrip("~").partition("*")
        name, _, dtype = typed.partition(":")
        shape = (int(count),) if count else ()
        field = special.get(name) or (Numbers if count else Field)(0, dtype or "f8", shape)
        (internal if word[0] == "~" else data)[name] = replace(field, offset=offset)
        offset += 8 if dtype == "?" else field.dtype.itemsize * int(count or 1)
    return Packed(classname, offset, data, internal)
