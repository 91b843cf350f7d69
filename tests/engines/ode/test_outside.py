"""Objects that a step uses and that the simulation does not hold, through raw handles."""

import ctypes

import simsnap
from simsnap.formats import dumps, loads
from simsnap.model.errors import UnsupportedError

import pytest

from tests import conformance
from tests.engines.ode import scenes
from tests.engines.ode.rig import address, ode, odepy, step


class Scenery:
    """A space with a paddle, which is kept outside the simulation."""

    def __init__(self, kind="simple"):
        self.rig = scenes.pile()
        self.space = self.rig.new_space(kind)
        self.paddle = odepy.dCreateBox(self.space, 1, 1, 1)

    def step(self, speed):
        x = ode.GeomGetPosition(self.paddle)[0] + speed
        ode.GeomSetPosition(self.paddle, x, 0.0, 0.0)
        ode.SpaceCollide2(self.rig.space, self.space, None, ode.near(lambda *_: None))
        return step(self.rig, 0), x

    def run(self, speed):
        return conformance.as_bytes([self.step(speed) for _ in range(5)])


@pytest.mark.parametrize("kind", ["simple", "hash", "sweep", "quadtree"])
def test_a_space_that_has_changed_since_the_save_is_refused(kind):
    scenery = Scenery(kind)
    snap = simsnap.save(scenery.rig)
    scenery.run(0.1)
    with pytest.raises(UnsupportedError, match=r"^/ode: .*space that the simulation does not hold"):
        simsnap.restore(scenery.rig, snap)


def test_a_space_that_has_changed_is_refused_for_a_file():
    saved, other = Scenery(), Scenery()
    early = loads(dumps(simsnap.save(saved.rig)))
    saved.run(0.1), other.run(0.1)
    with pytest.raises(UnsupportedError, match="does not hold"):
        dumps(simsnap.save(saved.rig))
    with pytest.raises(UnsupportedError, match="does not hold"):
        simsnap.restore(other.rig, early)


def test_a_space_that_stays_as_it_is_does_no_harm():
    scenery = Scenery()
    scenery.run(0.0)
    snap = simsnap.save(scenery.rig)
    expected = scenery.run(0.0)
    for each in (snap, loads(dumps(snap))):
        simsnap.restore(scenery.rig, each)
        assert scenery.run(0.0) == expected


def test_a_space_that_is_put_in_the_simulation_later_is_captured():
    scenery = Scenery()
    scenery.run(0.1)
    scenery.rig.scenery = scenery.space
    snap = simsnap.save(scenery.rig)
    expected = scenery.run(0.1)
    for each in (snap, loads(dumps(snap))):
        simsnap.restore(scenery.rig, each)
        assert scenery.run(0.1) == expected


def sensing():
    rig, feedback = scenes.pile(), odepy.dJointFeedback()
    ode.JointSetFeedback(rig.joint("Ball", *rig.bodies[:2]), ctypes.byref(feedback))
    return rig.named(), feedback


def test_a_joint_s_feedback_is_captured():
    (rig, feedback), (other, other_feedback) = sensing(), sensing()
    step(rig, 0)
    snap, forces = simsnap.save(rig), feedback.f1[:3]
    step(rig, 1)
    assert feedback.f1[:3] != forces != other_feedback.f1[:3]
    simsnap.restore(rig, snap)
    simsnap.restore(other, loads(dumps(snap)))
    assert feedback.f1[:3] == other_feedback.f1[:3] == forces


def test_feedback_that_its_joint_has_let_go_of_is_not_written_to():
    rig, feedback = sensing()
    snap = simsnap.save(rig)
    ode.JointSetFeedback(rig.joints[0], None)
    feedback.f1[0] = 7
    simsnap.restore(rig, snap)
    assert feedback.f1[0] == 7


class Stepper:
    """Holds a world only as a number."""

    def __init__(self, rig):
        self.world = address(rig.world)

    def step(self):
        odepy.dWorldStep(ctypes.cast(self.world, odepy.dWorldID), 0.01)


def test_code_that_steps_a_world_needs_handles():
    rig = scenes.pile()
    stepper = Stepper(rig)
    with pytest.raises(UnsupportedError, match=r"steps an ODE world .*Handles"):
        simsnap.save(stepper)
    stepper.ode = rig.ode
    snap, before = simsnap.save(stepper), rig.observe()
    stepper.step()
    assert rig.observe() != before
    simsnap.restore(stepper, snap)
    assert rig.observe() == before
