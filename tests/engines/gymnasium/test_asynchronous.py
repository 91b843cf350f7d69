import copy
import functools

import simsnap
from simsnap.engines.gymnasium import target

import gymnasium as gym
import pytest
from gymnasium.vector import AsyncVectorEnv, async_vector_env

from tests.conformance import as_bytes
from tests.engines.gymnasium.scenes import started


@pytest.fixture
def vector():
    opened = []

    def make(*names, **options):
        makers = [functools.partial(gym.make, name, max_episode_steps=3) for name in names]
        opened.append(started(AsyncVectorEnv(makers, **options)))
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


def test_another_number_of_workers_is_refused(vector):
    with pytest.raises(simsnap.SnapshotError, match="2 workers, and this environment has 1"):
        simsnap.restore(vector("CartPole-v1"), simsnap.save(vector("CartPole-v1", "CartPole-v1")))


def test_a_step_under_way_is_refused(vector):
    env = vector("CartPole-v1")
    env.step_async([0])
    with pytest.raises(simsnap.SnapshotError, match="call `step_wait` first"):
        simsnap.save(env)
    env.step_wait()


def test_a_dead_worker_is_named(vector):
    env = vector("CartPole-v1", "CartPole-v1")
    snap = simsnap.save(env)
    env.processes[1].kill()
    env.processes[1].join()
    with pytest.raises(simsnap.SnapshotError, match="worker 1 has ended"):
        simsnap.restore(env, snap)


def test_a_custom_worker_is_refused(vector):
    def worker(*arguments):
        async_vector_env._async_worker(*arguments)

    with pytest.raises(simsnap.SnapshotError, match="custom `worker`"):
        simsnap.save(vector("CartPole-v1", worker=worker))
