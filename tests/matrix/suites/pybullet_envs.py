"""The environments that come with PyBullet. They are written for gym before 0.24."""

import dataclasses
import random

import numpy as np

from tests.conformance import suite
from tests.engines.gymnasium.any_version import scene_of


def with_generators(scene):
    """These draw on the process's own generators."""

    def build():
        random.seed(0)
        np.random.seed(0)
        return {"env": scene.build(), "random": random, "numpy.random": np.random}

    return dataclasses.replace(
        scene,
        build=build,
        step=lambda sim, t: scene.step(sim["env"], t),
        disturb=lambda sim: scene.disturb(sim["env"]),
    )


NAMES = "AntBulletEnv-v0", "CartPoleBulletEnv-v1", "MinitaurBulletEnv-v0", "RacecarBulletEnv-v0"
TestExact = suite([with_generators(scene_of(f"pybullet_envs:{name}", steps=30)) for name in NAMES])
