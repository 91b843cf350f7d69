"""Scenes that need nothing but Gymnasium or gym, in any version. Suites' tests build on them."""

import copy
import functools
import importlib
import importlib.util
import os

from simsnap.engines.gymnasium import episodes
from simsnap.targets.gymnasium import target

from tests.conformance import Scene

os.environ.setdefault("MUJOCO_GL", "disable")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
# Else SDL takes SIGTERM, and forked workers can no longer be terminated.
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")


def library():
    """Gymnasium, or gym where that is all there is."""
    return importlib.import_module("gymnasium" if importlib.util.find_spec("gymnasium") else "gym")


def started(env):
    episodes.reset_with_seed(env, 0)
    env.action_space.seed(0)
    return env


def without_clock(info):
    """RecordEpisodeStatistics reports wall-clock time, which no run repeats."""
    if isinstance(info, dict):
        return {key: without_clock(value) for key, value in info.items() if key != "t"}
    return info


def step(env, t):
    result = target.step(env, t)
    return {**result, "info": without_clock(result["info"])}, env.action_space.sample()


def native_vector_step(env, t):
    *result, info = env.step(target.action(env.action_space, t))
    return copy.deepcopy((result, without_clock(info)))


def reseed(env):
    episodes.reset_with_seed(env, 99)


def _built(name):
    return started(target.build(name))


def scene_of(name, **options):
    """The scene of an id, as the command takes it: `ID` or `MODULE:ID`."""
    options = {"step": step, "save_at": 20, "steps": 60, "disturb": reseed, **options}
    return Scene(name.rpartition(":")[2], functools.partial(_built, name), **options)
