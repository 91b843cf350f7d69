"""Save a running simulation and restore it, bit for bit."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from simsnap import engines as _engines  # noqa: F401  (must see engines being imported)
from simsnap.capture.adapter import Adapter
from simsnap.capture.registry import register
from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.model.errors import (
    FormatError,
    InexactWarning,
    MismatchError,
    PathError,
    SnapshotError,
    UnsupportedError,
)
from simsnap.model.snapshot import Formats, Snapshot

if TYPE_CHECKING:
    from simsnap.branching import Pool, RolloutError, branch
    from simsnap.capture.copy import copy
    from simsnap.checking.diff import diff
    from simsnap.formats import StorageError, read
    from simsnap.manager import DamagedFileWarning, SnapshotManager
    from simsnap.verification import verify

__all__ = [
    "Adapter",
    "DamagedFileWarning",
    "FormatError",
    "InexactWarning",
    "MismatchError",
    "PathError",
    "Pool",
    "RolloutError",
    "Snapshot",
    "SnapshotError",
    "SnapshotManager",
    "StorageError",
    "UnsupportedError",
    "branch",
    "copy",
    "diff",
    "read",
    "register",
    "restore",
    "save",
    "verify",
]

# Loaded on first use, to keep `import simsnap` short.
_LAZY = {
    "copy": "simsnap.capture.copy",
    "read": "simsnap.formats",
    "SnapshotManager": "simsnap.manager",
    "diff": "simsnap.checking.diff",
    "verify": "simsnap.verification",
    "branch": "simsnap.branching",
    "Pool": "simsnap.branching",
    "RolloutError": "simsnap.branching",
    "StorageError": "simsnap.formats",
    "DamagedFileWarning": "simsnap.manager",
}
_SUBMODULES = ("ode", "sb3", "sofa", "testing")


def _formats() -> Formats:
    from simsnap.formats import files

    return files


Snapshot._formats = _formats


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _LAZY:
        return globals().setdefault(name, getattr(importlib.import_module(_LAZY[name]), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
