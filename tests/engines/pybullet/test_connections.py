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
from tests.engines.pybullet import scenes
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


def test_a_connection_from_before_simsnap_is_refused_and_later_ones_are_exact():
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
        try:
            simsnap.save(early)
        except simsnap.SnapshotError as error:
            say(diverges_at(PILE, sim, PILE.save_at), error)
    """)
    assert said.startswith("None") and "import simsnap first" in said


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


def test_a_shared_memory_connection_is_refused():
    said = run_program("""
        import os, simsnap, pybullet as p
        client_id = p.connect(p.SHARED_MEMORY_SERVER, key=100_000 + 2 * os.getpid())
        errors = []
        for sim in (p, {"id": client_id}):
            try:
                simsnap.save(sim)
            except simsnap.SnapshotError as error:
                errors.append(str(error))
        p.disconnect(client_id)
        say(*errors)
    """)
    assert said.count("connect with pybullet.DIRECT") == 2


def test_logging_is_refused_by_name(tmp_path):
    sim = scenes.pile(1)
    snap = simsnap.save(sim)
    log = sim["client"].startStateLogging(p.STATE_LOGGING_GENERIC_ROBOT, str(tmp_path / "log"))
    scenes.step(sim, 0)
    for attempt in (lambda: simsnap.save(sim), lambda: simsnap.restore(sim, snap)):
        with pytest.raises(simsnap.SnapshotError, match="startStateLogging"):
            attempt()
    scenes.reset(sim)
    sim["client"].stopStateLogging(log)
    assert (tmp_path / "log").stat().st_size > 0


def test_profiling_reaches_every_connection_that_is_used_meanwhile(tmp_path):
    program = """
        import sys
        from tests.engines.pybullet.test_connections import *
        profiler, used, idle = (scenes.new_client() for _ in range(3))
        snaps = simsnap.save(used), simsnap.save(idle)
        log = profiler.startStateLogging(p.STATE_LOGGING_PROFILE_TIMINGS, sys.argv[1])
        used.stepSimulation()
        scenes.new_client().disconnect()
        profiler.stopStateLogging(log)
        idle.stepSimulation()
        simsnap.restore(idle, snaps[1])
        try:
            simsnap.restore(used, snaps[0])
        except simsnap.SnapshotError as error:
            say(error)
    """
    assert "startStateLogging" in run_program(program, tmp_path / "timings.json")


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
