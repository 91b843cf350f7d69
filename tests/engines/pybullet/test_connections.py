"""Which connection a simulation stands for, and which ones are refused."""

import copy
import json
import pickle

import simsnap
from simsnap.targets import resolve

import pybullet as p
import pybullet_data
import pytest

from tests.conformance import Scene, diverges_at, never_saved, run, started
from tests.engines.pybullet.programs import run_program

BARE = """
    import sys, simsnap, pybullet as p
    from tests.conformance import as_bytes
    from tests.engines.pybullet import scenes
    import hashlib
    client_id = p.connect(p.DIRECT)
    client = scenes.ground({client})
    sim = {{"client": client, "bodies": [scenes.add_cube(client, i) for i in range(3)]}}
    def run(start):
        steps = [scenes.step(sim, t) for t in range(start, start + 300)]
        return hashlib.sha1(as_bytes(steps)).hexdigest()
"""


@pytest.mark.parametrize("client", ["p", "scenes.Through(client_id)"])
@pytest.mark.slow
def test_the_bare_module_alone(client, tmp_path):
    build, file = BARE.format(client=client), tmp_path / "run.simsnap"
    saving = """
    run(0)
    snap = simsnap.save(p)
    first, unrestored = run(300), run(300)
    simsnap.restore(p, snap)
    snap.write(sys.argv[1])
    say(first, unrestored, run(300))
    """
    first, unrestored, restored = run_program(build + saving, file).split()
    loading = "    simsnap.restore(p, simsnap.read(sys.argv[1])); say(run(300))"
    assert first == restored == run_program(build + loading, file) != unrestored


@pytest.mark.slow
def test_the_module_with_several_connections_asks_for_the_id():
    said = run_program("""
        import simsnap, pybullet as p
        p.connect(p.DIRECT), p.connect(p.DIRECT)
        try:
            simsnap.save(p)
        except simsnap.SnapshotError as error:
            say(error)
    """)
    assert "put the id that `connect` returned in the simulation" in said


@pytest.mark.slow
def test_a_restore_leaves_a_connection_from_before_simsnap_alone():
    said = run_program("""
        import pybullet as p, pybullet_data
        from pybullet_utils.bullet_client import BulletClient
        early = BulletClient(p.DIRECT)
        early.setAdditionalSearchPath(pybullet_data.getDataPath())
        early.loadURDF("plane.urdf")
        from tests.engines.pybullet.test_safety import *
        sim = started(PILE)
        snap = simsnap.save(sim)
        scenes.reset(sim)
        early.loadURDF("cube_small.urdf")
        simsnap.restore(sim, snap)
        say(diverges_at(PILE, sim, PILE.save_at), early.getNumBodies())
    """)
    assert said == "None 2"


@pytest.mark.slow
def test_the_same_bytes_as_without_simsnap():
    program = """
        import hashlib, sys, pybullet as p, pybullet_data
        if sys.argv[1] == "with":
            import simsnap
        p.connect(p.DIRECT)
        p.setAdditionalSearchPath(pybullet_data.getDataPath())
        seen = []
        for episode in range(2):
            p.resetSimulation()
            p.setGravity(0, 0, -9.81)
            models = ["plane.urdf", "r2d2.urdf", "duck_vhacd.urdf", "cube_small.urdf"]
            bodies = [p.loadURDF(name, (0, 0, 0.6 * i)) for i, name in enumerate(models)]
            for t in range(300):
                p.stepSimulation()
                seen += [p.getContactPoints(), *map(p.getBasePositionAndOrientation, bodies)]
            seen.append(p.getCameraImage(32, 32)[2].tolist())
        say(hashlib.sha1(repr(seen).encode()).hexdigest(), type(p.connect(p.DIRECT)).__name__)
    """
    plain, hooked = run_program(program, "without").split(), run_program(program, "with").split()
    assert (plain[1], hooked[1]) == ("int", "ClientId")
    assert plain[0] == hooked[0]


@pytest.mark.slow
def test_arguments_are_taken_and_refused_as_without_simsnap():
    program = """
        import hashlib, random, sys, numpy as np, pybullet as p, pybullet_data
        if sys.argv[1] == "with":
            import simsnap
        p.connect(p.DIRECT)
        p.loadURDF(pybullet_data.getDataPath() + "/cartpole.urdf")
        rng, seen = random.Random(0), []
        values = [0, 0, 0, 0, 1, 1, True, 0.5, np.float32(2), np.int64(1), 2**40, None, "1"]
        names = ["jointIndex", "targetValue", "targetVelocity", "physicsClientId", "unknown"]
        for _ in range(3000):
            args = rng.choices(values, k=rng.randrange(7))
            kwargs = {name: rng.choice(values) for name in rng.sample(names, rng.randrange(3))}
            try:
                p.resetJointState(*args, **kwargs)
                seen.append(p.getJointStates(0, [0, 1]))
            except (p.error, TypeError, OverflowError) as error:
                seen.append(repr(error))
        say(hashlib.sha1(repr(seen).encode()).hexdigest(), len(set(seen)))
    """
    plain = run_program(program, "without")
    assert plain == run_program(program, "with")
    assert int(plain.split()[1]) > 30


def test_an_id_behaves_as_an_int():
    client_id = p.connect(p.DIRECT)
    number = int(client_id)
    assert json.dumps(client_id) == repr(client_id) == f"{client_id}" == str(number)
    assert type(pickle.loads(pickle.dumps(client_id))) is int
    assert copy.deepcopy(client_id) == number
    p.disconnect(number)
    assert not p.isConnected(client_id)


def test_a_urdf_is_a_target():
    target = resolve(f"{pybullet_data.getDataPath()}/r2d2.urdf")
    scene = Scene("r2d2", target.build, target.step, steps=100)
    assert len(set(never_saved(scene))) > 100
    sim = started(scene)
    snap = simsnap.save(sim)
    run(scene, sim, 900, 30)
    simsnap.restore(sim, snap)
    assert diverges_at(scene, sim, scene.save_at) is None


def test_a_broken_urdf_is_named(tmp_path):
    path = tmp_path / "broken.urdf"
    path.write_text("<robot")
    with pytest.raises(simsnap.SnapshotError, match=r"broken\.urdf"):
        resolve(str(path)).build()
