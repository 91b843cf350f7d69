"""Turns a run of native values into named data, and back."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.tree import Datum, Node

DEFAULT, PYTHON, _FOREIGN = "default", "python", "foreign"


@dataclass(frozen=True)
class Field:
    """One value, or a tuple of `count`, of a `struct` code. Internal ones are the solver's."""

    name: str
    count: int = 1
    code: str = "d"
    internal: bool = False

    def decode(self, values: Iterator[Any]) -> Any:
        return next(values) if self.count == 1 else tuple(next(values) for _ in range(self.count))

    def encode(self, node: Node) -> tuple[Any, ...]:
        if self.count == 1:
            return (node.value(self.name, (int, float)),)
        values: tuple[Any, ...] = node.value(self.name, tuple)
        if len(values) != self.count:
            raise FormatError(f"{self.name!r} has {len(values)} numbers, expected {self.count}")
        return values


@dataclass(frozen=True)
class Callback(Field):
    """A function pointer. The tree says only whether it leads to Python, never where it points."""

    code: str = "Q"
    internal: bool = True
    #: The C function that calls Python. None where each callback has its own: see `closures`.
    python: int | None = None
    defaults: tuple[int, ...] = (0,)

    def decode(self, values: Iterator[Any]) -> str:
        address = next(values)
        if address in self.defaults:
            return DEFAULT
        return PYTHON if self.python in (address, None) else _FOREIGN

    def encode(self, node: Node) -> tuple[int]:
        choice = node.value(self.name, str)
        if choice == _FOREIGN:
            raise foreign_function(self.name)
        if choice not in (DEFAULT, PYTHON):
            raise FormatError(f"{self.name!r} is {choice!r}, expected {DEFAULT!r} or {PYTHON!r}")
        return (self.python if choice == PYTHON and self.python else self.defaults[0],)


def foreign_function(name: str) -> UnsupportedError:
    """The error for a callback that a tree cannot hold."""
    return UnsupportedError(
        f"{name!r} was a C function that Pymunk does not define, which only a restore into the "
        "saved objects can bring back; set a Python function instead"
    )


class Record:
    """Fields in the order in which they lie in memory."""

    def __init__(self, *fields: Field) -> None:
        self.fields = fields
        self._struct = struct.Struct("=" + "".join(each.code * each.count for each in fields))
        self.size = self._struct.size

    def decode(self, packed: bytes) -> dict[str, Any]:
        """The values at the start of `packed`, by name."""
        values = iter(self._struct.unpack_from(packed))
        return {each.name: each.decode(values) for each in self.fields}

    def data(self, values: dict[str, Any], *, internal: bool) -> tuple[Datum, ...]:
        """The readable or the internal ones of the decoded values."""
        return tuple(
            Datum.of(each.name, values[each.name])
            for each in self.fields
            if each.internal == internal
        )

    def encode(self, node: Node) -> bytes:
        """The values in an untrusted node."""
        values = [value for each in self.fields for value in each.encode(node)]
        try:
            return self._struct.pack(*values)
        except (struct.error, OverflowError) as error:
            raise FormatError(f"a value of {node.classname} is out of range: {error}") from error
