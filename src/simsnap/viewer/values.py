"""Values in the forms that the page reads: typed arrays, text and raw bytes."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

# A NumPy type code such as "f8", or "text" or "bytes"; the shape; the little-endian contents.
Encoded = tuple[str, tuple[int, ...], bytes]

_TYPED_ARRAYS = frozenset(["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"])
_SOFA_WIDTHS = {"Vec2": 2, "Vec3": 3, "RigidCoord3": 7, "RigidDeriv3": 6}
_EXACT_IN_A_FLOAT = 2**53
_double = struct.Struct("<d").pack


def columns(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A table as one array per column, so that each can be plotted."""
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        for column in value.dtype.names:
            yield from columns(f"{name}[{column}]", value[column])
    else:
        yield name, value


def from_sofa_text(kind: str, value: Any) -> Any:
    """The numbers in a value of SOFA's snapshot proposal, where every value is text."""
    if not isinstance(value, str) or "str" in kind.lower():
        return value
    try:
        numbers = np.array(value.split(), float)
        if not kind.startswith("vector<"):
            return numbers.item() if numbers.size == 1 else numbers if numbers.size else value
        width = next((width for word, width in _SOFA_WIDTHS.items() if word in kind), None)
        return numbers.reshape(-1, width) if width else numbers
    except ValueError:
        return value


def encode(value: Any) -> Encoded:
    """Values that differ give different results."""
    if type(value) is float:
        return "f8", (), _double(value)
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, bytes):
        return "bytes", (), bytes(value)
    if isinstance(value, np.ndarray | np.generic | complex | bool):
        return _array(np.asarray(value))
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return "i8" if value < 2**63 else "u8", (), value.to_bytes(8, "little", signed=value < 0)
    if isinstance(value, tuple) and value and _numeric(value):
        try:
            return _array(np.array(value))
        except ValueError:  # Rows of unequal length.
            pass
    return _text(_spelled(value))


def _numeric(items: tuple[Any, ...]) -> bool:
    return all(
        isinstance(item, float | np.floating)
        or (isinstance(item, int | np.integer) and abs(int(item)) <= _EXACT_IN_A_FLOAT)
        or (isinstance(item, tuple) and _numeric(item))
        for item in items
    )


def _spelled(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_spelled, value))})"
    # Python refuses to print very long integers in decimal.
    return hex(value) if isinstance(value, int) and value.bit_length() > 256 else repr(value)


def _text(text: str) -> Encoded:
    return "text", (), text.encode("utf-8", "backslashreplace")


def _array(array: np.ndarray) -> Encoded:
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], axis=-1)
    code = array.dtype.str[1:].replace("f2", "f4")
    if code in _TYPED_ARRAYS:
        return code, array.shape, array.astype(f"<{code}", copy=False).tobytes()
    if array.dtype.kind in "SU":
        with suppress(ValueError, SystemError):  # A file may hold code points that Python does not.
            return _text(repr(array.tolist()))
    if array.dtype.kind in "mM":
        return _array(array.astype(np.int64))
    if array.dtype.kind == "f":
        return _text(str(array.astype(str).tolist()))
    return "bytes", (), array.tobytes()
