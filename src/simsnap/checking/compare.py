"""Compares two values by their bytes, and measures how far apart they are."""

from __future__ import annotations

import math
import struct
from dataclasses import replace
from typing import Any

from simsnap.checking.difference import Difference

import numpy as np

_X87_MANTISSA = 63
_X87_BYTES = 10


def compare_values(path: str, a: Any, b: Any, tolerance: float | None = None) -> Difference | None:
    """How two scalars, strings, arrays, or tuples or lists of them differ; None if they do not.

    With a `tolerance`, numbers of one type that are at most that far apart count as equal.
    """
    if a is b:
        return None
    if type(a) is not type(b):
        return Difference(path, "changed", a, b)
    if isinstance(a, tuple | list):
        return _compare_sequences(path, a, b, tolerance)
    if isinstance(a, int) and not isinstance(a, bool):
        return _compare_integers(path, a, b, tolerance)
    if isinstance(a, float) and struct.pack("d", a) == struct.pack("d", b):
        return None
    if isinstance(a, np.ndarray | np.generic | float | complex):
        return _compare_arrays(path, a, b, tolerance)
    return None if a == b else Difference(path, "changed", a, b)


def _compare_integers(path: str, a: int, b: int, tolerance: float | None) -> Difference | None:
    distance = abs(a - b)
    if distance <= (tolerance or 0):
        return None
    error = float(distance) if distance.bit_length() < 1024 else math.inf
    return Difference(path, "changed", a, b, None, 1, 1, (), a, b, error)


def _compare_sequences(path: str, a: Any, b: Any, tolerance: float | None) -> Difference | None:
    if len(a) != len(b):
        return Difference(path, "changed", a, b)
    parts = [
        (index, part)
        for index, pair in enumerate(zip(a, b, strict=True))
        if (part := compare_values(path, pair[0], pair[1], tolerance))
    ]
    if not parts:
        return None
    index, first = parts[0]
    if first.count is None:
        first = replace(first, first_a=first.a, first_b=first.b)
    errors = [part.max_error for _, part in parts if part.max_error is not None]
    return replace(
        first,
        a=a,
        b=b,
        count=sum(part.count or 1 for _, part in parts),
        size=max(_size(a), _size(b)),
        index=(index, *(first.index or ())),
        max_error=max(errors, default=None),
    )


def _size(value: Any) -> int:
    if isinstance(value, tuple | list):
        return sum(map(_size, value))
    return value.size if isinstance(value, np.ndarray) else 1


def _compare_arrays(path: str, a: Any, b: Any, tolerance: float | None) -> Difference | None:
    x, y = np.asarray(a), np.asarray(b)
    if x.dtype != y.dtype or x.shape != y.shape:
        return Difference(path, "changed", a, b)
    if x.dtype == object:
        return _compare_sequences(path, list(x.flat), list(y.flat), tolerance)
    if x.tobytes() == y.tobytes():
        return None
    differing, errors = _differing(x.ravel(), y.ravel(), tolerance)
    if not differing.any():
        return None
    index = tuple(map(int, np.unravel_index(differing.argmax(), x.shape)))
    first_a, first_b = x[index], y[index]
    error = None if errors is None else float(errors[differing].max())
    count, ulps = int(differing.sum()), _ulps(first_a, first_b)
    return Difference(
        path, "changed", a, b, None, count, x.size, index, first_a, first_b, error, ulps
    )


def _differing(
    x: np.ndarray, y: np.ndarray, tolerance: float | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """For flat arrays: which elements differ, and for numbers each one's absolute error."""
    if x.dtype.names:
        # Field by field, since the padding between fields holds anything.
        differing, largest = np.zeros(len(x), bool), None
        for name in x.dtype.names:
            part, errors = _differing(x[name].ravel(), y[name].ravel(), tolerance)
            differing |= part.reshape(len(x), -1).any(axis=1)
            if errors is not None:
                errors = errors.reshape(len(x), -1).max(axis=1, initial=0)
                largest = errors if largest is None else np.maximum(largest, errors)
        return differing, largest
    differing = (_significant_bytes(x) != _significant_bytes(y)).any(axis=1)
    if x.dtype.kind not in "iufc":
        return differing, None
    errors = _absolute_errors(x, y)
    return differing if tolerance is None else differing & (errors > tolerance), errors


def _significant_bytes(flat: np.ndarray) -> np.ndarray:
    raw: np.ndarray = np.frombuffer(flat.tobytes(), np.uint8).reshape(len(flat), flat.itemsize)
    if flat.dtype.kind in "fc" and np.finfo(flat.dtype).nmant == _X87_MANTISSA:
        # An x87 long double is stored with padding.
        raw = raw[:, np.arange(flat.itemsize) % flat.real.itemsize < _X87_BYTES]
    return raw


def _absolute_errors(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if x.dtype.kind in "iu":
        # Unsigned subtraction wraps to the true distance, which a signed type may not hold.
        high, low = np.maximum(x, y).astype(np.uint64), np.minimum(x, y).astype(np.uint64)
        return np.asarray(high - low, float)
    with np.errstate(all="ignore"):
        errors: np.ndarray = np.abs(x.astype(np.promote_types(x.dtype, float)) - y).astype(float)
        errors[np.isnan(errors)] = np.inf
        errors[(x == y) | (np.isnan(x) & np.isnan(y))] = 0
    return errors


def _ulps(a: Any, b: Any) -> int | None:
    if not isinstance(a, np.floating) or a.itemsize > 8 or math.isnan(a) or math.isnan(b):
        return None
    return abs(_rank(a) - _rank(b))


def _rank(number: np.floating[Any]) -> int:
    """Floats of one sign are ordered as their bits are."""
    magnitude = int(abs(number).view(f"u{number.itemsize}"))
    return -magnitude if number < 0 else magnitude
