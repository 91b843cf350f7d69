"""ALE by its own calls alone. A process has one tier, so `test_tiers.py` runs this in another."""

from dataclasses import replace

import simsnap
from simsnap.engines._kit.gate import PUBLIC
from simsnap.engines.ale.compat import GATE
from simsnap.targets.ale.baseline import RECIPE

import ale_py
import gymnasium as gym
import numpy as np
import pytest

from tests.conformance import ROOT, Scene, suite
from tests.engines.ale import consoles

GATE.assume(PUBLIC)


def console(game="breakout"):
    """Defined here, so that a new process that builds it takes this tier too."""
    return consoles.console(game, color_averaging=True, sound_obs=True)


def with_calls(snap, calls):
    internal = [
        replace(each, value=calls) if each.name == "calls" else each for each in snap.root.internal
    ]
    return simsnap.Snapshot(replace(snap.root, internal=tuple(internal)), snap.origin)


def meddle(ale, t):
    """Besides acting, every other call that changes a game."""
    if t % 30 == 5:
        ale.setMode(ale.getAvailableModes()[t % 2])
        ale.setDifficulty(t % 2)
        ale.reset_game()
    if t % 7 == 0:
        ale.setRAM(57, 1 + t % 5)
        ale.act(ale_py.Action.LEFT, 0.3)
        ale.act(3, 0.6)
    return consoles.frame(ale, t)


TestExact = suite([Scene("Breakout", console, meddle, steps=40, inexact=RECIPE)])


def test_a_file_says_that_it_replays():
    [engine] = simsnap.save(console()).origin.engines
    assert (engine.method, engine.tier) == ("replay", PUBLIC)


def test_a_long_run_with_a_seed_from_the_clock():
    ale, other = ale_py.ALEInterface(), console("pong")
    ale.loadROM(consoles.rom("pong"))
    for t in range(1000):
        consoles.frame(ale, t)
    simsnap.restore(other, simsnap.save(ale))
    assert ale.getInt("random_seed") == other.getInt("random_seed") == -1
    assert other.cloneSystemState() == ale.cloneSystemState()


def test_a_damaged_journal_is_refused_and_changes_nothing():
    ale = console()
    for t in range(20):
        consoles.frame(ale, t)
    snap = simsnap.save(ale)
    ale.act(3)
    before = simsnap.save(ale)
    calls = snap["/calls"]
    for damaged, cause in (
        (calls + 30, "out of range"),
        (calls[: len(calls) // 2], "did not lead"),
    ):
        with pytest.raises(simsnap.SnapshotError, match=cause):
            simsnap.restore(ale, with_calls(snap, damaged))
        assert not simsnap.diff(before, simsnap.save(ale))


def test_a_seed_gives_another_future_that_can_be_saved():
    ale, other = console(), console()
    snap = simsnap.save(ale)
    futures = [consoles.future(ale, snap, seed) for seed in (None, 1, 2)]
    assert len(set(futures)) == 3 and consoles.future(other, snap, 1) == futures[1]
    seeded = simsnap.save(ale)
    as_file = simsnap.Snapshot(seeded.root, seeded.origin)
    assert consoles.future(other, as_file, None) == consoles.future(ale, seeded, None)


def test_a_stored_journal_restores():
    stored, ale = simsnap.read(ROOT / "tests/stored/ale-journal-1.simsnap"), console()
    assert simsnap.diff(stored, simsnap.save(ale))
    simsnap.restore(ale, stored)
    assert not simsnap.diff(stored, simsnap.save(ale))


def test_another_game_is_refused():
    with pytest.raises(simsnap.SnapshotError, match="load the same ROM"):
        simsnap.restore(console("pong"), simsnap.save(console()))


def test_a_game_whose_calls_are_not_known_is_refused():
    ale = console()
    ale.restoreState(ale.cloneState())
    with pytest.raises(simsnap.SnapshotError, match="load the ROM again"):
        simsnap.save(ale)
    ale.loadROM(consoles.rom("breakout"))
    assert np.array_equal(simsnap.save(ale)["/screen"], ale.getScreen())


if hasattr(ale_py, "ALEVectorInterface"):

    def test_the_native_vector_is_refused():
        with pytest.raises(simsnap.SnapshotError, match='vectorization_mode="sync"'):
            simsnap.save(gym.make_vec("ALE/Pong-v5", 1))
