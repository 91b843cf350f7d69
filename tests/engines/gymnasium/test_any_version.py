"""What the matrix runs on each version of Gymnasium and gym."""

import functools
import json
import subprocess
import sys

import simsnap
from simsnap.engines._kit import self_check
from simsnap.engines.gymnasium.library import gate_of

import numpy as np
import pytest

from tests.conformance import ROOT, Scene, as_bytes, suite
from tests.engines.gymnasium.any_version import library, native_vector_step, reseed, started, step

gym = library()


def make(name, steps=9):
    """Short episodes, so that a run has many resets. One ends just as the scenes are saved."""
    return gym.wrappers.TimeLimit(gym.make(name).unwrapped, steps)


def wrapped():
    wrappers = gym.wrappers
    env = wrappers.NormalizeReward(wrappers.NormalizeObservation(make("Pendulum-v1", 23)))
    env = wrappers.TransformReward(env, lambda reward: reward / 2)
    stack = getattr(wrappers, "FrameStackObservation", None) or wrappers.FrameStack
    return started(wrappers.RecordEpisodeStatistics(stack(env, 3)))


def wrapped_step(env, t):
    result, sample = step(env, t)
    # Before 1.0, stacked frames are an object that only becomes an array when asked.
    return np.asarray(result["observation"]), result["reward"], result["info"], sample


def vector(kind, name="CartPole-v1", count=2, vectors=gym.vector, **options):
    makers = [functools.partial(make, name)] * count
    if kind == "Async":
        # Python 3.14 would start each worker afresh, which is slow. The self-check does so.
        options["context"] = "fork"
    return started(getattr(vectors, f"{kind}VectorEnv")(makers, **options))


def experimental_vector():
    """0.28 and 0.29 have a second family of vector environments, which `make_vec` gives."""
    return vector("Async", vectors=gym.experimental.vector)


def scene(name, build, step=native_vector_step):
    return Scene(name, build, step, save_at=9, steps=30, disturb=reseed)


SCENES = [
    scene("wrappers", wrapped, wrapped_step),
    scene("sync", functools.partial(vector, "Sync", "Blackjack-v1")),
    scene("shared memory", functools.partial(vector, "Async", "Pendulum-v1")),
    scene("pipes", functools.partial(vector, "Async", "FrozenLake-v1", shared_memory=False)),
]
if gym.__version__.startswith(("0.28", "0.29")):
    SCENES.append(scene("experimental", experimental_vector))

TestExact = suite(SCENES)


def run(env):
    return as_bytes([native_vector_step(env, t) for t in range(25)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"shared_memory": False}, "shared_memory=True, and these have shared_memory=False"),
        ({"count": 3}, "2 workers, and this environment has 3"),
        ({"name": "MountainCar-v0"}, "another environment"),
    ],
)
def test_workers_that_were_built_otherwise_are_refused(other, message):
    env, untouched = vector("Async", **other), vector("Async", **other)
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.restore(env, simsnap.save(vector("Async")))
    assert run(env) == run(untouched)


@pytest.mark.parametrize("nesting", ["array", "tuple", "dict"])
def test_a_step_under_way_is_refused(nesting):
    class Nested(gym.ActionWrapper):
        def __init__(self):
            super().__init__(make("CartPole-v1"))
            part, spaces = self.env.action_space, gym.spaces
            self.action_space = {"tuple": spaces.Tuple([part]), "dict": spaces.Dict({0: part})}.get(
                nesting, part
            )

        def action(self, action):
            return action if nesting == "array" else action[0]

    # From 1.0, a SyncVectorEnv steps in one call.
    has_phases = hasattr(gym.vector.SyncVectorEnv, "step_async")
    kind = gym.vector.SyncVectorEnv if has_phases else gym.vector.AsyncVectorEnv
    env = started(kind([Nested] * 2))
    env.step_async(env.action_space.sample())
    with pytest.raises(simsnap.SnapshotError, match="call `step_wait` first"):
        simsnap.save(env)
    env.step_wait()
    snap, expected = simsnap.save(env), run(env)
    simsnap.restore(env, snap)
    assert run(env) == expected


def test_a_custom_worker_is_refused():
    module = gym.vector.async_vector_env
    own = getattr(module, "_async_worker", None) or module._worker_shared_memory
    with pytest.raises(simsnap.SnapshotError, match="custom `worker`"):
        simsnap.save(vector("Async", worker=lambda *arguments: own(*arguments)))


def test_a_file_names_the_library_and_its_tier():
    [engine] = simsnap.save(wrapped()).origin.engines
    assert (engine.name, engine.version, engine.tier) == (gym.__name__, gym.__version__, "native")


@pytest.mark.slow
def test_the_self_check_passes():
    self_check.check(gate_of(gym.__name__).scene())


@pytest.mark.slow
def test_the_command_takes_an_id_that_a_module_registers():
    name = "gym:tests.engines.gymnasium.registering:ShortPole-v0"
    command = [sys.executable, "-m", "simsnap", "verify", name, "--steps", "30", "--json"]
    child = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert child.returncode == 0, child.stdout + child.stderr
    assert json.loads(child.stdout)["exact"]
