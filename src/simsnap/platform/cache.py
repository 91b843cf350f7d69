"""Where simsnap keeps what it downloads, builds and has checked."""

from __future__ import annotations

import os
from pathlib import Path


def cache_folder() -> Path:
    """The cache's folder. It may not exist yet."""
    if chosen := os.environ.get("SIMSNAP_CACHE"):
        return Path(chosen).expanduser().absolute()
    # The XDG specification says to ignore a relative path.
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "simsnap"
