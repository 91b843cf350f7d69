"""SciPy's native code follows a matrix's indices unchecked, so those from a file must fit."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from simsnap.engines._kit.nodes import require, require_within

import numpy as np


def _compressed(matrix: Any) -> None:
    # On a shallow copy, since the check may replace the arrays.
    copy.copy(matrix).check_format(full_check=True)
    require(np.diff(matrix.indptr) >= 0, "indptr", "decreases")


def _coordinates(matrix: Any) -> None:
    coords = matrix.coords if hasattr(matrix, "coords") else (matrix.row, matrix.col)
    for indices, length in zip(coords, matrix.shape, strict=True):
        require(indices.shape == matrix.data.shape, "the coordinates", "do not fit the data")
        require_within("a coordinate", indices, 0, length)


def _diagonals(matrix: Any) -> None:
    fits = matrix.data.ndim == 2 and matrix.offsets.shape == matrix.data.shape[:1]
    require(fits, "the offsets", "do not fit the data")


def _lists(matrix: Any) -> None:
    height, width = matrix.shape
    require(len(matrix.rows) == len(matrix.data) == height, "the rows", "do not fit the shape")
    for columns, values in zip(matrix.rows, matrix.data, strict=True):
        fits = type(columns) is type(values) is list and len(columns) == len(values)
        require(fits, "a row's columns", "do not fit its data")
        require_within("a column", columns, 0, width)


CHECKS: dict[str, Callable[[Any], None]] = {
    **dict.fromkeys(("csr", "csc", "bsr"), _compressed),
    "coo": _coordinates,
    "dia": _diagonals,
    "lil": _lists,
}
