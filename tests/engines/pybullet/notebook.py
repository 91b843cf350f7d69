"""Worlds that are built before simsnap is imported. Run this in a new process."""

import hashlib
import math
import sys

import pybullet as p
import pybullet_data


def cube(index, **options):
    position = 0.5 + 0.013 * (index % 3), 0.011 * (index % 4), 0.03 + 0.055 * (index % 6)
    return p.loadURDF("cube_small.urdf", position, **options)


def furnish(kind):
    p.setGravity(0, 0, -9.81)
    p.loadURDF("plane.urdf")
    for index in range(3):
        cube(index, useMaximalCoordinates=index == 2)
    p.createConstraint(2, -1, -1, -1, p.JOINT_POINT2POINT, (0, 0, 0), (0, 0, 0.1), (0.5, 0, 0.25))
    if kind == "cloth":
        p.loadSoftBody("cloth_z_up.obj", (0.5, 0, 0.3), scale=0.2, mass=0.1, useMassSpring=1)
    elif kind == "mjcf":
        p.loadMJCF("mjcf/hopper.xml")
    else:
        arm = p.loadURDF("kuka_iiwa/model.urdf", useFixedBase=True)
        p.enableJointForceTorqueSensor(arm, 2)
        angles = p.calculateInverseKinematics(arm, 6, (0.5, 0, 0.1))
        p.setJointMotorControlArray(arm, range(7), p.POSITION_CONTROL, angles)
    if kind == "dantzig":
        p.setPhysicsEngineParameter(constraintSolverType=p.CONSTRAINT_SOLVER_LCP_DANTZIG)


def build(kind):
    p.connect(p.DIRECT)
    p.setAdditionalSearchPath(pybullet_data.getDataPath())
    if kind == "cloth":
        p.resetSimulation(p.RESET_USE_DEFORMABLE_WORLD)
    furnish(kind)
    p.rayTestBatch([(0.5, 0, 1)] * 8, [(0.5, 0, -1)] * 8, numThreads=2)
    run(0, 5)


def run(start, count=60):
    """A digest of these steps, in which bodies and constraints come and go."""
    seen = []
    for t in range(start, start + count):
        if t % 30 == 10:
            seen.append(cube(t))
        if t % 30 == 20 and t > 30:
            p.removeBody(max(map(p.getBodyUniqueId, range(p.getNumBodies()))))
        if t == 25:
            p.removeConstraint(1)
            p.removeBody(2)
        p.applyExternalForce(1, -1, (math.sin(t), 0, 0), (0, 0, 0.01), p.LINK_FRAME)
        p.stepSimulation()
        bodies = map(p.getBodyUniqueId, range(p.getNumBodies()))
        seen += map(p.getBasePositionAndOrientation, bodies)
        seen += [point[:10] for point in p.getContactPoints()]  # Cloth leaves the rest unset.
    return hashlib.sha1(repr(seen).encode()).hexdigest()


def rewind(kind, file=None):
    """What follows step 35: unsaved, without a restore, and after restores over two resets."""
    assert "simsnap" not in sys.modules
    build(kind)
    import simsnap

    first = simsnap.save(p)
    run(5, 30)
    snap = simsnap.save(p)
    futures = [run(35), run(35)]
    for _ in range(2):
        p.resetSimulation()
        furnish("arm")
        run(100, 15)
        simsnap.restore(p, snap)
        futures.append(run(35))
    simsnap.restore(p, first)
    run(5, 30)
    futures.append(run(35))
    if file:
        snap.write(file)
        simsnap.restore(p, simsnap.read(file))
        futures.append(run(35))
    p.disconnect()
    return futures
