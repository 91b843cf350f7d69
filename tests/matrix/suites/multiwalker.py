"""PettingZoo's multiwalker, whose walkers share one Box2D world."""

import numpy as np
from pettingzoo.sisl import multiwalker_v10

from tests.conformance import Scene, suite


def build():
    env = multiwalker_v10.parallel_env(max_cycles=30)
    env.reset(seed=0)
    return env


def step(env, t):
    rng = np.random.default_rng(t)
    result = env.step({agent: rng.uniform(-1, 1, 4).astype(np.float32) for agent in env.agents})
    return result, None if env.agents else env.reset()


def reseed(env):
    env.reset(seed=99)


TestExact = suite([Scene("multiwalker", build, step, steps=50, disturb=reseed)])
