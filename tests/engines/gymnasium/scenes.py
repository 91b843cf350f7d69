import copy
import functools

from simsnap.targets import Recipe
from simsnap.targets.gymnasium import target
from simsnap.targets.mujoco.baseline import RECIPE

import gymnasium as gym
import numpy as np
from gymnasium import wrappers

from tests.conformance import Scene
from tests.engines.gymnasium.any_version import reseed, started, step, without_clock


def wrapped():
    env = gym.make("Pendulum-v1", max_episode_steps=57)
    env = wrappers.RescaleAction(wrappers.StickyAction(env, 0.3), np.float32(-1), np.float32(1))
    env = wrappers.TransformReward(wrappers.NormalizeReward(env), lambda reward: reward / 2)
    env = wrappers.DelayObservation(wrappers.NormalizeObservation(env), 2)
    env = wrappers.MaxAndSkipObservation(wrappers.TimeAwareObservation(env), 2)
    return started(wrappers.RecordEpisodeStatistics(wrappers.FrameStackObservation(env, 3)))


def vector(name, mode, **options):
    env = gym.make_vec(name, 3, mode, vector_kwargs=options)
    env = wrappers.vector.NormalizeReward(wrappers.vector.RecordEpisodeStatistics(env))
    return started(env)


def vector_step(env, t):
    *result, info = env.step(target.action(env.action_space, t))
    # An environment left out of a partial reset gives its last observation again.
    again = env.reset(options={"reset_mask": np.arange(3) == t % 3}) if t % 20 == 0 else None
    return copy.deepcopy((result, without_clock(info), again))


def control(domain, task):
    from dm_control import suite

    env = suite.load(domain, task, task_kwargs={"random": 0, "time_limit": 2})
    env.reset()
    return env


def control_step(env, t):
    spec = env.action_spec()
    result = env.step(np.random.default_rng(t).uniform(spec.minimum, spec.maximum))
    return int(result.step_type), result.reward, copy.deepcopy(result.observation)


def made(name, **options):
    return started(gym.make(name, **options))


_ENGINE_ONLY = Recipe(
    RECIPE.name,
    lambda env: RECIPE.save(env.unwrapped.data),
    lambda env, saved: RECIPE.restore(env.unwrapped.data, saved),
)

SCENES = [
    Scene("Ant", functools.partial(made, "Ant-v5"), step, disturb=reseed, inexact=_ENGINE_ONLY),
    Scene("wrappers", wrapped, step, disturb=reseed),
    Scene(
        "sync",
        functools.partial(vector, "Blackjack-v1", "sync", autoreset_mode="SameStep"),
        vector_step,
        disturb=reseed,
    ),
    Scene(
        "async",
        functools.partial(vector, "CartPole-v1", "async", shared_memory=False),
        vector_step,
        disturb=reseed,
    ),
    Scene("dm_control", functools.partial(control, "reacher", "hard"), control_step),
]
