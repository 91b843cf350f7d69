"""One place where two snapshots differ."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

from simsnap.model.printable import printable
from simsnap.model.summary import brief

import numpy as np


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Difference:
    """One place where two snapshots differ.

    The attributes from `count` on are set where the values can be compared element by element.

    Attributes:
        path: The place in the tree.
        kind: `added`, `removed` or `changed`.
        a: The value in the first snapshot, or None if it has none. A whole node is a `Node`.
        b: The same for the second snapshot.
        aspect: What changed where it is not the value: `class`, `type` or `order`.
        count: How many elements differ.
        size: How many elements there are.
        index: The first element that differs; `()` for a single number.
        first_a: That element in the first snapshot.
        first_b: That element in the second.
        max_error: The largest absolute error. It is infinite between a NaN and a number.
        ulps: How many representable floats apart `first_a` and `first_b` are.
    """

    path: str
    kind: Literal["added", "removed", "changed"]
    a: Any = None
    b: Any = None
    aspect: str | None = None
    count: int | None = None
    size: int | None = None
    index: tuple[int, ...] | None = None
    first_a: Any = None
    first_b: Any = None
    max_error: float | None = None
    ulps: int | None = None

    def __str__(self) -> str:
        return f"{self.kind} {printable(self.path)}: {self.detail}"

    def __repr__(self) -> str:
        return f"<Difference {self}>"

    @property
    def detail(self) -> str:
        """The values and how far apart they are, on one line."""
        if self.kind != "changed":
            return brief(self.b if self.kind == "added" else self.a)
        if self.count is None:
            return f"{self.aspect or ''} {_change(self.a, self.b)}".lstrip()
        change = _change(self.first_a, self.first_b)
        if self.ulps:
            change += f" ({self.ulps:,} ulp{'s' * (self.ulps != 1)})"
        if self.index:
            change = f"{self.count:,} of {self.size:,} differ, first {list(self.index)} {change}"
        if self.max_error:
            change += f", {'largest ' * bool(self.index)}error {self.max_error:.3g}"
        return change

    def to_json(self) -> dict[str, Any]:
        """Give the difference in the form that `simsnap diff --json` prints.

        Returns:
            A dict for `json.dumps`. What strict JSON cannot hold, such as NaN or an array, is text.

        Examples:
            >>> Difference("/arm.x", "changed", 1.0, math.nan).to_json()["b"]
            'nan'
        """
        return {name: _jsonable(getattr(self, name)) for name in self.__dataclass_fields__} | {
            "index": None if self.index is None else list(self.index)
        }


def _change(a: Any, b: Any) -> str:
    sides = [brief(a), brief(b)]
    if sides[0] == sides[1]:
        sides = [f"{brief(each)} ({_fine_print(each)})" for each in (a, b)]
    return " -> ".join(sides)


def _fine_print(value: Any) -> str:
    """What tells apart two values that print alike: a NaN's bits, a length, or a type."""
    if isinstance(value, float | np.floating) and math.isnan(value):
        return f"0x{np.asarray(value).tobytes()[::-1].hex()}"
    if isinstance(value, str | bytes | tuple | list):
        return f"{type(value).__name__} of length {len(value):,}"
    return type(value).__name__


def _jsonable(value: Any) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        value = value.item()
    fits = (
        value is None
        or isinstance(value, str)
        or (isinstance(value, int) and value.bit_length() <= 256)
        or (isinstance(value, float) and math.isfinite(value))
    )
    return value if fits else brief(value)
