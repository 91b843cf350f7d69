"""PettingZoo and MPE, through the interface in which agents take turns."""

import copy
import functools
import importlib

from simsnap.targets.gymnasium import target

import numpy as np

from tests.conformance import Scene, suite
from tests.engines.gymnasium.any_version import reseed


def build(module):
    env = importlib.import_module(module).env()
    env.reset(seed=0)
    return env


def step(env, t):
    if not env.agents:
        env.reset()
    seen = observation, _, terminated, truncated, _ = copy.deepcopy(env.last())
    if terminated or truncated:
        env.step(None)
    elif isinstance(observation, dict):
        env.step(np.random.default_rng(t).choice(np.flatnonzero(observation["action_mask"])))
    else:
        env.step(target.action(env.action_space(env.agent_selection), t))
    return seen


def scene(module, save_at=30, steps=60):
    name = module.rpartition(".")[2]
    return Scene(name, functools.partial(build, module), step, save_at, steps, disturb=reseed)


TestExact = suite(
    [
        scene("mpe2.simple_tag_v4"),
        scene("pettingzoo.classic.chess_v6"),
        scene("pettingzoo.classic.texas_holdem_v4"),
        scene("pettingzoo.butterfly.cooperative_pong_v6"),
        # By then there are zombies and arrows that a new process lacks.
        scene("pettingzoo.butterfly.knights_archers_zombies_v11", save_at=120),
    ]
)
