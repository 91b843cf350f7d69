"""Shimmy: an environment of gym inside Gymnasium's wrappers, so both libraries at once."""

import gymnasium
import shimmy

from tests.conformance import Scene, suite
from tests.engines.gymnasium.any_version import reseed, started, step


def build():
    gymnasium.register_envs(shimmy)
    return started(gymnasium.make("GymV26Environment-v0", env_id="CartPole-v1"))


TestExact = suite([Scene("CartPole", build, step, save_at=20, steps=60, disturb=reseed)])
