"""What a file's journal holds, and what it may not do."""

import dataclasses
import functools
import random
import shutil

import simsnap
from simsnap.engines.pybullet.decode import read_history
from simsnap.engines.pybullet.encode import describe_history
from simsnap.engines.pybullet.journal_records import function_numbers
from simsnap.engines.pybullet.model import Model
from simsnap.formats import dumps, loads

import msgpack
import numpy as np
import pybullet as p
import pybullet_data
import pytest
from pybullet_utils.bullet_client import BulletClient

from tests.conformance import as_bytes, diverges_at, started
from tests.engines.pybullet import scenes
from tests.engines.pybullet.programs import run_program

PILE = scenes.SCENES[0]


def history_of(snap):
    return read_history(snap["/client/world"])


@functools.cache
def empty_model():
    client = BulletClient(p.DIRECT)
    return Model(client._client.connection.save())


def edited(snap, **changes):
    """`snap` with another journal, whose checksum is right."""
    history = dataclasses.replace(history_of(snap), **changes)
    nodes = {node.name: node for node in describe_history(history, empty_model())}

    def swap(node):
        if node.name in nodes:
            return nodes[node.name]
        parts = {name: tuple(map(swap, getattr(node, name))) for name in ("components", "children")}
        return dataclasses.replace(node, **parts)

    return simsnap.Snapshot(swap(snap.root), snap.origin)


def record(name, *arguments, outcome=None):
    places = [each for pair in enumerate(arguments) for each in pair]
    return msgpack.packb([function_numbers()[name], 0, outcome, *places])


def future(sim):
    return as_bytes([scenes.step(sim, t) for t in range(30)])


def branch_of(sim):
    """Another instance, restored from the tree that a file has."""
    other, snap = scenes.pile(1), simsnap.save(sim)
    simsnap.restore(other, simsnap.Snapshot(snap.root, snap.origin))
    return other


def add_cloth(sim):
    sim["client"].loadSoftBody("cloth_z_up.obj", (3, 0, 1))


@pytest.fixture(scope="module")
def snap():
    """One that restores by replay."""
    sim = started(PILE)
    sim["client"].removeBody(sim["client"].loadSoftBody("cloth_z_up.obj"))
    return simsnap.save(sim)


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (record("loadPlugin", "libm.so.6"), "loadPlugin is not allowed"),
        (record("startStateLogging", 0, "log"), "startStateLogging is not allowed"),
        (record("saveWorld", "world.py"), "saveWorld is not allowed"),
        (record("disconnect"), "disconnect is not allowed"),
        (record("stepSimulation", 1), "an argument of stepSimulation is wrong"),
        (record("setGravity", "down", 0, 0), "gravX of setGravity is wrong"),
        (record("loadSDF", "x" * 2000), "sdfFileName of loadSDF is wrong"),
        (record("loadSDF", "stadium.sdf"), "gave an error"),  # On disk, but not in the journal.
        (record("saveState", outcome=7), "gave the id 0, but the id 7"),
        (record("stepSimulation"), "gave another body1.position"),
        (record("applyExternalForce", 1, -1, [1], [], 1), "gave an error"),
        (msgpack.packb([999, 0, None]), "no function 999"),
        (b"\xdd\xff\xff\xff\xff", "damaged at byte"),
        (b"\x93\x05", "damaged at byte"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.slow
def test_a_wrong_journal_is_refused_and_nothing_changes(snap, extra, cause):
    sim = started(PILE)
    with pytest.raises(simsnap.SnapshotError, match=cause):
        simsnap.restore(sim, edited(snap, calls=history_of(snap).calls + extra))
    assert diverges_at(PILE, sim, PILE.save_at) is None


@pytest.mark.slow
def test_a_call_that_crashes_pybullet_is_an_error():
    sim = scenes.arm_and_cubes(1)
    snap = simsnap.save(sim)
    # This solver follows a null pointer in PyBullet 3.2.7.
    arguments = [0, sim["arm"], 1, 6, 2, [0.3, 0.2, 0.4], 9, p.IK_SDLS]
    crash = msgpack.packb([function_numbers()["calculateInverseKinematics"], 0, None, *arguments])
    with pytest.raises(simsnap.SnapshotError, match="crashed the engine"):
        simsnap.restore(sim, edited(snap, calls=history_of(snap).calls + crash))


@pytest.mark.slow
def test_random_damage_gives_an_error_or_the_same_bodies(snap):
    rng, sim, refused = random.Random(1), PILE.build(), 0
    for _ in range(16):
        calls = bytearray(history_of(snap).calls)
        calls[rng.randrange(len(calls))] = rng.randrange(256)
        try:
            simsnap.restore(sim, edited(snap, calls=bytes(calls)))
        except simsnap.SnapshotError:
            refused += 1
        else:
            position = sim["client"].getBasePositionAndOrientation(1)[0]
            assert position == tuple(snap["/client/world/body1.position"])
    assert refused > 6


@pytest.mark.slow
def test_arguments_as_people_pass_them():
    sim = scenes.arm_and_cubes(1)
    client, arm = sim["client"], np.int64(sim["arm"])
    client.setJointMotorControl2(
        bodyIndex=arm, jointIndex=np.uint8(1), controlMode=p.POSITION_CONTROL, targetPosition=True
    )
    client.setJointMotorControlArray(arm, np.array([2]), p.POSITION_CONTROL, np.array([0.3]))
    client.setJointMotorControlArray(
        arm, {"a": 3, "b": 4}.values(), p.VELOCITY_CONTROL, targetVelocities=np.eye(2)[:, 1]
    )
    client.resetBaseVelocity(1, [np.float32(0.1), np.array(0.2), np.float16(1)])
    client.changeDynamics(arm, 99, mass=3)
    with pytest.raises(p.error):
        client.loadURDF("no such file.urdf")
    assert future(branch_of(sim)) == future(sim)


def test_a_reset_starts_the_journal_again():
    sim = scenes.pile(3)
    sizes = []
    for steps in (10, 1000):
        for t in range(steps):
            scenes.step(sim, t)
        scenes.reset(sim)
        sizes.append(len(history_of(simsnap.save(sim)).calls))
    assert sizes[0] == sizes[1]


def test_pd_control_outlasts_a_reset():
    sim = scenes.arm_and_cubes()
    client = sim["client"]
    client.setJointMotorControl2(sim["arm"], 1, p.PD_CONTROL, 1.0, force=900, positionGain=900)
    scenes.reset(sim)
    client.loadURDF("kuka_iiwa/model.urdf", useFixedBase=True)
    assert future(branch_of(sim)) == future(sim)


def test_the_names_made_up_for_mjcf_joints_are_restored():
    def load(sim):
        (ant,) = sim["client"].loadMJCF("mjcf/ant.xml")
        return sim["client"].getJointInfo(ant, 0)[1]

    sim = scenes.pile(1)
    first = load(sim)
    scenes.reset(sim)
    snap, other = simsnap.save(sim), branch_of(sim)
    second = load(sim)
    simsnap.restore(sim, snap)
    assert load(sim) == load(other) == second != first


def test_the_light_of_an_earlier_picture_lasts():
    def picture(sim, **options):
        view = p.computeViewMatrix((0.8, 0.2, 0.3), (0.5, 0, 0), (0, 0, 1))
        lens = p.computeProjectionMatrixFOV(60, 1, 0.01, 10)
        return sim["client"].getCameraImage(16, 16, view, lens, **options)[2].tobytes()

    sim = scenes.pile(1)
    plain = picture(sim)
    picture(sim, lightColor=(1, 0, 0))
    assert picture(branch_of(sim)) == picture(sim) != plain


def test_a_changed_texture_is_named_and_a_moved_one_is_found(tmp_path):
    texture = tmp_path / "paint.png"
    shutil.copy(f"{pybullet_data.getDataPath()}/colors16.png", texture)
    sim = scenes.pile(1)
    sim["client"].loadTexture(str(texture))
    snap = loads(dumps(simsnap.save(sim)))
    (tmp_path / "moved").mkdir()
    texture.rename(tmp_path / "moved" / "paint.png")
    texture.write_bytes(b"other")
    other = scenes.pile(1)
    with pytest.raises(
        simsnap.SnapshotError, match=r"paint\.png', which is missing or has changed"
    ):
        simsnap.restore(other, snap)
    other["client"].setAdditionalSearchPath(str(tmp_path / "moved"))
    simsnap.restore(other, snap)
    assert future(other) == future(sim)


@pytest.mark.slow
def test_each_connection_keeps_its_own_file_caching_across_a_reset(tmp_path):
    program = """
        import pathlib, sys
        from tests.engines.pybullet.test_journal import *
        path = pathlib.Path(sys.argv[1])
        def load(sim, radius):
            path.write_text(scenes.ball_urdf(radius))
            body = sim["client"].loadURDF(str(path))
            return sim["client"].getCollisionShapeData(body, -1)[0][3][0]
        cached, uncached = scenes.pile(1), scenes.pile(1)
        uncached["client"].setPhysicsEngineParameter(enableFileCaching=0)
        for sim in (cached, uncached):
            load(sim, 1)
            scenes.reset(sim)
            load(sim, 2)
        sims = cached, branch_of(cached), uncached, branch_of(uncached)
        say(*(load(sim, 3) for sim in sims))
    """
    assert run_program(program, tmp_path / "ball.urdf") == "1.0 1.0 3.0 3.0"


@pytest.mark.slow
def test_past_the_limit_a_file_needs_fields_or_a_reset(tmp_path):
    program = """
        import sys
        from tests.engines.pybullet.test_journal import *
        sim = scenes.pile(1)
        for t in range(25_000):
            scenes.push(sim["client"], 1, t, 1e-4)
        exact = future(branch_of(sim)) == future(sim)
        sim["client"].loadSoftBody("cloth_z_up.obj", (3, 0, 1))
        snap = simsnap.save(sim)
        expected = future(sim)
        simsnap.restore(sim, snap)
        exact &= future(sim) == expected
        try:
            snap.write(sys.argv[1])
        except simsnap.SnapshotError as error:
            scenes.reset(sim)
            say(exact, future(branch_of(sim)) == future(sim), error)
    """
    said = run_program(program, tmp_path / "run.simsnap", SIMSNAP_PYBULLET_JOURNAL_MB="1")
    assert said.startswith("True True") and "soft body, and its journal outgrew SIMSNAP_" in said
