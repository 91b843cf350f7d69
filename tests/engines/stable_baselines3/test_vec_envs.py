"""Vector environments on their own, under the suite that every engine passes."""

import functools
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import simsnap

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common import vec_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import BitFlippingEnv

from tests.conformance import Scene, diverges_at, started, suite

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::simsnap.InexactWarning")]


class Counted(gym.Wrapper):
    """A worker's loop keeps the info of the last reset, and sends it with each step."""

    episodes = 0

    def reset(self, **options):
        self.episodes += 1
        return self.env.reset(**options)[0], {"episodes": self.episodes}


def in_workers(start_method="fork"):
    options = {"vec_env_cls": vec_env.SubprocVecEnv, "wrapper_class": Counted}
    env = make_vec_env(
        "CartPole-v1", 2, 0, **options, vec_env_kwargs={"start_method": start_method}
    )
    env = vec_env.VecNormalize(vec_env.VecFrameStack(env, 2))
    env.reset()
    return env


def of_dicts():
    env = make_vec_env(functools.partial(BitFlippingEnv, 4), 2, 0)
    env = vec_env.VecExtractDictObs(vec_env.VecCheckNan(env), "observation")
    env.reset()
    return env


def step(env, t):
    observations, rewards, dones, _ = env.step(np.array([t % 2, t // 3 % 2]))
    return observations, rewards, dones, list(env.unwrapped.reset_infos)


WORKERS = Scene("workers", in_workers, step, steps=60, files=("run.simsnap",))
TestExact = suite([WORKERS, Scene("dicts", of_dicts, step, steps=60, files=())])


@pytest.mark.parametrize(
    "exclude", [["/venv/venv/*remotes", "/venv/venv/processes"], [Connection, BaseProcess]]
)
def test_excluding_the_pipes_still_captures_the_workers(exclude):
    env = started(WORKERS)
    snap = simsnap.save(env, exclude=exclude)
    for t in range(30):
        step(env, t)
    simsnap.restore(env, snap)
    assert diverges_at(WORKERS, env, WORKERS.save_at) is None


def test_a_step_under_way_is_refused_and_can_still_be_finished():
    env = in_workers()
    env.step_async(np.zeros(2, int))
    with pytest.raises(simsnap.UnsupportedError, match="step_wait"):
        simsnap.save(env)
    assert env.step_wait()[0].shape == (2, 8)


def test_a_seed_reaches_the_workers_and_a_snapshot_outlives_them():
    def future(seed):
        simsnap.restore(env, snap, seed=seed)
        return env.reset().tobytes()

    env = in_workers()
    snap = simsnap.save(env)
    first = future(1)
    env.close()
    env = in_workers("forkserver")
    assert first == future(1) != future(2)
    env.close()
