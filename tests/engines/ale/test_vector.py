"""ALE's native vector environment, which it has from 0.11 on."""

import inspect

import simsnap

import gymnasium as gym
import numpy as np
import pytest
from ale_py.vector_env import AtariVectorEnv

from tests.conformance import ROOT, as_bytes
from tests.engines.ale.scenes import native_vector

_OTHER_OPTIONS = {
    "autoreset_mode": "SameStep",
    "repeat_action_probability": 0.5,
    "frameskip": 2,
    "full_action_space": True,
    "episodic_life": True,
    "stack_num": 2,
    "num_envs": 2,
}


def test_the_native_vector_refuses_what_is_under_way():
    env = native_vector()
    snap = simsnap.save(env)
    env.send(np.array([2, 3]))
    for attempt in (lambda: simsnap.save(env), lambda: simsnap.restore(env, snap)):
        with pytest.raises(simsnap.SnapshotError, match="call `recv` first"):
            attempt()
    expected = as_bytes(env.recv())
    simsnap.restore(env, snap)
    assert as_bytes(env.step(np.array([2, 3]))) == expected
    with pytest.raises(simsnap.SnapshotError, match="leave batch_size out"):
        simsnap.save(gym.make_vec("ALE/Pong-v5", 2, batch_size=1))


@pytest.fixture(scope="module")
def plain():
    env = AtariVectorEnv("pong", 1)
    env.reset(seed=1)
    return simsnap.save(env.ale)


@pytest.mark.slow
@pytest.mark.parametrize(
    "option",
    [each for each in _OTHER_OPTIONS if each in inspect.signature(AtariVectorEnv).parameters],
)
def test_one_built_with_other_options_is_refused(plain, option):
    other = AtariVectorEnv("pong", **{"num_envs": 1, option: _OTHER_OPTIONS[option]})
    other.reset(seed=1)
    with pytest.raises(simsnap.SnapshotError, match="with the same options"):
        simsnap.restore(other.ale, plain)


def test_one_that_was_never_reset_takes_a_snapshot():
    def play(env):
        return as_bytes([env.step(np.array([t % 6]))[:4] for t in range(40)])

    env, fresh = (AtariVectorEnv("pong", 1, max_num_frames_per_episode=30) for _ in range(2))
    env.reset(seed=1)
    simsnap.restore(fresh, simsnap.save(env))
    assert play(fresh) == play(env)


def test_a_file_of_the_first_release_restores():
    env, fresh = (AtariVectorEnv("pong", 1) for _ in range(2))
    env.reset(seed=1)
    simsnap.restore(fresh.ale, simsnap.read(ROOT / "tests/stored/ale-vector-1.simsnap"))
    assert not simsnap.diff(simsnap.save(env.ale), simsnap.save(fresh.ale))
