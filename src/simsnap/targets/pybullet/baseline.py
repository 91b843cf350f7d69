"""PyBullet's own way to save and restore."""

from __future__ import annotations

from typing import Any

from simsnap.engines.pybullet.hooks import ClientId
from simsnap.targets import Recipe

import pybullet
from pybullet_utils.bullet_client import BulletClient


def recipe_for(sim: Any) -> Recipe | None:
    """`saveState` and `restoreState`, if `sim` is a client, its id or the module."""
    is_client = sim is pybullet or isinstance(sim, BulletClient | ClientId)
    return SAVE_STATE if is_client else None


class _SavedState:
    """PyBullet keeps a state until it is told to drop it."""

    def __init__(self, sim: Any) -> None:
        self.client = 0 if sim is pybullet else sim if isinstance(sim, int) else sim._client
        self.id = pybullet.saveState(self.client)

    def __del__(self) -> None:
        connection = getattr(self.client, "connection", None)
        if hasattr(self, "id") and connection and connection.is_open:
            pybullet.removeState(self.id, self.client)


def _restore(sim: Any, saved: _SavedState) -> None:
    pybullet.restoreState(saved.id, physicsClientId=saved.client)


SAVE_STATE = Recipe("saveState, restoreState", _SavedState, _restore)
