"""PyODE's wrappers, which own their ODE objects."""

import gc
import random

import simsnap
from simsnap.engines.ode import _native
from simsnap.model.errors import UnsupportedError

import pytest

from tests import conformance
from tests.engines.ode import pyode_scenes as scenes
from tests.engines.ode.pyode_scenes import Thing, ode


def future_of(sim, step=scenes.step):
    return conformance.as_bytes([step(sim, t) for t in range(20)])


def test_a_dropped_body_leaves_though_a_snapshot_holds_it():
    sim = scenes.pile()
    snap, position = simsnap.save(sim), sim["things"][0].body.getPosition()
    del sim["things"][0]
    assert len(sim["space"]) == 4
    simsnap.restore(sim, snap)
    assert len(sim["space"]) == 5
    assert sim["things"][0].body.getPosition() == position


def test_control_it_would_stay_if_snapshots_counted_as_holders(monkeypatch):
    monkeypatch.setattr(_native, "count_references", lambda *_: None)
    sim = scenes.pile()
    snap = simsnap.save(sim)
    del sim["things"][0]
    assert len(sim["space"]) == 5
    del snap
    assert len(sim["space"]) == 4


def test_a_body_that_the_user_still_holds_stays():
    sim = scenes.pile()
    snap = simsnap.save(sim)
    held = sim["things"].pop()
    gc.collect()
    assert held.geom in list(sim["space"])
    del snap


def test_dropping_several_geoms_of_a_sweep_and_prune_space_warns():
    sim = scenes.pile(scenes.sweep)
    snap = simsnap.save(sim)
    del sim["things"][:2]
    with pytest.warns(simsnap.InexactWarning, match="space.remove"):
        scenes.step(sim, 0)
    del snap


def test_objects_that_a_restore_undid_can_be_used_and_collected():
    sim = scenes.pile()
    snap = simsnap.save(sim)
    expected = future_of(sim)
    late, joint = Thing(sim, (0, 0, 0.3)), ode.HingeJoint(sim["world"])
    joint.attach(late.body, sim["things"][0].body)
    simsnap.restore(sim, snap)
    late.body.addForce((1, 2, 3))
    late.geom.setOffsetPosition((0, 0, 1))
    sim["space"].remove(late.geom)
    joint.attach(late.body, sim["things"][0].body)
    assert joint.getAngle() == 0
    del late, joint
    assert future_of(sim) == expected


@pytest.mark.slow
def test_the_world_alone_is_a_simulation():
    saved, other = scenes.pile(), scenes.pile()
    saved["things"].append(Thing(saved, (0, 0, 2)))
    future_of(saved)
    snap = simsnap.save(saved["world"])

    def poses(sim, t):
        scenes.step(sim | {"things": sim["things"][:4]}, t)
        return [geom.getPosition() for geom in sim["space"] if geom.placeable()]

    expected = future_of(saved, poses)
    del saved["things"][4]
    for sim in (saved, other):
        simsnap.restore(sim["world"], snap)
        assert future_of(sim, poses) == expected


def test_contacts_in_a_group_outside_the_simulation():
    sim = scenes.pile()
    future_of(sim)
    sim["space"].collide(sim, scenes.near)
    inside = {name: each for name, each in sim.items() if name != "contacts"}
    snap = simsnap.save(inside)
    expected = future_of(sim)
    simsnap.restore(inside, snap)
    assert future_of(sim) == expected
    with pytest.raises(UnsupportedError, match="JointGroup outside"):
        simsnap.restore(inside, simsnap.Snapshot(snap.root, snap.origin))


def test_a_space_without_a_world_is_refused():
    with pytest.raises(UnsupportedError, match="World"):
        simsnap.save({"space": ode.HashSpace()})


@pytest.mark.slow
def test_a_snapshot_outlives_its_simulation(tmp_path):
    sim = scenes.arm()
    future_of(sim, scenes.step_arm)
    snap = simsnap.save(sim)
    expected = future_of(sim, scenes.step_arm)
    del sim
    gc.collect()
    snap.write(tmp_path / "run.simsnap")
    other = scenes.arm()
    simsnap.restore(other, simsnap.read(tmp_path / "run.simsnap"))
    assert future_of(other, scenes.step_arm) == expected


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_any_interleaving_equals_a_replay(seed):
    draw, sim, history, snaps = random.Random(seed), scenes.pile(), [], []
    for _ in range(30):
        for t in draw.sample(range(1000), 4):
            history.append(t)
            scenes.step_rain(sim, t)
        action = draw.random()
        if action < 0.4 or not snaps:
            snaps.append((simsnap.save(sim), list(history)))
        elif action < 0.8:
            snap, past = draw.choice(snaps)
            simsnap.restore(sim, snap if action < 0.7 else simsnap.Snapshot(snap.root, snap.origin))
            history = list(past)
        else:
            del snaps[draw.randrange(len(snaps))]
            gc.collect()
    found, replay = future_of(sim), scenes.pile()
    for t in history:
        scenes.step_rain(replay, t)
    assert found == future_of(replay)
