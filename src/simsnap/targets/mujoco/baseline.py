"""MuJoCo's own recipe, which is not exact: `mj_forward` changes the fields that are a step old."""

from __future__ import annotations

from typing import Any

from simsnap.targets.target import Recipe

import mujoco
import numpy as np

# Before MuJoCo 2.3.6 there is no `mj_getState`, and its manual copies these.
_HAS_GET_STATE = hasattr(mujoco, "mj_getState")
_FIELDS = (
    *("qpos", "qvel", "act", "qacc_warmstart", "plugin_state", "ctrl"),
    *("qfrc_applied", "xfrc_applied", "mocap_pos", "mocap_quat", "userdata"),
)
_INTEGRATION = mujoco.mjtState.mjSTATE_INTEGRATION if _HAS_GET_STATE else None


def _get_state(data: Any) -> np.ndarray:
    state = np.empty(mujoco.mj_stateSize(data.model, _INTEGRATION))
    mujoco.mj_getState(data.model, data, state, _INTEGRATION)
    return state


def _set_state(data: Any, state: np.ndarray) -> None:
    mujoco.mj_setState(data.model, data, state, _INTEGRATION)


def _get_fields(data: Any) -> dict[str, Any]:
    return {"time": data.time} | {name: getattr(data, name).copy() for name in _FIELDS}


def _set_fields(data: Any, state: dict[str, Any]) -> None:
    for name, value in state.items():
        setattr(data, name, value)


_save: Any = _get_state if _HAS_GET_STATE else _get_fields
_load: Any = _set_state if _HAS_GET_STATE else _set_fields


def _restore(data: Any, state: Any) -> None:
    _load(data, state)
    mujoco.mj_forward(data.model, data)


RECIPE = Recipe("mj_getState, mj_setState, mj_forward", _save, _restore)
#: Cheaper, but leaves every derived field as the abandoned future had it.
STATE_ONLY = Recipe("mj_getState, mj_setState", _save, _load)


def recipe_for(sim: Any) -> Recipe | None:
    """The recipe, if `sim` is an MjData that has its model."""
    return RECIPE if isinstance(sim, mujoco.MjData) and hasattr(sim, "model") else None
