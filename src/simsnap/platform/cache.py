"""Where simsnap keeps what it downloads, builds and has checked."""

from __future__ import annotations

import os
from pathlib import Path


def cache_folder() -> Path:
    """The cache's folder. It may not exist yet."""
    if chosen := os.environ.get("SIMSNAP_CACHE"):
        return Path(chosen).expanduser().absolute()
    import platformdirs  # Slow to import, and most programs never get here.

    return platformdirs.user_cache_path("simsnap", appauthor=False, opinion=False).absolute()
