"""A restore into another instance skips the tree in plain cases, and agrees with it in all."""

import gc
import random
import weakref

import simsnap

import numpy as np
import pytest

IDLE, RUNNING = object(), object()
WAYPOINTS = [np.zeros(2), np.ones(2)]


class Walker:
    def __init__(self):
        self.rng, self.position, self.trail = np.random.default_rng(1), np.zeros(2), []
        self.mode, self.goal = None, None

    def step(self):
        self.position = self.position + self.rng.normal(size=2)
        self.trail.append((len(self.trail), self.position[:1]))
        return self.position


def walked(count):
    walker = Walker()
    for _ in range(count):
        walker.step()
    return walker


def has_tree(snap):
    return getattr(snap, "_contents", None) is not None


def test_a_plain_case_builds_no_tree():
    sim, other = walked(5), walked(2)
    rng, trail = other.rng, other.trail
    simsnap.restore(other, snap := simsnap.save(sim))
    assert not has_tree(snap)
    assert other.rng is rng and other.trail is trail and len(trail) == 5
    assert other.step().tobytes() == sim.step().tobytes() != walked(2).step().tobytes()


def test_a_log_is_not_written_to():
    sim, other = walked(5), Walker()
    log = [other.step() for _ in range(3)]
    before = np.array(log)
    snap = simsnap.save(sim)
    for _ in range(4):
        simsnap.restore(other, snap)
        assert other.position.tobytes() == sim.position.tobytes()
        assert np.array_equal(log, before)


@pytest.mark.parametrize("now", [None, IDLE])
def test_a_constant_stays_the_constant(now):
    sim, other = Walker(), Walker()
    sim.mode, sim.goal, other.mode, other.goal = RUNNING, WAYPOINTS[1], now, WAYPOINTS[0]
    simsnap.restore(other, simsnap.save(sim))
    assert other.mode is RUNNING and other.goal is WAYPOINTS[1] and not WAYPOINTS[0].any()


def test_a_constant_that_was_replaced_is_found_too():
    global RUNNING
    sim, other = Walker(), Walker()
    simsnap.restore(other, simsnap.save(sim))
    sim.mode = RUNNING = object()
    simsnap.restore(other, simsnap.save(sim))
    assert other.mode is RUNNING


class Stubborn:
    def __init__(self, refuses):
        self.value, self.refuses = 0, [refuses]

    def save_internal_state(self):
        return self.value

    def load_internal_state(self, state):
        if state == 13:
            raise ValueError("no")


def test_a_failure_leaves_the_instance_as_it_was():
    sim, other = [walked(5), Stubborn(True)], [walked(2), Stubborn(False)]
    sim[1].value = 13
    before = simsnap.save(other)
    with pytest.raises(simsnap.SnapshotError, match=r"^/1: restoring failed"):
        simsnap.restore(other, simsnap.save(sim))
    assert not simsnap.diff(before, simsnap.save(other))


@pytest.mark.slow
def test_a_repeated_restore_is_exact_and_lets_go_with_its_snapshot(save):
    sim, other = {"walker": walked(5), "rng": random.Random(1)}, {"walker": Walker()}
    snap = save(sim)
    expected = sim["walker"].step().tobytes(), sim["rng"].random()
    for _ in range(4):
        simsnap.restore(other, snap)
        assert (other["walker"].step().tobytes(), other["rng"].random()) == expected
    gone = weakref.ref(other["walker"])
    del other, snap
    gc.collect()
    assert gone() is None
