"""PyBullet: heap capture in memory, and a journal of calls for files.

This runs at `import pybullet`, so it imports little.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING

from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet.hooks import install

if TYPE_CHECKING:
    from simsnap.capture.adapter import Adapter


def on_import(module: ModuleType) -> None:
    """Give each DIRECT connection that is opened from now on a heap and a journal."""
    install(module)


def open_resources() -> list[_native.Connection]:
    """The connections that are open."""
    return _native.connections()


def release_since(before: Sequence[_native.Connection]) -> None:
    """Close a new connection 0 that calls used without an id, so that the next build gets it."""
    for connection in _native.connections():
        if connection.id == 0 and connection.used_by_default and connection not in before:
            sys.modules["pybullet"].disconnect(physicsClientId=0)


def adapter_for(subject: object) -> Adapter | None:
    """The adapter for a class of PyBullet's, or for the module itself."""
    from simsnap.engines.pybullet import adapters

    return adapters.adapter_for(subject)
