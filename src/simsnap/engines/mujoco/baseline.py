"""MuJoCo's own recipe, which is not exact: `mj_forward` changes the fields that are a step old."""

from __future__ import annotations

from typing import Any

from simsnap.targets.target import Recipe

import mujoco
import numpy as np

_INTEGRATION = mujoco.mjtState.mjSTATE_INTEGRATION


def _save(data: Any) -> np.ndarray:
    state = np.empty(mujoco.mj_stateSize(data.model, _INTEGRATION))
    mujoco.mj_getState(data.model, data, state, _INTEGRATION)
    return state


def _set_state(data: Any, state: np.ndarray) -> None:
    mujoco.mj_setState(data.model, data, state, _INTEGRATION)


def _restore(data: Any, state: np.ndarray) -> None:
    _set_state(data, state)
    mujoco.mj_forward(data.model, data)


RECIPE = Recipe("mj_getState, mj_setState, mj_forward", _save, _restore)
#: Cheaper, but leaves every derived field as the abandoned future had it.
STATE_ONLY = Recipe("mj_getState, mj_setState", _save, _set_state)


def recipe_for(sim: Any) -> Recipe | None:
    """The recipe, if `sim` is an MjData."""
    return RECIPE if isinstance(sim, mujoco.MjData) else None
