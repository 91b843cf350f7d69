"""PettingZoo's environments on Pymunk. Waterworld is in its releases up to 1.25."""

import functools
import importlib
import os

import numpy as np

from tests.conformance import Scene, suite

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


def build(name, **options):
    env = importlib.import_module(f"pettingzoo.{name}").parallel_env(**options)
    env.reset(seed=0)
    return env


def step(env, t):
    rng = np.random.default_rng(t)
    actions = {
        agent: rng.uniform(-1, 1, env.action_space(agent).shape).astype(np.float32)
        for agent in env.agents
    }
    result = env.step(actions)
    # An observation may be a view of the screen, which the reset draws on.
    seen = {agent: np.array(observation) for agent, observation in result[0].items()}
    return seen, result[1:], None if env.agents else env.reset()


def reseed(env):
    env.reset(seed=99)


PISTONBALL = functools.partial(build, "butterfly.pistonball_v6", n_pistons=5, max_cycles=15)
WATERWORLD = functools.partial(build, "sisl.waterworld_v4", n_sensors=8, max_cycles=30)

TestExact = suite(
    [
        Scene("pistonball", PISTONBALL, step, 22, 20, reseed),
        Scene("waterworld", WATERWORLD, step, 45, 40, reseed),
    ]
)
