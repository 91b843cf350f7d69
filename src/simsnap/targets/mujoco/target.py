"""The target `model.xml`."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

from simsnap.engines.mujoco.ownership import KNOWS_ITS_MODEL
from simsnap.model.errors import SnapshotError
from simsnap.targets.mujoco.baseline import RECIPE
from simsnap.targets.target import Target

import mujoco
import numpy as np

_COMPARED = ("qpos", "qvel", "act", "qacc", "xpos", "sensordata", "qfrc_constraint")


class _DataWithModel(mujoco.MjData):  # type: ignore[misc]
    """For the versions whose MjData has no `model`."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.model = model


def make_data(model: Any) -> Any:
    """An MjData that has its `model`, on any version."""
    return mujoco.MjData(model) if KNOWS_ITS_MODEL else _DataWithModel(model)


def target(argument: str) -> Target:
    """An MJCF model, driven by controls that depend on the step's number alone."""
    build(argument)
    return Target(Path(argument).name, functools.partial(build, argument), step, RECIPE)


def build(path: str) -> Any:
    """An MjData at the model's first keyframe, if it has one."""
    try:
        model = mujoco.MjModel.from_xml_path(path)
    except (ValueError, mujoco.FatalError) as error:
        raise SnapshotError(
            f"MuJoCo cannot load it: {' '.join(str(error).split())}", path
        ) from error
    data = make_data(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    return data


def step(data: Any, t: int) -> dict[str, Any]:
    """Sweep each control over its range, or from -1 to 1 if it has none, and step once."""
    model = data.model
    if model.nu:
        limited = model.actuator_ctrllimited[:, None]
        low, high = np.where(limited, model.actuator_ctrlrange, (-1.0, 1.0)).T
        index = np.arange(model.nu)
        wave = np.sin(t * 0.05 * (1 + 0.37 * (index % 7)) + index)
        data.ctrl[:] = low + (high - low) * (wave + 1) / 2
    mujoco.mj_step(model, data)
    return {"time": data.time} | {name: getattr(data, name).copy() for name in _COMPARED}
