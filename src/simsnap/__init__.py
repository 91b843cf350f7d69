"""Save a running simulation and restore it, bit for bit."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from simsnap import engines as _engines  # noqa: F401  (must see engines being imported)
from simsnap.model.errors import InexactWarning, SnapshotError
from simsnap.model.snapshot import Snapshot

# Loaded on first use, to keep `import simsnap` short.
_LAZY = {
    "read": "simsnap.formats",
    "SnapshotManager": "simsnap.manager",
    "diff": "simsnap.checking.diff",
    "verify": "simsnap.checking.verify",
    "branch": "simsnap.branching",
}
_SUBMODULES = ("ode", "sofa", "testing")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _LAZY:
        return getattr(importlib.import_module(_LAZY[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
