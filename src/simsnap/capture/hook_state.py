"""Makes what a user's `save_internal_state` returns safe for a snapshot to keep."""

from __future__ import annotations

import array
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

_DEEPEST_STATE, _LARGEST_STATE = 3, 64


def keepable(save: Callable[[Any], Any], obj: Any) -> Any:
    """The state that `save` gives for `obj`."""
    return _with_copies(save(obj), getattr(obj, "__dict__", {}).values(), _DEEPEST_STATE)


def _with_copies(state: Any, attributes: Iterable[Any], depth: int) -> Any:
    """`state` with a copy of each array that a hook has laid over another object's buffer.

    A snapshot that kept the view would stop the buffer from being resized.
    """
    cls = type(state)
    if cls not in (np.ndarray, tuple, list, dict) or any(state is each for each in attributes):
        return state
    if cls is np.ndarray:
        base = state.base
        while isinstance(base, np.ndarray):
            base = base.base
        return state.copy("K") if isinstance(base, memoryview | bytearray | array.array) else state
    if not depth or len(state) > _LARGEST_STATE:
        return state
    old = list(state.values() if cls is dict else state)
    new = [_with_copies(each, attributes, depth - 1) for each in old]
    if all(map(operator.is_, old, new)):
        return state
    return dict(zip(state, new, strict=True)) if cls is dict else cls(new)
