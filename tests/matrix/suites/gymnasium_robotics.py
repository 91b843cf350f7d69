"""Gymnasium-Robotics: goal environments, and a hand whose task edits the model."""

import functools

from tests.conformance import suite
from tests.matrix.suites.mujoco_steps import gymnasium_scene


def make(name):
    import gymnasium

    return gymnasium.make(f"gymnasium_robotics:{name}")


NAMES = ("AntMaze_UMaze-v5", "AdroitHandDoor-v1")
TestExact = suite([gymnasium_scene(name, functools.partial(make, name)) for name in NAMES])
