"""gym-pusht builds a new space, with a collision handler, at each reset."""

import math

import numpy as np

from tests.conformance import Scene, suite
from tests.engines.gymnasium.any_version import library, reseed, started


def build(obs_type):
    env = library().make("gym_pusht:gym_pusht/PushT-v0", obs_type=obs_type, max_episode_steps=25)
    return started(env)


def push(env, t):
    """Aims near the block, since random actions seldom touch it."""
    aim = np.array(env.unwrapped.block.position) + 30 * np.array([math.sin(t), math.cos(t / 3)])
    result = env.step(aim.astype(np.float32))
    return result, env.reset() if result[2] or result[3] else None


TestExact = suite(
    [
        Scene(obs_type, lambda obs_type=obs_type: build(obs_type), push, 35, steps, reseed)
        for obs_type, steps in (("state", 40), ("pixels_agent_pos", 18))
    ]
)


def test_the_block_is_being_pushed_at_the_save():
    env = build("state")
    assert [push(env, t) for t in range(35)][-1][0][4]["n_contacts"] > 0
