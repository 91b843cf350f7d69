"""The one release of Pymunk whose private layout is known."""

from __future__ import annotations

from simsnap.model.errors import UnsupportedError
from simsnap.model.snapshot import Engine

import pymunk

ENGINE = Engine("pymunk", "7.4.0")
_MUNK2D_COMMIT = "47e051689dcd747ad0cc329669d0768767279101"


def require_confirmed() -> None:
    """Refuse any other release."""
    if pymunk.version != ENGINE.version or not pymunk.chipmunk_version.endswith(_MUNK2D_COMMIT):
        raise UnsupportedError(
            f"Pymunk {pymunk.version} (Munk2D {pymunk.chipmunk_version}) is not a confirmed "
            f"version; install pymunk=={ENGINE.version}"
        )
