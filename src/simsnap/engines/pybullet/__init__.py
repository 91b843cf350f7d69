"""PyBullet: heap capture in memory, and a journal of calls for files.

This runs at `import pybullet`, so it imports little.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING

from simsnap.engines.pybullet import _native, hooks
from simsnap.engines.pybullet.call_effects import ON_A_WORLD

if TYPE_CHECKING:
    from simsnap.capture.adapter import Adapter


def on_import(module: ModuleType) -> None:
    """Give each DIRECT connection a heap and a journal."""
    hooks.install(module)


def open_resources() -> list[_native.Connection]:
    """The connections that are open."""
    return _native.connections()


def release_since(before: Sequence[_native.Connection]) -> None:
    """Close a new connection 0 that calls used without an id, so that the next build gets it."""
    for connection in _native.connections():
        if connection.id == 0 and connection.used_by_default and connection not in before:
            sys.modules["pybullet"].disconnect(physicsClientId=0)


def implied_by(names: set[str], users: Sequence[object], held: Sequence[object]) -> object | None:
    """The worlds that a simulation's code uses by calling these functions of the module."""
    if not (names := names & ON_A_WORLD) or not (hooks.problem or _native.open_ids()):
        return None
    _pass_gate()
    from simsnap.engines.pybullet.implied_worlds import used_worlds

    return used_worlds(names, users, held)


def adapter_for(subject: object) -> Adapter | None:
    """The adapter for a class of PyBullet's, or for the module itself."""
    _pass_gate()
    from simsnap.engines.pybullet import adapters

    return adapters.adapter_for(subject)


def _pass_gate() -> None:
    from simsnap.engines.pybullet.compat import GATE

    GATE.tier()
