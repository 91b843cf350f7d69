"""Gymnasium's Box2D environments, with episodes short enough that resets are frequent."""

import warnings

import gymnasium
import numpy as np


def make(name, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        env = gymnasium.make(name, **options)
    env.reset(seed=3)
    return env


def step(env, t):
    rng, space = np.random.default_rng(t), env.action_space
    if isinstance(space, gymnasium.spaces.Discrete):
        action = int(rng.integers(space.n))
    else:
        action = rng.uniform(space.low, space.high).astype(space.dtype)
    observation, reward, terminated, truncated, _ = env.step(action)
    first = env.reset()[0] if terminated or truncated else None
    return observation, float(reward), bool(terminated), truncated, first


def step_and_render(env, t):
    """Rendering is what makes the lander's exhaust particles come and go."""
    return step(env, t), env.render()[::8, ::8] if t % 4 == 0 else None


def reset(env):
    env.reset()
