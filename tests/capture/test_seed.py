"""`restore(..., seed=)`: the same state, another future."""

import os
import random
import subprocess
import sys

import simsnap

import numpy as np
import pytest

from tests.conformance import ROOT


def build():
    sim = {"python": random.Random(0), "legacy": np.random.RandomState(0), "time": 0}
    sim |= {name: np.random.default_rng(0) for name in ("first", "second")}
    sim |= {"philox": np.random.Generator(np.random.Philox(0)), "seeds": np.random.SeedSequence(0)}
    sim |= {"random": random, "numpy": np.random}
    # Each of these now keeps a spare normal deviate.
    draw(sim)
    return sim


def draw(sim):
    sim["time"] += 1
    found = {name: sim[name].gauss(0, 1) for name in ("python", "random")}
    found |= {name: sim[name].normal() for name in ("legacy", "numpy", "first", "second", "philox")}
    return found | {"child": int(sim["seeds"].spawn(1)[0].generate_state(1)[0])}


def future(sim, snap, seed):
    simsnap.restore(sim, snap, seed=seed)
    assert sim["time"] == 1
    return draw(sim)


def test_each_generator_gets_a_stream_of_its_own(save):
    sim = build()
    snap, unseeded = save(sim), draw(sim)
    futures = [future(sim, snap, seed) for seed in (3, 4, 0)]
    values = [value for each in futures for value in each.values()]
    assert len(set(values)) == len(values) and set(values).isdisjoint(unseeded.values())
    assert future(sim, snap, 3) == futures[0]
    assert future(sim, snap, None) == unseeded


def test_one_seed_gives_one_future_in_any_instance_and_process(tmp_path):
    sim = build()
    snap = simsnap.save(sim)
    expected = future(sim, snap, 7)
    other = build()
    assert [future(other, snap, 7) for _ in range(3)] == [expected] * 3
    snap.write(tmp_path / "run.simsnap")
    program = (
        "import simsnap, sys; from tests.capture.test_seed import *;"
        "print(repr(future(build(), simsnap.read(sys.argv[1]), 7)))"
    )
    command = [sys.executable, "-c", program, tmp_path / "run.simsnap"]
    environment = {**os.environ, "PYTHONHASHSEED": "random"}
    assert subprocess.check_output(command, cwd=ROOT, env=environment, text=True) == f"{expected}\n"


def test_seeding_does_not_change_the_snapshot():
    sim = build()
    snap = simsnap.save(sim)
    same = simsnap.save(sim)
    assert same.root is not None
    future(sim, snap, 1)
    assert not simsnap.diff(snap, same)


def test_an_excluded_generator_keeps_its_stream(save):
    sim = {"own": random.Random(0), "planner": random.Random(5)}
    simsnap.restore(sim, save(sim, exclude=["/planner"]), seed=1)
    assert sim["planner"].random() == random.Random(5).random()
    assert sim["own"].random() != random.Random(0).random()


@pytest.mark.parametrize("seed", [-1, 1.5, "3", True])
def test_a_bad_seed_changes_nothing(seed):
    sim = {"time": 0}
    snap = simsnap.save(sim)
    sim["time"] = 1
    with pytest.raises(simsnap.SnapshotError, match="seed must be a whole number"):
        simsnap.restore(sim, snap, seed=seed)
    assert sim == {"time": 1}
