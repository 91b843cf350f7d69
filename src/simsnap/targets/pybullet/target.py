"""The target `model.urdf`: the model is dropped on a plane while its motors wave."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from simsnap.model.errors import SnapshotError
from simsnap.targets import Target
from simsnap.targets.pybullet.baseline import SAVE_STATE

import pybullet
import pybullet_data
from pybullet_utils.bullet_client import BulletClient

# Motors get new targets this seldom, so that old targets are part of the state.
_STEPS_PER_TARGET = 16
_DROP_HEIGHT = 0.05


def target(argument: str) -> Target:
    """The target for the URDF file at `argument`."""
    return Target(argument, partial(_build, argument), _step, SAVE_STATE)


def _build(path: str) -> BulletClient:
    client = BulletClient(pybullet.DIRECT)
    client.setAdditionalSearchPath(pybullet_data.getDataPath())
    try:
        model = client.loadURDF(path)
    except pybullet.error:
        raise SnapshotError(
            "PyBullet cannot load it as URDF; check its XML, line ends (LF or CRLF) and mesh paths",
            path,
        ) from None
    lowest = min(
        client.getAABB(model, link)[0][2] for link in range(-1, client.getNumJoints(model))
    )
    (x, y, z), orientation = client.getBasePositionAndOrientation(model)
    client.resetBasePositionAndOrientation(model, (x, y, z - lowest + _DROP_HEIGHT), orientation)
    client.createMultiBody(0, client.createCollisionShape(pybullet.GEOM_PLANE))
    client.setGravity(0, 0, -9.81)
    return client


def _step(client: BulletClient, t: int) -> Any:
    model = 0
    joints = range(client.getNumJoints(model))
    if t % _STEPS_PER_TARGET == 0:
        for joint in joints:
            if client.getJointInfo(model, joint)[2] in (
                pybullet.JOINT_REVOLUTE,
                pybullet.JOINT_PRISMATIC,
            ):
                angle = 0.5 * math.sin(0.05 * t + joint)
                client.setJointMotorControl2(
                    model, joint, pybullet.POSITION_CONTROL, angle, force=50
                )
    push = client.getDynamicsInfo(model, -1)[0] * math.sin(0.1 * t)
    client.applyExternalForce(model, -1, (push, 0, 0), (0, 0, 0), pybullet.LINK_FRAME)
    client.stepSimulation()
    return (
        client.getBasePositionAndOrientation(model),
        client.getBaseVelocity(model),
        [client.getJointState(model, joint)[:2] for joint in joints],
    )
