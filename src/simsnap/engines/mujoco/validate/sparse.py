"""MuJoCo's sparse matrices: `NAME_rownnz`, `NAME_rowadr`, `NAME_colind` and `NAME_rowsuper`."""

from __future__ import annotations

from simsnap.engines._kit.nodes import require, require_within
from simsnap.engines.mujoco.layout import Arrays

import numpy as np


def places(arrays: Arrays, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The row of each entry, and where it is stored."""
    counts, starts = arrays[f"{name}_rownnz"], arrays[f"{name}_rowadr"]
    rows = np.arange(len(counts)).repeat(counts)
    return rows, np.arange(len(rows)) + (starts - (counts.cumsum() - counts))[rows]


def entries(arrays: Arrays, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each entry."""
    rows, stored_at = places(arrays, name)
    return rows, arrays[f"{name}_colind"].ravel()[stored_at]


def check(arrays: Arrays, name: str, columns: int, *, in_order: bool = True) -> None:
    """Raise if an index leads outside the matrix. One that is absent passes."""
    counts, starts = arrays.get(f"{name}_rownnz"), arrays.get(f"{name}_rowadr")
    indices = arrays.get(f"{name}_colind")
    if counts is None or starts is None or indices is None:
        require(counts is starts is indices, name, "is incomplete")
        return
    require_within(f"{name}_rownnz", counts, 0, columns + 1)
    require_within(f"{name}_rowadr", starts, 0, indices.size + 1 - counts)
    require(counts.sum() <= indices.size, f"{name}_rownnz", "counts too many entries")
    rows, found = entries(arrays, name)
    require_within(f"{name}_colind", found, 0, columns)
    if in_order:
        require(
            (found[1:] > found[:-1]) | (rows[1:] > rows[:-1]), f"{name}_colind", "is out of order"
        )


def check_supernodes(arrays: Arrays, name: str) -> None:
    """A supernode is a run of rows with the same columns."""
    if (joined := arrays.get(f"{name}_rowsuper")) is not None:
        require_within(f"{name}_rowsuper", joined, 0, np.arange(len(joined), 0, -1))
        follows = (np.diff(arrays[f"{name}_rownnz"]) == 0) & (np.diff(joined) == -1)
        require(follows[joined[:-1] > 0], f"{name}_rowsuper", "joins rows that differ")
