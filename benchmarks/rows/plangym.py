"""plangym's `get_state` and `set_state`, beside simsnap on the same plangym environments."""

from functools import partial

from simsnap.targets import Recipe, Target
from simsnap.targets.gymnasium import target as gym

import plangym

from benchmarks.row import Row

NAMES = ("CartPole-v1", "Ant-v5", "Humanoid-v5", "LunarLander-v3", "ALE/Breakout-v5")
PEER = Recipe(
    "get_state, set_state", lambda env: env.get_state(), lambda env, state: env.set_state(state)
)


def build(name):
    env = plangym.make(name, render_mode=None)
    env.gym_env.reset(seed=0)
    return env


def step(env, t):
    return gym.step(env.gym_env, t)


ROWS = [Row(Target(f"plangym, {name}", partial(build, name), step, PEER)) for name in NAMES]
