"""What an adapter keeps beside each live object."""

from __future__ import annotations

import weakref
from typing import TypeVar

T = TypeVar("T")


def keep(table: dict[int, T], obj: object, value: T) -> T:
    """Enter `value` under `id(obj)` for as long as `obj` lives."""
    weakref.finalize(obj, table.pop, id(obj), None).atexit = False
    return table.setdefault(id(obj), value)
