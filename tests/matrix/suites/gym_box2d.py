"""gym 0.26 with box2d-py."""

import gym

from tests.conformance import Scene, suite
from tests.engines.gymnasium.any_version import native_vector_step, reseed, scene_of, started


def landers():
    return started(gym.vector.make("LunarLander-v2", 2))


TestExact = suite(
    [
        # Saved shortly before it touches the ground.
        scene_of("LunarLander-v2", save_at=60, steps=120),
        scene_of("BipedalWalkerHardcore-v3"),
        Scene("async", landers, native_vector_step, save_at=60, steps=60, disturb=reseed),
    ]
)
