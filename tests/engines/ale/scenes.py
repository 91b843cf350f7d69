import functools

from simsnap.engines.ale.baseline import RECIPE
from simsnap.engines.gymnasium import target
from simsnap.targets import Recipe

import ale_py
import gymnasium as gym
from gymnasium import wrappers

from tests.conformance import Scene
from tests.engines.gymnasium.any_version import native_vector_step, reseed, started

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def console(game, **settings):
    ale = ale_py.ALEInterface()
    ale.setInt("random_seed", 3)
    for name, value in settings.items():
        ale.setBool(name, value)
    ale.loadROM(ale_py.roms.get_rom_path(game))
    return ale


def frame(ale, t):
    before = ale.getScreen(), ale.getAudio()
    reward = ale.act(target.action(gym.spaces.Discrete(18), t))
    if ale.game_over():
        ale.reset_game()
    return before, reward, ale.getRAM(), ale.lives(), ale.getFrameNumber()


def breakout():
    env = gym.make("ALE/Breakout-v5", frameskip=1, max_num_frames_per_episode=250)
    env = wrappers.AtariPreprocessing(env, frame_skip=2, noop_max=5)
    return started(wrappers.FrameStackObservation(env, 2))


def native_vector():
    options = {"frameskip": 1, "repeat_action_probability": 0.25, "max_num_frames_per_episode": 150}
    return started(gym.make_vec("ALE/Pong-v5", 2, **options))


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
    Scene("native vector", native_vector, native_vector_step, disturb=reseed),
]
