import contextlib
import copy
import functools
import random
import sys
import warnings

import simsnap
from simsnap.engines._kit.worker_agent import AGENT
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*out of date")
def test_if_one_worker_refuses_none_changes(vector):
    source = vector("CartPole-v1", "CartPole-v1")
    run(source, 2)
    env, untouched = (vector("CartPole-v1", "CartPole-v0") for _ in range(2))
    with pytest.raises(simsnap.SnapshotError, match=r"workers/1/env.*its id is CartPole-v1"):
        simsnap.restore(env, simsnap.save(source))
    assert run(env, 6) == run(untouched, 6)


@pytest.mark.slow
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


@pytest.mark.filterwarnings("error::simsnap.InexactWarning")
def test_the_global_generators_of_workers_are_captured():
    env, other = (started(AsyncVectorEnv([lambda: Noisy(gym.make("CartPole-v1"))])) for _ in "ab")
    snap, expected = simsnap.save(env), run(env, 5)
    assert run(other, 5) != expected
    for restored in (env, other):
        simsnap.restore(restored, snap)
        assert run(restored, 5) == expected
        restored.close()


@pytest.mark.slow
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
    never_saved = vector("CartPole-v1")
    never_saved.processes[0].kill()
    never_saved.processes[0].join()
    with pytest.raises(simsnap.SnapshotError, match="worker 0 has ended"):
        simsnap.save(never_saved)


def test_snapshots_outlive_workers_that_raise_or_are_terminated(vector):
    for end in (lambda env: env.close(terminate=True), lambda env: env.step(np.array([0, 7]))):
        env, other = (vector("CartPole-v1", "CartPole-v1") for _ in "ab")
        run(env, 2)
        snap, expected = simsnap.save(env), run(env, 7)
        with contextlib.suppress(AssertionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            end(env)
        assert env.closed or env.parent_pipes[1] is None
        simsnap.restore(other, snap)
        assert run(other, 7) == expected


def test_a_snapshot_in_a_killed_worker_is_said_to_be_lost(vector):
    env = vector("CartPole-v1", "CartPole-v1")
    snap = simsnap.save(env)
    env.processes[1].kill()
    with pytest.raises(simsnap.SnapshotError, match="workers/1: the worker was killed"):
        snap["/.num_envs"]


def test_a_snapshot_can_be_read_while_a_step_is_under_way(vector):
    env, untouched = (vector("CartPole-v1", "CartPole-v1", shared_memory=False) for _ in "ab")
    snap, actions = simsnap.save(env), np.array([0, 1])
    env.step_async(actions)
    assert snap["/workers/0/env._elapsed_steps"] == 0
    assert as_bytes(env.step_wait()) == as_bytes(untouched.step(actions))


class Logged(gym.Wrapper):
    """Has a part that cannot be saved, and one that should not be."""

    class Log(list):
        pass

    def __init__(self):
        super().__init__(gym.make("CartPole-v1"))
        self.feed, self.log = (n for n in range(1000)), self.Log()

    def step(self, action):
        self.log.append(next(self.feed))
        return self.env.step(action)

    def snapshots_held(self):
        return len(getattr(self, AGENT)._saved)

    def draw(self):
        # In a way that reading the code does not show.
        return sys.modules["numpy.random"].rand()


@pytest.fixture
def logged():
    envs = [started(AsyncVectorEnv([Logged] * 2)) for _ in "ab"]
    yield envs
    for env in envs:
        env.close()


def test_exclude_reaches_into_workers(logged):
    env, other = logged
    with pytest.raises(simsnap.UnsupportedError, match=r"workers/1/env.feed"):
        simsnap.save({"envs": env}, exclude=["/envs/workers/0/env.feed"])
    for wrong in ("/workers/0/env.nothing", "/workers/2/env.feed", "/workers/0"):
        with pytest.raises(simsnap.PathError, match="cannot be excluded"):
            simsnap.save(env, exclude=[wrong])
    snap = simsnap.save({"envs": env}, exclude=["/envs/workers/*/env.feed", Logged.Log])
    expected = run(env, 4)
    for each, steps in ((env, 8), (other, 4)):
        simsnap.restore({"envs": each}, snap)
        assert run(each, 4) == expected
        assert each.get_attr("log") == (list(range(steps)),) * 2


def test_a_global_generator_in_sim_stands_for_those_of_the_workers(logged):
    env = logged[0]
    for sim, is_rewound in (([env, np.random], True), ([env], False)):
        snap = simsnap.save(sim, exclude=["/0/workers/*/env.feed"])
        drawn = env.call("draw")
        simsnap.restore(sim, snap)
        assert (env.call("draw") == drawn) == is_rewound


def test_workers_let_go_of_snapshots_that_nobody_holds(logged):
    env = logged[0]
    kept = [simsnap.save(env, "/workers/*/env.feed") for _ in range(20)][::10]
    kept.append(simsnap.save(env, "/workers/*/env.feed"))
    assert env.call("snapshots_held") == (3, 3)


def test_a_seed_gives_each_worker_another_future(vector):
    env, other = (vector("CartPole-v1", "CartPole-v1") for _ in "ab")
    snap = simsnap.save(env)

    def next_starts(env, seed):
        simsnap.restore(env, snap, seed=seed)
        return [row.tobytes() for row in env.reset()[0]]

    starts = [each for seed in (None, 1, 2) for each in next_starts(env, seed)]
    assert len(set(starts)) == 6
    assert next_starts(other, 1) == starts[2:4]


@pytest.mark.parametrize("shared_memory", [True, False])
def test_a_copy_has_workers_of_its_own(vector, shared_memory):
    env = vector("CartPole-v1", "CartPole-v1", shared_memory=shared_memory)
    run(env, 3)
    twin = simsnap.copy(env)
    assert as_bytes(twin.observations) == as_bytes(env.observations)
    expected = run(env, 7)
    env.close()
    assert run(twin, 7) == expected
    twin.close()
