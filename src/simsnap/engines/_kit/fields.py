"""How one value lies in an engine's struct, and what a file may hold there."""

from __future__ import annotations

import functools
import struct
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Protocol, TypeVar

import numpy as np


class Struct(Protocol):
    """The bytes of one object, and its other fields by name."""

    raw: bytearray

    def __getitem__(self, name: str) -> Any: ...


@dataclass(frozen=True)
class Field:
    """A number, or an array of numbers.

    A number reads as Python's, except a float32, which stays one so that it keeps every bit.
    """

    offset: int
    #: A NumPy dtype.
    type: str = "f8"
    shape: tuple[int, ...] = ()
    _: KW_ONLY
    #: Where the items are not side by side, as in a matrix with padded rows.
    strides: tuple[int, ...] | None = None
    #: The values that the engine can run with, where it indexes or branches on them.
    allowed: range | tuple[int, ...] | None = None
    #: Another field, without which the engine leaves this one unset. It then reads as zero.
    given: str | None = None
    #: Another field, which counts the rows in use. Only those are read and written.
    count: str | None = None

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type)

    @functools.cached_property
    def _struct(self) -> struct.Struct:
        return struct.Struct(self.dtype.char)

    @functools.cached_property
    def _valid(self) -> range | tuple[int, ...]:
        limits = np.iinfo(self.dtype)
        return range(limits.min, limits.max + 1) if self.allowed is None else self.allowed

    def view(self, rows: np.ndarray) -> np.ndarray:
        """This field of many objects, in place. `rows` holds the bytes of one in each row."""
        if not len(rows):
            return np.empty((0, *self.shape), self.dtype)
        inner = self.strides or np.empty(self.shape, self.dtype).strides
        shape, strides = (len(rows), *self.shape), (rows.shape[1], *inner)
        return np.ndarray(shape, self.dtype, rows.data, self.offset, strides)

    def permits(self, values: np.ndarray) -> np.ndarray | bool:
        """Which of the values are `allowed`."""
        if isinstance(self.allowed, range):
            return (values >= self.allowed.start) & (values < self.allowed.stop)
        return self.allowed is None or np.isin(values, self.allowed)

    def get(self, record: Struct) -> Any:
        is_unset = self.given and not record[self.given]
        if self.shape:
            return np.zeros_like(self._array(record)) if is_unset else self._array(record).copy()
        raw, offset = (bytes(8), 0) if is_unset else (record.raw, self.offset)
        if self.type == "f4":
            return np.frombuffer(raw, self.dtype, 1, offset)[0]
        return self._struct.unpack_from(raw, offset)[0]

    def set(self, record: Struct, value: Any) -> None:
        if self.shape:
            self._array(record)[...] = value
        elif type(value) is np.float32 and self.type == "f4":
            record.raw[self.offset : self.offset + 4] = value.data
        else:
            self._struct.pack_into(record.raw, self.offset, value)

    def problem(self, record: Struct, value: Any) -> str | None:
        """What an untrusted `value` should have been, or None if it may be set."""
        if self.shape:
            shape = self._shape(record)
            if not isinstance(value, np.ndarray) or (value.dtype, value.shape) != (
                self.dtype,
                shape,
            ):
                return f"{self.dtype}{list(shape)}"
            is_allowed = self.allowed is None or np.all(self.permits(value))
            return None if is_allowed else f"values in {self.allowed}"
        if self.dtype.kind in "iu":
            fits = type(value) is int and value in self._valid
            return None if fits else f"an integer in {self._valid}"
        kind = {"f4": np.float32, "?": bool}.get(self.type, float)
        return None if isinstance(value, kind) else f"a {kind.__name__}"

    def _shape(self, record: Struct) -> tuple[int, ...]:
        return (record[self.count], *self.shape[1:]) if self.count else self.shape

    def _array(self, record: Struct) -> np.ndarray:
        return np.ndarray(self._shape(record), self.dtype, record.raw, self.offset, self.strides)


@dataclass(frozen=True)
class Flag(Field):
    """The bits `mask` of one byte, as a bool."""

    type: str = "u1"
    _: KW_ONLY
    mask: int = 1

    def get(self, record: Struct) -> Any:
        return bool(record.raw[self.offset] & self.mask)

    def set(self, record: Struct, value: Any) -> None:
        others = record.raw[self.offset] & ~self.mask
        record.raw[self.offset] = others | self.mask if value else others

    def problem(self, record: Struct, value: Any) -> str | None:
        return None if isinstance(value, bool) else "a bool"


@dataclass(frozen=True)
class Choice(Field):
    """A C enumeration, as one of `names`."""

    type: str = "i4"
    _: KW_ONLY
    names: tuple[str, ...]

    def get(self, record: Struct) -> Any:
        return self.names[super().get(record)]

    def set(self, record: Struct, value: Any) -> None:
        super().set(record, self.names.index(value))

    def problem(self, record: Struct, value: Any) -> str | None:
        fits = isinstance(value, str) and value in self.names
        return None if fits else f"one of {', '.join(self.names)}"


def integer(offset: int, allowed: range | tuple[int, ...] | None = None) -> Field:
    """A C int."""
    return Field(offset, "i4", allowed=allowed)


def pointers(**offsets: int) -> dict[str, Field]:
    """Addresses, which no file may hold."""
    return {name: Field(offset, "u8", allowed=()) for name, offset in offsets.items()}


_Field = TypeVar("_Field", bound=Field)


def consecutive(first: _Field, names: str, step: int = 0) -> dict[str, _Field]:
    """Fields like `first`, one for each word of `names`, side by side or `step` bytes apart."""
    step = step or np.empty(first.shape, first.dtype).nbytes
    return {
        name: replace(first, offset=first.offset + step * place)
        for place, name in enumerate(names.split())
    }
