"""dm_control's manipulation tasks, which hold their MJCF models beside the compiled ones."""

import functools
import os

from simsnap.targets import Recipe, Target

import numpy as np

from benchmarks.row import Row


def build(task):
    os.environ.setdefault("MUJOCO_GL", "disable")
    from dm_control import manipulation

    env = manipulation.load(task, seed=1)
    env.reset()
    return env


def step(env, t):
    bounds = env.action_spec()
    return env.step(bounds.maximum * np.sin(t / 5 + np.arange(len(bounds.maximum))) / 2).observation


def _set_state(env, state):
    with env.physics.reset_context():
        env.physics.set_state(state)


PEER = Recipe("physics.get_state, set_state", lambda env: env.physics.get_state(), _set_state)
ROWS = [
    Row(Target(f"dm_control, {task}", functools.partial(build, task), step, PEER), warm_up=10)
    for task in ("reach_site_features", "lift_brick_features", "stack_3_bricks_features")
]
