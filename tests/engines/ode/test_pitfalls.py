"""The thirteen things that ODE's wiki says have to come back, and a few that it does not know.

Each test restores twice: whole, which is exact, and with that one thing left as the abandoned
future had it, which is not.
"""

import ctypes
import ctypes.util
import dataclasses
import platform

import simsnap
from simsnap.model.errors import MismatchError

import numpy as np
import pytest

from tests import conformance
from tests.conformance import Scene
from tests.engines.ode import scenes
from tests.engines.ode.rig import Rig, Vector, ode, step
from tests.engines.ode.trees import edited

pytestmark = pytest.mark.slow

BY_NAME = {scene.name: dataclasses.replace(scene, steps=60) for scene in scenes.SCENES}


class Trial:
    """A run that was saved and has gone on another way."""

    def __init__(self, scene):
        self.scene = BY_NAME.get(scene, scene)
        conformance.never_saved(self.scene)
        self.sim = conformance.started(self.scene)
        self.snap = simsnap.save(self.sim)
        conformance.run(self.scene, self.sim, 10_000, 25)
        self.future = simsnap.save(self.sim)

    def is_exact(self, snap=None, then=None):
        simsnap.restore(self.sim, self.future)
        simsnap.restore(self.sim, snap or self.snap)
        if then:
            then(self.sim)
        return conformance.diverges_at(self.scene, self.sim, self.scene.save_at) is None

    def forgetting(self, *paths):
        snap = self.snap
        for path in paths:
            snap = edited(snap, path, self.future[path])
        return snap

    def needs(self, *paths):
        """Whether memory and the tree are both exact, and the tree is not without these."""
        assert self.is_exact() and self.is_exact(simsnap.Snapshot(self.snap.root, self.snap.origin))
        return not self.is_exact(self.forgetting(*paths))


@pytest.mark.parametrize("name", ["position", "orientation", "linear_velocity", "angular_velocity"])
def test_1_pose_and_velocity(name):
    assert Trial("simple").needs(f"/ode/body/2.{name}")


def test_1_the_quaternion_setter_changes_bits():
    def through_setter(rig):
        for body in rig.bodies:
            ode.BodySetQuaternion(body, Vector(*ode.BodyGetQuaternion(body)[:4]))

    trial = Trial("machines")
    assert trial.is_exact()
    assert not trial.is_exact(then=through_setter)


def test_2_warm_starting_is_compiled_out_of_this_version():
    trial = Trial("machines")
    assert not trial.future["/ode/hinge.warm_start"].any()
    poisoned = edited(trial.snap, "/ode/hinge.warm_start", np.full((1, 6), 1e6))
    assert trial.is_exact(poisoned)
    # They are restored all the same, for a build that has it.
    assert (simsnap.save(trial.sim)["/ode/hinge.warm_start"] == 1e6).all()


def test_3_motor_velocity_and_force():
    trial = Trial("machines")
    assert trial.needs("/ode/hinge/0.motor1_velocity")
    assert not trial.is_exact(edited(trial.snap, "/ode/hinge/0.motor1_max_force", 0.0))


@pytest.mark.parametrize(
    "names", [["flags"], ["idle_steps_left"], ["velocity_samples"], ["next_sample"]], ids=str
)
def test_4_sleep_with_its_counters_and_averages(names):
    trial = Trial(dataclasses.replace(BY_NAME["sleepers"], save_at=70))
    assert trial.needs(*(f"/ode/body.{name}" for name in names))


def test_5_no_contact_of_the_abandoned_future_remains():
    def joints(rig):
        return sum(ode.BodyGetNumJoints(body) for body in rig.bodies)

    trial = Trial("simple")
    trial.sim.collide()
    trial.future = simsnap.save(trial.sim)
    assert joints(trial.sim) > 0
    assert trial.is_exact(then=lambda rig: joints(rig) == 0 or pytest.fail("contacts remain"))
    assert not trial.is_exact(then=lambda rig: rig.collide())


def test_6_force_and_torque_accumulators():
    def step_and_twist(rig, t):
        seen = scenes.step_between(rig, t)
        ode.BodyAddTorque(rig.bodies[0], 0.0, 0.0, float(t % 7))
        return seen

    trial = Trial(Scene("twist", scenes.pile, step_and_twist, steps=30))
    assert trial.needs("/ode/body.force")
    assert trial.needs("/ode/body.torque")


def test_7_the_users_controller():
    def build():
        rig = scenes.pile()
        rig.integral = 0.0
        return rig

    def controlled(rig, t):
        rig.integral += 1 - ode.BodyGetPosition(rig.bodies[0])[2]
        ode.BodyAddForce(rig.bodies[0], 0.0, 0.0, rig.integral)
        return step(rig, t)

    trial = Trial(Scene("controller", build, controlled, steps=30))
    assert trial.is_exact()
    assert not trial.is_exact(then=lambda rig: setattr(rig, "integral", trial.future["/.integral"]))


def test_8_order_of_creation_and_of_attachment():
    trial = Trial("between-collide-and-step")
    ranks = trial.snap["/ode/contact.body_ranks"]
    assert trial.is_exact()
    assert not trial.is_exact(edited(trial.snap, "/ode/contact.body_ranks", -ranks))
    # Bodies that were destroyed come back at their old places in the world's list.
    churned = Trial("churn-sweep")
    assert not np.array_equal(*(s["/ode/body.user_data"] for s in (churned.snap, churned.future)))
    assert churned.is_exact()


def test_8_anchors_are_relative_to_the_pose_at_attachment():
    def set_again(rig):
        ode.JointGetHingeAnchor(rig.joints[0], anchor := Vector())
        ode.JointSetHingeAnchor(rig.joints[0], *anchor[:3])

    trial = Trial("machines")
    assert trial.is_exact()
    assert not trial.is_exact(then=set_again)


def test_9_the_random_seed():
    assert Trial("simple").needs("/ode.seed")


def test_9_two_worlds_share_the_seed():
    first, second = scenes.pile(), scenes.pile()
    snap, seed = simsnap.save(first), ode.RandGetSeed()
    step(second, 0)
    assert ode.RandGetSeed() != seed
    simsnap.restore(first, snap)
    assert ode.RandGetSeed() == seed


@pytest.mark.parametrize("space", ["simple", "hash"])
def test_10_order_of_geoms_in_a_space(space):
    def table():
        rig = Rig(space)
        top = rig.body((0, 0, 0.09), None)
        for x, y in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            ode.GeomSetOffsetPosition(rig.geom(top, "Sphere", (0.1,)), 0.5 * x, 0.5 * y, 0.0)
        return rig.named()

    trial, path = Trial(Scene(space, table, step, save_at=0, steps=30)), "/ode/sphere.space_rank"
    assert trial.is_exact()
    assert not trial.is_exact(edited(trial.snap, path, trial.snap[path][::-1].copy()))


def test_10_a_sweep_and_prune_space_breaks_ties_by_its_last_sort():
    assert Trial("sweep-ties").needs("/ode/sweep_space/0.ranks")


def test_10_order_in_the_cells_of_a_quadtree():
    trial = Trial("churn-quadtree")
    snap = trial.snap
    assert trial.is_exact()
    for path in ("/ode/quadtree_space/0.filed", "/ode/quadtree_space/0.filed_in"):
        snap = edited(snap, path, snap[path][::-1].copy())
    assert not trial.is_exact(snap)


def test_11_angular_motor_angles():
    assert Trial("machines").needs("/ode/angular_motor/0.angles")


def test_12_text_keeps_every_digit(tmp_path):
    trial = Trial("simple")
    trial.snap.write(tmp_path / "run.json")
    assert trial.is_exact(simsnap.read(tmp_path / "run.json"))
    path = "/ode/body/2.position"
    printed = np.array([float(f"{each:.15g}") for each in trial.snap[path]])
    assert not trial.is_exact(edited(trial.snap, path, printed))


def test_13_floating_point_mode():
    trial = Trial("simple")
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    toward_zero = {"x86_64": 0xC00, "aarch64": 0xC00000}[platform.machine()]
    assert libm.fesetround(toward_zero) == 0
    try:
        with pytest.raises(MismatchError, match="floating-point mode"):
            simsnap.restore(trial.sim, trial.snap)
        with pytest.warns(simsnap.InexactWarning):
            simsnap.restore(trial.sim, trial.snap, force=True)
        digests = conformance.run(trial.scene, trial.sim, trial.scene.save_at, trial.scene.steps)
    finally:
        libm.fesetround(0)
    assert conformance.first_difference(trial.scene, digests, trial.scene.save_at) is not None
    assert trial.is_exact()
