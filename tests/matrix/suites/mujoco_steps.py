"""How the tests of suites that are built on MuJoCo drive an environment."""

import functools
import os

import numpy as np

from tests.conformance import Scene

os.environ.setdefault("MUJOCO_GL", "disable")

# A reset before the save, one in the steps that are compared, and one in each detour. They are
# few because in many of these suites a reset compiles a model.
_RESETS = (2, 8, 10_003, 20_003)


def action(t, low, high):
    """An action within the bounds, from the step's number alone."""
    low, high = np.clip(low, -1, 1), np.clip(high, -1, 1)
    return np.random.default_rng(t).uniform(low, high).astype(low.dtype)


def scene(name, build, act, reset):
    """`act(env, t)` takes a step, and `reset(env)` starts an episode; both return observations."""

    def step(env, t):
        return act(env, t), reset(env) if t in _RESETS else None

    return Scene(name, build, step, save_at=5, steps=8, files=("run.simsnap",))


def _started(make):
    env = make()
    env.reset(seed=1)
    return env


def _act(env, t):
    return env.step(action(t, env.action_space.low, env.action_space.high))[:-1]


def gymnasium_scene(name, make):
    """The scene of an environment with Gymnasium's interface."""
    return scene(name, functools.partial(_started, make), _act, lambda env: env.reset()[0])
