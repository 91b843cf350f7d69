"""Keeps Python's cycle collector out of the way while a tree is built."""

from __future__ import annotations

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused() -> Iterator[None]:
    """Each collection would visit the whole growing tree, which doubles the time for a large one.

    The switch is process-wide, so a background writer leaves it alone.
    """
    pause = gc.isenabled() and threading.current_thread() is threading.main_thread()
    if pause:
        gc.disable()
    try:
        yield
    finally:
        if pause:
            gc.enable()
