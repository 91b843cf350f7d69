"""The kinds of value that Pymunk has besides plain numbers, and a short way to list fields."""

from __future__ import annotations

import functools
import struct
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from simsnap.engines._kit.fields import Field, Struct
from simsnap.engines._kit.records import Layout
from simsnap.model.errors import UnsupportedError

DEFAULT, PYTHON, _FOREIGN = "default", "python", "foreign"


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

    def get(self, record: Struct) -> Any:
        if (address := super().get(record)) in self.defaults:
            return DEFAULT
        return PYTHON if self.python in (address, None) else _FOREIGN

    def set(self, record: Struct, value: Any) -> None:
        super().set(record, self.python if value == PYTHON and self.python else self.defaults[0])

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


def packed(classname: str, names: str, *callbacks: Callback) -> Layout:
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
    return Layout(classname, offset, data, internal)
