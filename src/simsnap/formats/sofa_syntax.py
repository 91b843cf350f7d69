"""The brackets and commas that SOFA's text has around the numbers of some types."""

from __future__ import annotations

import re

_MATRIX = re.compile(r"\bMat<?([1-9]\d{0,5})(?:x|u?, ?)([1-9]\d{0,5})")
_PUNCTUATION = str.maketrans("[],", "   ")


def punctuated(numbers: str, kind: str, shape: tuple[int, ...]) -> str:
    """The numbers of an array, which are separated by spaces, as SOFA writes a Data of `kind`."""
    matrix, is_list = _MATRIX.search(kind), kind.startswith("SVector<")
    if not (matrix or is_list):
        return numbers
    items = numbers.split()
    if matrix:
        rows = _grouped(items, int(matrix[2]), " ")
        items = [f"[{each}]" for each in _grouped(rows, int(matrix[1]), ",")]
    elif len(shape) > 1 and items:
        items = _grouped(items, shape[-1], " ")
    return f"[{', '.join(items)}]" if is_list else " ".join(items)


def plain(text: str) -> str:
    """The numbers alone."""
    return text.translate(_PUNCTUATION) if "[" in text else text


def _grouped(items: list[str], size: int, separator: str) -> list[str]:
    return [separator.join(items[at : at + size]) for at in range(0, len(items), size)]
