import json
import logging
import random
from pathlib import Path

import simsnap
from simsnap.cli import main
from simsnap.targets import resolve

import Box2D
import pybullet
import pybullet_data
import pymunk
import pytest

from tests.checking import astray

STEPS = 40
BODIES = "bodies created and destroyed"
ROOT = Path(__file__).parents[2]


def verify(build, step, **options):
    return simsnap.verify(build, step, STEPS, **{"new_process": False} | options)


def finding(report):
    assert report.deterministic and not report.exact
    return report.checks[-1].detour.name, [cause.where for cause in report.causes]


@pytest.mark.slow
def test_a_reset_of_an_object_in_the_simulation():
    report = verify(lambda: {"worlds": [astray.Field()]}, lambda sim, t: sim["worlds"][0].step(t))
    assert finding(report) == ("a reset", ["tests.checking.astray.wind"])
    assert report.verdict == "diverged at step 10: the restore is incomplete after a reset"
    assert report.to_json()["checks"][-1]["detour"] == "a reset"


def test_a_reset_that_needs_a_seed_and_writes_to_what_is_excluded():
    assert verify(astray.Canvas, astray.Canvas.step).exact
    report = verify(astray.Canvas, astray.Canvas.step, exclude=["paint"])
    assert finding(report) == ("a reset", ["paint"])


@pytest.mark.slow
def test_a_reset_that_sets_a_global_for_good(monkeypatch):
    monkeypatch.setattr(astray, "worn", False)
    report = verify(astray.Worn, astray.Worn.step, new_process=True)
    assert finding(report) == ("a reset", ["tests.checking.astray.worn"])


@pytest.mark.slow
def test_what_is_left_alone_is_named_and_unused_entropy_is_not():
    class Logged:
        def __init__(self):
            random.Random()
            self.log = logging.getLogger("astray")
            self.log.setLevel(10)

        def reset(self):
            self.log.setLevel(20)

    [cause] = verify(Logged, lambda sim, t: t + sim.log.level).causes
    assert cause.kind == "state out of sight" and "/.log (logging:Logger)" in cause.where


def test_what_is_excluded_is_not_reset():
    def build():
        return {"field": astray.Field()}

    report = verify(build, lambda sim, t: t + astray.wind, exclude=["field"])
    assert report.exact and report.detours == ["other inputs"]


@pytest.mark.slow
def test_other_inputs_come_before_the_true_future():
    report = verify(astray.build_memo, astray.step_memo)
    assert finding(report) == ("other inputs", ["tests.checking.astray.answers"])


@pytest.mark.slow
def test_random_actions_where_the_step_takes_none_from_t():
    report = verify(astray.Lever, lambda env, t: env.step(0))
    assert finding(report) == ("random actions", ["Lever.pulls"])


@pytest.mark.slow
def test_a_gym_target_is_reset(capsys):
    assert main(["verify", "gym:tests.checking.astray:Episodes-v0", "--steps", "20"]) == 1
    assert "incomplete after a reset" in capsys.readouterr().out


@pytest.mark.slow
def test_the_users_own_detours():
    def build():
        return {"step": astray.Field().step(0)}

    def gust(sim):
        astray.wind = 3.0

    def step(sim, t):
        return t + astray.wind

    assert verify(build, step).exact
    assert finding(verify(build, step, detours=[gust]))[0] == "gust(sim)"
    with pytest.raises(simsnap.SnapshotError, match=r"detour .* raised KeyError"):
        verify(build, step, detours=[lambda sim: sim["absent"]])


def test_a_scripts_reset_is_a_detour(tmp_path, capsys):
    (tmp_path / "gusty.py").write_text(
        "wind = [0]\n"
        "def build(): wind[0] = 0; return {}\n"
        "def step(sim, t): return t + wind[0]\n"
        "def reset(sim): wind[0] += 1\n"
        "def detour(seed): raise SystemExit\n"
    )
    assert main(["verify", str(tmp_path / "gusty.py"), "--steps", "8", "--json"]) == 1
    answer = json.loads(capsys.readouterr().out)
    assert answer["detours"] == ["other inputs", "reset(sim)"]
    assert [cause["where"] for cause in answer["causes"]] == ["gusty.wind"]


def test_a_reset_that_fails_is_a_note_and_no_alarm():
    class Once(astray.Canvas):
        def reset(self):
            self.x = -1.0
            raise NotImplementedError("one episode only")

    report = verify(Once, Once.step)
    assert report.exact and "one episode only" in report.notes[0]


def pymunk_ball(partings):
    space = pymunk.Space()
    space.gravity = 0, -10
    ball = pymunk.Body(1, 1)
    ball.position = 0, 1
    space.add(ball, pymunk.Circle(ball, 1), pymunk.Segment(space.static_body, (-9, 0), (9, 0), 0.1))
    space.on_collision(separate=lambda *_: setattr(astray, "wind", partings))
    return space, lambda: space.step(0.01), lambda: ball.position.y


def box2d_ball(partings):
    class Listener(Box2D.b2ContactListener):
        def EndContact(self, contact):
            astray.wind = partings

    world = Box2D.b2World(contactListener=Listener())
    world.CreateStaticBody().CreateEdgeFixture(vertices=[(-9, 0), (9, 0)])
    ball = world.CreateDynamicBody(position=(0, 0.9))
    ball.CreateCircleFixture(radius=1, density=1)
    return world, lambda: world.Step(0.01, 8, 3), lambda: ball.position.y


@pytest.mark.parametrize("scene", [pymunk_ball, box2d_ball])
@pytest.mark.parametrize("partings", [0, 1])
@pytest.mark.slow
def test_bodies_are_destroyed(scene, partings):
    """The ball rests throughout the run. Only when it is destroyed does a callback set a global."""

    def build():
        astray.wind = 0
        return list(scene(partings))

    def step(sim, t):
        sim[1]()
        return t, sim[2]() + astray.wind

    report = verify(build, step)
    assert report.notes == [] and BODIES in report.detours
    assert finding(report)[0] == BODIES if partings else report.exact


@pytest.mark.slow
def test_only_the_pybullet_world_that_is_saved_is_taken_apart():
    bystander = pybullet.connect(pybullet.DIRECT)
    ball = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, physicsClientId=bystander)
    pybullet.createMultiBody(1, ball, physicsClientId=bystander)
    try:
        report = verify(lambda: [pybullet, pybullet.connect(pybullet.DIRECT)], lambda sim, t: t)
        assert report.exact and BODIES in report.detours
        assert pybullet.getNumBodies(physicsClientId=bystander) == 1
    finally:
        pybullet.disconnect(bystander)


@pytest.mark.parametrize(
    ("name", "detours"),
    [
        (ROOT / "tests/engines/mujoco/models/workshop.xml", {"pushes", "mj_resetData"}),
        (Path(pybullet_data.getDataPath(), "r2d2.urdf"), {BODIES, "resetSimulation"}),
        (ROOT / "examples/sofa_slab.scn", {"other gravity"}),
        ("gym:LunarLander-v3", {"random actions", "a reset", "a new episode", BODIES}),
    ],
    ids=["mujoco", "pybullet", "sofa", "gym"],
)
@pytest.mark.slow
def test_each_target_has_detours_of_its_own_and_stays_exact(name, detours):
    target = resolve(str(name))

    def step(sim, t):
        target.step(sim, t)  # With no result, the whole tree is compared.

    report = simsnap.verify(target.build, step, 8, new_process=False)
    assert report.exact, report
    assert set(report.detours) == {"other inputs", *detours}
    assert len(report.notes) == 1


@pytest.mark.parametrize("new_process", [True, False])
@pytest.mark.slow
def test_expected_values_are_of_the_run_that_was_compared(new_process, monkeypatch):
    monkeypatch.setattr(astray, "ticks", 0)
    report = verify(dict, astray.step_with_ticks, new_process=new_process)
    [result], [state] = report.checks[-1].differences, report.differences
    assert report.first_divergence == 3
    assert report.expected["/.ticks"] == state.a == result.a
    assert state.b == result.b == result.a + STEPS
    assert result.a == 4 or not new_process


@pytest.mark.slow
def test_expected_values_of_a_run_that_cannot_be_made_again():
    def step(sim, t):
        sim["x"] = random.SystemRandom().random()
        return sim["x"]

    report = verify(dict, step)
    assert report.expected["/.x"] == report.checks[-1].differences[0].a


@pytest.mark.slow
def test_no_expected_state_rather_than_another_runs():
    noise = [1]

    def step(sim, t):
        sim["x"] = t + (noise.pop() if noise else 0)
        return sim["x"]

    report = verify(dict, step)
    assert report.first_divergence == 0 and report.expected is None and report.differences == []
    assert "could not be made again" in report.notes[0]
