import functools

from simsnap.targets import Recipe
from simsnap.targets.ale.baseline import RECIPE
from simsnap.targets.gymnasium import target

import ale_py
import gymnasium as gym
from gymnasium import wrappers

from tests.conformance import Scene
from tests.engines.ale.consoles import console, frame
from tests.engines.gymnasium.any_version import native_vector_step, reseed, started


def breakout():
    env = gym.make("ALE/Breakout-v5", frameskip=1, max_num_frames_per_episode=250)
    env = wrappers.AtariPreprocessing(env, frame_skip=2, noop_max=5)
    return started(wrappers.FrameStackObservation(env, 2))


def native_vector():
    options = {"frameskip": 1, "repeat_action_probability": 0.25, "max_num_frames_per_episode": 150}
    env = started(gym.make_vec("ALE/Pong-v5", 2, **options))
    env.reset(seed=1)  # ALE 0.11.0 takes a seed of 0 for none.
    return env


_CLONE = Recipe(
    RECIPE.name,
    lambda env: RECIPE.save(env.unwrapped.ale),
    lambda env, saved: RECIPE.restore(env.unwrapped.ale, saved),
)

SCENES = [
    Scene("Breakout", breakout, target.step, disturb=reseed, inexact=_CLONE),
    Scene(
        "slices and sound",
        functools.partial(console, "montezuma_revenge", sound_obs=True),
        frame,
        inexact=RECIPE,
    ),
]
if hasattr(ale_py, "ALEVectorInterface"):
    SCENES.append(Scene("native vector", native_vector, native_vector_step, disturb=reseed))
