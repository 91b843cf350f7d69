"""The scene on which an untested build of PyBullet must prove itself."""

from __future__ import annotations

import math

from simsnap.engines._kit.gate import confirm
from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet.restore_method import replay_because

import pybullet
import pybullet_data


def build() -> int:
    client: int = pybullet.connect(pybullet.DIRECT)
    pybullet.setAdditionalSearchPath(pybullet_data.getDataPath(), physicsClientId=client)
    pybullet.setGravity(0, 0, -9.81, physicsClientId=client)
    for level, model in enumerate(("plane", "cube_small", "cube_small", "cartpole")):
        pybullet.loadURDF(f"{model}.urdf", (0.01 * level, 0, 0.04 * level), physicsClientId=client)
    # Files would fall back on replay, but logs and early connections rely on the same offsets.
    reason = replay_because(_native.connections()[-1].save())
    confirm(not reason, f"its structures differ from those that simsnap knows ({reason})")
    return client


def step(client: int, t: int) -> bytes:
    pybullet.applyExternalForce(1, -1, (math.sin(t), 0, 0), (0, 0, 0), pybullet.LINK_FRAME, client)
    if t % 16 == 0:
        pybullet.setJointMotorControl2(
            3, 1, pybullet.POSITION_CONTROL, math.sin(t), physicsClientId=client
        )
    pybullet.stepSimulation(client)
    poses = [pybullet.getBasePositionAndOrientation(body, client) for body in (1, 2)]
    return repr((poses, pybullet.getJointStates(3, (0, 1), client))).encode()
