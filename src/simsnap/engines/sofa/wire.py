"""The messages between Python and a worker: lists of byte strings, each led by its length."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from simsnap.model.errors import FormatError

import numpy as np

Part = bytes | str | int

NUMBER = struct.Struct("<q")
TEXT = "text"
#: Text that cannot be read back.
SHOWN = "shown"
#: The paths of a Link's targets, which a history holds like the value of a Data.
LINK = "link"
# SOFA does not promise UTF-8. As in Python's file names, other bytes stand as lone surrogates.
_NOT_UTF8 = "surrogateescape"
_DTYPES = {"b1", "f4", "f8", *(f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8))}


def pack(parts: Iterable[Part]) -> bytes:
    """One message."""
    pieces: list[bytes] = []
    for part in parts:
        if isinstance(part, str):
            part = part.encode(errors=_NOT_UTF8)
        elif isinstance(part, int):
            part = NUMBER.pack(part)
        pieces += (NUMBER.pack(len(part)), part)
    return b"".join(pieces)


def unpack(message: bytes) -> list[bytes]:
    """The parts of a message."""
    parts = []
    at, end = 0, len(message)
    while at < end:
        start = at + NUMBER.size
        at = start + NUMBER.unpack_from(message, at)[0]
        parts.append(message[start:at])
    return parts


def groups(message: bytes, size: int) -> Iterator[tuple[bytes, ...]]:
    """The parts of a message, `size` at a time."""
    return zip(*[iter(unpack(message))] * size, strict=True)


def number(part: bytes) -> int:
    """The integer that a part holds."""
    return int.from_bytes(part, "little", signed=True)


def text(part: bytes) -> str:
    """The text that a part holds, which `pack` turns into the same bytes again."""
    return part.decode(errors=_NOT_UTF8)


class Value(NamedTuple):
    """As the bridge has it: `width` is the numbers in a row, or 0 for a value of fixed size."""

    dtype: str
    width: int
    content: bytes

    @classmethod
    def from_parts(cls, dtype: bytes, width: bytes, content: bytes) -> Value:
        """The value in three parts of a message."""
        return cls(text(dtype), number(width), content)

    @classmethod
    def of(cls, value: Any) -> Value:
        """The reverse of `decoded`, but for the width."""
        if isinstance(value, str):
            return cls(TEXT, 0, value.encode(errors=_NOT_UTF8))
        if isinstance(value, bytes):  # Earlier files hold text that is not UTF-8 like this.
            return cls(TEXT, 0, value)
        if isinstance(value, np.ndarray | np.generic) and value.dtype.str[1:] in _DTYPES:
            return cls(value.dtype.str[1:], 0, value.tobytes())
        raise FormatError(f"a value of SOFA's cannot be a {type(value).__name__}")

    @property
    def is_numeric(self) -> bool:
        """Whether `dtype` is NumPy's."""
        return self.dtype in _DTYPES

    def decoded(self) -> Any:
        """A read-only array, a NumPy scalar, or a string."""
        if not self.is_numeric:
            return text(self.content)
        array = np.frombuffer(self.content, self.dtype)
        if self.width > 1:
            return array.reshape(-1, self.width)
        return array[0] if self.width == 0 and len(array) == 1 else array
