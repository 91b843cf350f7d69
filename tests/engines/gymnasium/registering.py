"""Registers an id when it is imported, as a suite does."""

from tests.engines.gymnasium.any_version import library

gym = library()
gym.envs.register(
    "ShortPole-v0",
    entry_point=f"{gym.__name__}.envs.classic_control:CartPoleEnv",
    max_episode_steps=7,
)
