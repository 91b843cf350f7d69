"""PyBullet: a moving arm beside twelve stacked cubes."""

import math

from simsnap.targets import Target
from simsnap.targets.pybullet.baseline import SAVE_STATE

import pybullet
import pybullet_data
from pybullet_utils.bullet_client import BulletClient

from benchmarks.row import Row

ARM = 1
JOINTS = range(7)


def build():
    client = BulletClient(pybullet.DIRECT)
    client.setAdditionalSearchPath(pybullet_data.getDataPath())
    client.setGravity(0, 0, -9.81)
    client.loadURDF("plane.urdf")
    client.loadURDF("kuka_iiwa/model.urdf", useFixedBase=True)
    for index in range(12):
        position = (0.45 + 0.06 * (index % 2), 0.06 * (index // 2 % 2), 0.03 + 0.055 * (index // 4))
        client.loadURDF("cube_small.urdf", position)
    return client


def step(client, t):
    targets = [math.sin(0.01 * t + joint) for joint in JOINTS]
    client.setJointMotorControlArray(ARM, JOINTS, pybullet.POSITION_CONTROL, targets)
    client.stepSimulation()
    return client.getJointStates(ARM, JOINTS)


ROWS = [
    Row(
        Target("PyBullet, arm and 12 cubes", build, step, SAVE_STATE),
        charted=True,
        snapshots_per_gigabyte=1000,
    )
]
