"""Which of PyODE's objects a snapshot has, and which scenes it fits."""

import simsnap
from simsnap.formats import dumps, loads
from simsnap.model.errors import FormatError, MismatchError, UnsupportedError

import pytest

from tests import conformance
from tests.engines.ode import pyode_scenes as scenes
from tests.engines.ode.pyode_scenes import Thing, ode
from tests.engines.ode.trees import edited
from tests.stored.test_stored import HERE as STORED
from tests.stored.test_stored import differing


def future_of(sim):
    return conformance.as_bytes([scenes.step(sim, t) for t in range(20)])


def as_file(sim):
    return loads(dumps(simsnap.save(sim)))


def add_ball(sim):
    thing = Thing(sim, (0, 0, 2))
    thing.geom = ode.GeomSphere(sim["space"], 0.2)
    thing.geom.setBody(thing.body)
    sim["things"].append(thing)


def pendulum():
    sim = scenes.empty()
    body, geom = ode.Body(sim["world"]), ode.GeomSphere(sim["space"], 0.2)
    geom.setBody(body)
    sim["bob"], sim["hinge"] = geom, ode.HingeJoint(sim["world"])
    sim["hinge"].attach(body, None)
    return sim


@pytest.mark.slow
@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize(("saved", "live"), [(scenes.pile, pendulum), (pendulum, scenes.pile)])
def test_another_scene_is_refused(saved, live, steps):
    saved, live = saved(), live()
    if steps:
        for sim in (saved, live):
            sim["world"].step(scenes.DT)
    before = simsnap.save(live)
    with pytest.raises(MismatchError, match=r"^/world: .*box.*another simulation"):
        simsnap.restore(live, as_file(saved))
    assert not simsnap.diff(before, simsnap.save(live))


@pytest.mark.slow
def test_force_takes_another_scene_whole():
    saved, live = scenes.pile(), pendulum()
    snap = as_file(saved)
    expected = future_of(saved)
    with pytest.warns(simsnap.InexactWarning, match="another simulation"):
        simsnap.restore(live, snap, force=True)
    assert future_of(live) == expected


def test_another_kind_of_space_is_refused():
    with pytest.raises(MismatchError, match="hash_space and no simple_space"):
        simsnap.restore(scenes.pile(ode.SimpleSpace), as_file(scenes.pile()))


@pytest.mark.slow
@pytest.mark.parametrize("steps_first", [False, True])
def test_a_run_that_has_replaced_every_body_fits_a_new_build(steps_first):
    saved, live = scenes.pile(), scenes.pile()
    if steps_first:
        future_of(saved)
    saved["things"].clear()
    add_ball(saved)
    snap = as_file(saved)
    expected = future_of(saved)
    simsnap.restore(live, snap)
    assert not simsnap.diff(snap, simsnap.save(live))
    assert future_of(live) == expected


def test_runs_that_have_since_made_different_things_fit_each_other():
    saved, live = scenes.pile(), scenes.pile()
    future_of(saved), future_of(live)
    add_ball(saved)
    live["rope"] = ode.BallJoint(live["world"])
    live["rope"].attach(live["things"][0].body, None)
    snap = as_file(saved)
    expected = future_of(saved)
    simsnap.restore(live, snap)
    assert future_of(live) == expected


def test_a_restore_rewinds_the_kinds_that_a_world_has_had():
    sim = scenes.pile()
    snap = simsnap.save(sim)
    add_ball(sim)
    future_of(sim)
    simsnap.restore(sim, snap)
    assert not simsnap.diff(snap, simsnap.save(sim))


def test_unknown_kinds_are_refused():
    damaged = edited(as_file(scenes.pile()), "/world.kinds used", ("box", "teapot"))
    with pytest.raises(FormatError, match="kinds used"):
        simsnap.restore(scenes.pile(), damaged)


# The machine's ODE may be another of the confirmed versions.
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::simsnap.InexactWarning")
@pytest.mark.parametrize("name", ["pyode-1", "pyode-2"])
def test_a_stored_file_restores_whole(name):
    """Each is of `pile` after 40 steps of `step_rain`. The first does not list the kinds used."""
    stored, sim = simsnap.read(STORED / f"{name}.simsnap"), scenes.pile()
    assert differing(stored, sim)
    simsnap.restore(sim, stored, force=True)
    assert differing(stored, sim) == []


def test_a_space_is_refused_without_its_world_though_another_snapshot_has_both():
    sim = scenes.pile()
    snap = simsnap.save(sim)
    for part in ({"space": sim["space"]}, {"space": sim["space"], "world": ode.World()}):
        with pytest.raises(UnsupportedError, match=r"^/space: .*their World"):
            simsnap.save(part)
    del snap


def test_a_geom_that_was_added_to_a_space_outside_the_simulation_is_captured():
    sim, space = scenes.pile(), ode.SimpleSpace()
    sim["wall"] = ode.GeomBox(None, (1, 1, 1))
    space.add(sim["wall"])
    snap = simsnap.save(sim)
    sim["wall"].setPosition((1, 2, 3))
    simsnap.restore(sim, snap)
    assert sim["wall"].getPosition() == (0, 0, 0)


def test_a_space_outside_the_simulation_is_refused_once_it_changes():
    sim, space = scenes.pile(), ode.SimpleSpace()
    paddle, snap = ode.GeomBox(space, (1, 1, 1)), simsnap.save(sim)
    ode.collide2(sim["space"], space, sim, scenes.near)
    simsnap.restore(sim, snap)
    paddle.setPosition((1, 0, 0))
    with pytest.raises(UnsupportedError, match="space that the simulation does not hold"):
        simsnap.restore(sim, snap)


def level(height, x, z):
    return height


def test_a_heightfield_gets_the_saved_argument_of_its_callback():
    def build(height):
        sim = scenes.empty() | {"heights": ode.HeightfieldData()}
        sim["heights"].build_callback(height, level, 4, 4, 3, 3, 1, 0, 1, False)
        sim["heights"].setBounds(-9, 9)
        sim["ground"] = ode.GeomHeightfield(sim["heights"], True, sim["space"])
        return sim

    def depths(sim):
        ball = ode.GeomSphere(None, 1)
        contacts = ode.collide(ball, sim["ground"])
        return [each.getContactGeomParams()[2] for each in contacts]

    saved, live = build(-0.25), build(-0.5)
    assert depths(live) != depths(saved)
    simsnap.restore(live, as_file(saved))
    assert depths(live) == depths(saved)


GLOBAL = scenes.pile()
WORLD = GLOBAL["world"]


class Clock:
    """Holds nothing of ODE's."""

    def step(self):
        WORLD.step(scenes.DT)
        return conformance.as_bytes(scenes.observe(GLOBAL))


@pytest.mark.slow
def test_a_global_world_that_the_code_steps_is_captured():
    clock = Clock()
    snap, expected = simsnap.save(clock), clock.step()
    for each in (snap, loads(dumps(snap))):
        assert clock.step() != expected
        simsnap.restore(clock, each)
        assert clock.step() == expected
