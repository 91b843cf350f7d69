"""Which values a datum may have."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

from simsnap.formats import arrays, limits
from simsnap.model import paths
from simsnap.model.errors import FormatError, SnapshotError, UnsupportedError
from simsnap.model.tree import Link, Node
from simsnap.model.unread import UnreadArray

import numpy as np

_NUMPY_SCALARS = {np.dtype(code).type for code in np.typecodes["All"]} - {np.object_}
_IN_TUPLES = {type(None), bool, int, float, complex, str, bytes, tuple, np.record, *_NUMPY_SCALARS}
_IN_DATA = {np.ndarray, UnreadArray, *_IN_TUPLES}


def check(values: Sequence[Any]) -> None:
    """Raise unless a datum may have each of these values."""
    for depth in range(limits.TUPLE_DEPTH + 1):
        kinds = set(map(type, values))
        for kind in kinds:
            check_kind(kind, depth > 0)
        if tuple not in kinds:
            return
        values = list(chain.from_iterable(each for each in values if type(each) is tuple))
    raise FormatError(f"tuples are nested past the limit of {limits.TUPLE_DEPTH}")


def check_kind(kind: type, is_in_tuple: bool) -> None:
    """Raise unless a value of this class may stand there."""
    if kind not in (_IN_TUPLES if is_in_tuple else _IN_DATA):
        raise FormatError(f"a file cannot hold a value of class {kind.__name__} there")


def check_names(names: Sequence[Any]) -> None:
    """Raise unless all of these are plain strings."""
    if not set(map(type, names)) <= {str}:
        raise FormatError("a name, a type or a link's target is not a string")


def blame(root: Node, error: SnapshotError) -> SnapshotError:
    """`error` with the path of the value that no file can hold. Slow, so only after a failure."""
    for path, node in paths.walk(root):
        for name, entry in paths.leaves(node).items():
            try:
                check_names([entry.type, entry.value] if isinstance(entry, Link) else [entry.type])
                check([entry.value])
                if isinstance(entry.value, np.ndarray | np.generic):
                    arrays.describe(entry.value.dtype)
                    arrays.checked_shape(entry.value.shape, entry.value.dtype)
                    arrays.check_characters(np.asarray(entry.value))
            except SnapshotError as found:
                return UnsupportedError(found.cause, f"{path}.{name}")
    return error
