"""Where simsnap keeps what it downloads, builds and has checked."""

from __future__ import annotations

import os
import sys
from pathlib import Path

_BELOW_HOME = {"darwin": "Library/Caches", "win32": "AppData/Local"}.get(sys.platform, ".cache")


def cache_folder() -> Path:
    """The cache's folder. It may not exist yet."""
    if chosen := os.environ.get("SIMSNAP_CACHE"):
        return Path(chosen).expanduser().absolute()
    # The XDG specification says to ignore a relative path.
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / _BELOW_HOME) / "simsnap"
