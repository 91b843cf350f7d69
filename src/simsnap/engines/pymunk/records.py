"""Turns a run of native values into named data, and back."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.tree import Datum, Node

_DEFAULT, _PYTHON, _FOREIGN = "default", "python", "foreign"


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
    python: int = 0
    defaults: tuple[int, ...] = (0,)

    def decode(self, values: Iterator[Any]) -> str:
        address = next(values)
        if address == self.python:
            return _PYTHON
        return _DEFAULT if address in self.defaults else _FOREIGN

    def encode(self, node: Node) -> tuple[int]:
        choice = node.value(self.name, str)
        if choice == _FOREIGN:
            raise UnsupportedError(
                f"{self.name!r} was a C function that Pymunk does not define, which only a restore "
                "into the saved objects can bring back; set a Python function instead"
            )
        if choice not in (_DEFAULT, _PYTHON):
            raise FormatError(f"{self.name!r} is {choice!r}, expected {_DEFAULT!r} or {_PYTHON!r}")
        return (self.python if choice == _PYTHON else self.defaults[0],)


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
