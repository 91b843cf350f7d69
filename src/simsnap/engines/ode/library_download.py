"""Gets `ode-python` a library to load on a machine that has none."""

from __future__ import annotations

import ctypes.util
from pathlib import Path

_SPEC = "libode >=0.16.2,<=0.16.6"


def installed_library() -> Path:
    """conda-forge's ODE, downloaded the first time."""
    from simsnap.engines._kit import conda

    return conda.install("ode", [_SPEC]) / "lib" / "libode.so"


def offer_library() -> None:
    """Answer the one search that `ode-python` makes as it is imported, if that finds nothing."""
    search = ctypes.util.find_library

    def find_library(name: str) -> str | None:
        if name != "ode":
            return search(name)
        ctypes.util.find_library = search
        return search(name) or str(installed_library())

    ctypes.util.find_library = find_library
