import copy
import functools
import random

import simsnap
from simsnap.targets.gymnasium import target

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from tests.conformance import as_bytes
from tests.engines.gymnasium.any_version import started


@pytest.fixture
def vector():
    opened = []

    def make(*names, kind=AsyncVectorEnv, **options):
        makers = [functools.partial(gym.make, name, max_episode_steps=3) for name in names]
        opened.append(started(kind(makers, **options)))
        return opened[-1]

    yield make
    for env in opened:
        env.close(terminate=True)


def run(env, count):
    steps = (env.step(target.action(env.action_space, t)) for t in range(count))
    return as_bytes([copy.deepcopy(each) for each in steps])


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_a_pending_reset_comes_back(vector, context):
    env = vector("CartPole-v1", "CartPole-v1", context=context)
    run(env, 3)  # Only the workers' loops know that the next step is a reset.
    snap, seen = simsnap.save(env), env.observations.copy()
    expected = run(env, 6)
    assert run(env, 6) != expected
    simsnap.restore(env, snap)
    assert as_bytes(env.observations) == as_bytes(seen)
    assert run(env, 6) == expected


@pytest.mark.parametrize("shared_memory", [True, False])
@pytest.mark.parametrize("saved_at", [2, 3])
def test_a_restore_between_any_two_points_of_an_episode(vector, shared_memory, saved_at):
    def future(env):
        # A worker that is left out of a partial reset gives its last observation again.
        seen = env.reset(options={"reset_mask": np.array([True, False])})[0]
        return as_bytes(seen), run(env, 5)

    env, never_saved = (vector(*["CartPole-v1"] * 2, shared_memory=shared_memory) for _ in "ab")
    assert run(env, saved_at) == run(never_saved, saved_at)
    snap, expected = simsnap.save(env), future(never_saved)
    for moved_on in range(5):
        run(env, moved_on)
        simsnap.restore(env, snap)
        assert not simsnap.diff(simsnap.save(env), snap)
        assert future(env) == expected
    assert future(env) != expected


def test_a_snapshot_outlives_its_workers(vector):
    env = vector("Hopper-v5", "Hopper-v5")
    run(env, 2)
    snap = simsnap.save(env)
    expected = run(env, 6)
    env.close()
    assert snap["/workers/1/env._elapsed_steps"] == 2
    with pytest.raises(simsnap.SnapshotError, match="closed"):
        simsnap.restore(env, snap)
    other = vector("Hopper-v5", "Hopper-v5")
    simsnap.restore(other, snap)
    assert run(other, 6) == expected


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_if_one_worker_refuses_none_changes(vector):
    source = vector("CartPole-v1", "CartPole-v1")
    run(source, 2)
    env, untouched = (vector("CartPole-v1", "CartPole-v0") for _ in range(2))
    with pytest.raises(simsnap.SnapshotError, match=r"workers/1/env.*its id is CartPole-v1"):
        simsnap.restore(env, simsnap.save(source))
    assert run(env, 6) == run(untouched, 6)


@pytest.mark.parametrize("kind", [AsyncVectorEnv, SyncVectorEnv])
@pytest.mark.parametrize(
    ("option", "refused"),
    [
        ({"autoreset_mode": "SameStep"}, "autoreset_mode=NEXT_STEP, and these have .*SAME_STEP"),
        ({"autoreset_mode": "Disabled"}, "autoreset_mode=NEXT_STEP, and these have .*DISABLED"),
        ({"copy": False}, None),
        ({"observation_mode": "different"}, None),
    ],
)
def test_a_vector_that_was_built_otherwise_is_exact_or_refused(vector, kind, option, refused):
    source = vector("CartPole-v1", "CartPole-v1", kind=kind)
    run(source, 3)
    env = vector("CartPole-v1", "CartPole-v1", kind=kind, **option)
    if refused and kind is AsyncVectorEnv:
        with pytest.raises(simsnap.SnapshotError, match=refused):
            simsnap.restore(env, simsnap.save(source))
    else:
        simsnap.restore(env, simsnap.save(source))
        assert run(env, 9) == run(source, 9)


class Noisy(gym.RewardWrapper):
    def reward(self, reward):
        copy.deepcopy(self)  # As highway-env does, to look ahead.
        return reward + np.random.rand() + random.random()


@pytest.mark.filterwarnings("error")
def test_the_global_generators_of_workers_are_captured():
    env, other = (started(AsyncVectorEnv([lambda: Noisy(gym.make("CartPole-v1"))])) for _ in "ab")
    snap, expected = simsnap.save(env), run(env, 5)
    assert run(other, 5) != expected
    for restored in (env, other):
        simsnap.restore(restored, snap)
        assert run(restored, 5) == expected
        restored.close()


def test_a_warning_in_a_worker_is_given_by_the_parent():
    source, env = (
        started(gym.make_vec("LunarLander-v3", 2, "async", render_mode=mode))
        for mode in (None, "rgb_array")
    )
    with pytest.warns(simsnap.InexactWarning, match="in the workers .* render_mode=None") as caught:
        simsnap.restore(env, simsnap.save(source))
    assert len(caught) == 1
    source.close()
    env.close()


def test_a_dead_worker_is_named(vector):
    env = vector("CartPole-v1", "CartPole-v1")
    snap = simsnap.save(env)
    env.processes[1].kill()
    env.processes[1].join()
    with pytest.raises(simsnap.SnapshotError, match="worker 1 has ended"):
        simsnap.restore(env, snap)
