"""The tree shows the moment of the save, with readable values."""

import simsnap
from simsnap.model import paths

import numpy as np
import pytest

from tests.conformance import run
from tests.engines.pybullet import scenes

WORLD = "/client/world"


def test_bodies_joints_constraints_and_contacts():
    sim = scenes.arm_and_cubes()
    client = sim["client"]
    tether = scenes.tether(sim)
    run(scenes.Scene("", None, scenes.step_arm), sim, 0, 50)
    position, (x, y, z, w) = client.getBasePositionAndOrientation(1)
    angle, speed = client.getJointState(sim["arm"], 2)[:2]
    forces = [point[9] for point in client.getContactPoints()]
    snap = simsnap.save(sim)
    scenes.reset(sim)

    assert tuple(snap[f"{WORLD}.gravity"]) == (0, 0, -9.81)
    assert tuple(snap[f"{WORLD}/body1.position"]) == position
    assert tuple(snap[f"{WORLD}/body1.orientation"]) == (w, x, y, z)
    assert snap[f"{WORLD}/body1/shape.shape"] == "box"
    assert tuple(snap[f"{WORLD}/body1/shape.size"]) == (0.025,) * 3
    joint = snap[f"{WORLD}/body{sim['arm']}/lbr_iiwa_joint_3"]
    assert (joint.get("position"), joint.get("velocity")) == (angle, speed)
    assert joint.get("type") == "revolute"
    assert joint.components[0].get("vertices").shape[1] == 3
    assert snap[f"{WORLD}/constraint{tether}.bodies"] == (3, -1)
    assert forces and np.array_equal(snap[f"{WORLD}/contacts.normal_force"], forces)
    assert [(each.name, each.method) for each in snap.origin.engines] == [("PyBullet", "fields")]
    assert client.getNumBodies() == 4  # Reading left the live world as it was.


@pytest.mark.parametrize(
    ("load", "shape"),
    [
        (lambda client: client.loadMJCF("mjcf/ant.xml"), "capsule"),
        (lambda client: client.loadURDF("block.urdf", useMaximalCoordinates=True), "box"),
        (lambda client: scenes.add_cube(client, 0, useMaximalCoordinates=True), "box"),
    ],
)
def test_shapes_that_pybullet_cannot_report_come_from_visuals_or_bounds(load, shape):
    client = scenes.new_client()
    load(client)
    nodes = [node for _, node in paths.walk(simsnap.save(client)["/world/body1"])]
    assert shape in [node.get("shape") for node in nodes]


def test_equal_runs_have_equal_trees_also_after_a_replay():
    first, second, restored = (scenes.pile(2) for _ in range(3))
    for sim in (first, second):
        scenes.step(sim, 0)
    simsnap.restore(restored, simsnap.save(first))
    for sim in (first, second, restored):
        scenes.step(sim, 1)
    snap = simsnap.save(first)
    assert not simsnap.diff(snap, simsnap.save(second))
    assert not simsnap.diff(snap, simsnap.save(restored))
    scenes.step(second, 2)
    assert simsnap.diff(snap, simsnap.save(second))


@pytest.mark.slow
def test_models_from_the_build_are_assets_and_later_ones_are_not(tmp_path):
    def load(sim, name, radius):
        (tmp_path / name).write_text(scenes.ball_urdf(radius) + "<!-- -->\n" * 200)
        sim["client"].loadURDF(str(tmp_path / name), (2, 0, 1))

    def build(radius):
        sim = scenes.arm_and_cubes(1)
        load(sim, f"first{radius}.urdf", radius)
        return sim

    sim, other, unlike = build(0.1), build(0.1), build(0.2)
    scenes.step(sim, 0)
    load(sim, "later.urdf", 0.3)
    sim["client"].loadURDF("duck_vhacd.urdf", (3, 0, 1))
    snap, files = simsnap.save(sim), (tmp_path / "whole.simsnap", tmp_path / "lean.simsnap")
    snap.write(files[0])
    snap.write(files[1], assets=False)
    assert files[1].stat().st_size < files[0].stat().st_size - 10_000
    simsnap.restore(other, simsnap.read(files[1]))
    assert scenes.step(other, 1) == scenes.step(sim, 1)
    with pytest.raises(simsnap.SnapshotError, match="assets=False"):
        simsnap.restore(unlike, simsnap.read(files[1]))
