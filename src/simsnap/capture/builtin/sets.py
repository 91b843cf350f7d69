"""The gate for sets, whose hash tables the native walk copies.

The order of a set's items, and the item that `pop` takes, depend on the set's whole history. No
call of Python's reads or sets that, so `native/sets.cpp` uses the struct in CPython's header.
"""

from __future__ import annotations

import sys

from simsnap.capture import _native
from simsnap.model.errors import UnsupportedError


def confirm_layout() -> None:
    """Raise unless a set with a history can be copied so that it goes on as the original does."""
    original = set(range(0, 400, 8))
    original.difference_update(range(0, 400, 24))
    original.pop()
    twin = _native.copy_set(original)
    for each in (original, twin):
        each.update((24, 1000))
        each.pop()
    if list(original) != list(twin) or set(list(original)) != twin:  # noqa: C414
        raise UnsupportedError(
            f"a set cannot be captured on Python {sys.version.split()[0]}, which lays it out in "
            "a way that simsnap does not know; use a dict or a list"
        )
