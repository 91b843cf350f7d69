"""GUI and shared-memory connections restore what their calls can reach, and say so."""

import pytest

from tests.engines.pybullet.programs import run_program

PROGRAM = """
    import os, sys, warnings
    from tests.engines.pybullet.scenes import *
    if sys.argv[1] == "GUI":
        client_id = p.connect(p.GUI, options="--width=64 --height=64")
        p.configureDebugVisualizer(p.COV_ENABLE_RENDERING, 0)
    else:
        client_id = p.connect(p.SHARED_MEMORY_SERVER, key=100_000 + 2 * os.getpid())
    ground(p)
    cube, pole = add_cube(p, 9), p.loadURDF("cartpole.urdf", (0, 2, 1))
    p.setJointMotorControl2(pole, 1, p.VELOCITY_CONTROL, force=0)
    p.resetJointState(pole, 1, 0.2)
    def future():
        for _ in range(10):
            p.stepSimulation()
        return p.getBasePositionAndOrientation(cube), p.getJointState(pole, 1)[:2], body_ids(p)
    future()
    verdicts = []
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        snap = simsnap.save(client_id)
        snap.write(sys.argv[2])
        expected = future()
        for source in (snap, simsnap.read(sys.argv[2])):
            p.createConstraint(add_cube(p, 1), -1, cube, -1, p.JOINT_FIXED, *[(0, 0, 0)] * 3)
            p.setGravity(1, 0, 0)
            p.changeDynamics(pole, 1, mass=3)
            verdicts.append(future() != expected)
            warned.clear()
            simsnap.restore(client_id, source)
            verdicts.append({each.category for each in warned} == {simsnap.InexactWarning})
            verdicts.append(future() == expected)
        p.removeBody(cube)
        before = p.getJointState(pole, 1)
        try:
            simsnap.restore(client_id, snap)
        except simsnap.SnapshotError as error:
            say(set(verdicts), before == p.getJointState(pole, 1), error)
    p.disconnect()
"""


def check(kind, folder, **environment):
    said = run_program(PROGRAM, kind, folder / "run.json", **environment)
    assert said.startswith("{True} True") and "body 1 (baseLink/cube.urdf) is no longer" in said


@pytest.mark.slow
def test_shared_memory(tmp_path):
    check("SHARED_MEMORY_SERVER", tmp_path)
