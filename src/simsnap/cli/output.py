"""Keeps standard output for the command's own report."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator

from simsnap.platform.c_library import C_LIBRARY


@contextlib.contextmanager
def output_to_stderr() -> Iterator[None]:
    """Engines and child processes print too, and that must not get into the report."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        C_LIBRARY.fflush(None)
        os.dup2(kept, 1)
        os.close(kept)
