"""Seeded random worlds, changed at random by most of PyBullet's functions.

`python -m tests.engines.pybullet.random_worlds FIRST COUNT` checks that many seeds.
"""

import contextlib
import functools
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import simsnap

import pybullet as p
import pybullet_data
from pybullet_utils.bullet_client import BulletClient

from tests import conformance
from tests.engines.pybullet.programs import run_program

MOST_BODIES = 9
SMALL_MODELS = "cube_small.urdf", "sphere_small.urdf", "duck_vhacd.urdf", "lego/lego.urdf"
ROBOTS = "cartpole.urdf", "TwoJointRobot_w_fixedJoints.urdf", "r2d2.urdf", "humanoid/humanoid.urdf"
ONE_DOF = p.JOINT_REVOLUTE, p.JOINT_PRISMATIC


class Changes:
    """One step's random calls. What they return goes in `seen`."""

    def __init__(self, sim, t):
        self.sim, self.client, self.seen = sim, sim["client"], []
        self.rng = random.Random(f"{sim['seed']} {t}")

    def vector(self, size=1.0, count=3):
        return [self.rng.uniform(-size, size) for _ in range(count)]

    def place(self):
        return [*self.vector(0.15, 2), self.rng.uniform(0.05, 0.4)]

    def turn(self):
        return p.getQuaternionFromEuler(self.vector(3))

    def chance(self, share):
        return self.rng.random() < share

    def body(self, *kinds):
        """A LookupError, if there is none, ends the change."""
        return self.rng.choice([b for b, kind in self.sim["bodies"].items() if kind in kinds])

    def link(self, body):
        return self.rng.randrange(-1, self.client.getNumJoints(body))

    def joints(self, body, *types):
        count = self.client.getNumJoints(body)
        return [j for j in range(count) if self.client.getJointInfo(body, j)[2] in types]

    def some(self, **options):
        return {name: value for name, value in options.items() if self.chance(0.25)}

    def shape(self):
        create, size = self.client.createCollisionShape, self.rng.uniform(0.03, 0.09)
        if self.sim["shapes"] and self.chance(0.6):
            return self.rng.choice(self.sim["shapes"])
        match self.rng.randrange(6):
            case 0:
                shape = create(p.GEOM_SPHERE, radius=size)
            case 1:
                shape = create(p.GEOM_BOX, halfExtents=(size, 0.05, 0.04))
            case 2 | 3 as kind:
                shape = create((p.GEOM_CAPSULE, p.GEOM_CYLINDER)[kind - 2], size / 2, height=0.1)
            case 4:
                shape = create(p.GEOM_MESH, vertices=[self.vector(size) for _ in range(9)])
            case _:
                shape = self.client.createCollisionShapeArray(
                    [p.GEOM_BOX, p.GEOM_SPHERE, p.GEOM_BOX],
                    radii=[size / 2] * 3,
                    halfExtents=[(size, 0.02, 0.02)] * 3,
                    collisionFramePositions=[self.vector(0.05) for _ in range(3)],
                )
        self.sim["shapes"].append(shape)
        return shape

    def heights(self, **options):
        return self.client.createCollisionShape(
            p.GEOM_HEIGHTFIELD,
            meshScale=(0.4, 0.4, 1),
            heightfieldData=self.vector(0.03, 64),
            numHeightfieldRows=8,
            numHeightfieldColumns=8,
            **options,
        )

    def start(self):
        client, sim = self.client, self.sim
        client.resetSimulation(p.RESET_USE_DISCRETE_DYNAMICS_WORLD if self.chance(0.2) else 0)
        sim.update(bodies={}, shapes=[], textures=[], states=[], terrain=None)
        client.setGravity(0, 0, -9.81)
        match self.rng.randrange(4):
            case 0:
                client.loadURDF("plane.urdf", useMaximalCoordinates=self.chance(0.3))
            case 1:
                client.createMultiBody(0, client.createCollisionShape(p.GEOM_PLANE))
            case 2:
                sim["terrain"] = self.heights()
                client.createMultiBody(0, sim["terrain"])
            case _:
                corners = [(-2, -2, 0.3), (2, -2, 0.3), (2, 2, 0.3), (-2, 2, 0.3), (0, 0, -0.05)]
                triangles = [each for i in range(4) for each in (i, (i + 1) % 4, 4)]
                bowl = client.createCollisionShape(p.GEOM_MESH, vertices=corners, indices=triangles)
                client.createMultiBody(0, bowl)
        for _ in range(4):
            self.add()

    def add(self):
        client, rng, rigid = self.client, self.rng, self.chance(0.3)
        if len(self.sim["bodies"]) >= MOST_BODIES:
            return
        flags = sum(
            self.some(
                sleep=p.URDF_ENABLE_SLEEPING,
                sat=p.URDF_INITIALIZE_SAT_FEATURES,
                cylinders=p.URDF_USE_IMPLICIT_CYLINDER,
            ).values()
        )
        pose, kind = (self.place(), self.turn()), "rigid" if rigid else "multibody"
        match rng.randrange(12):
            case 0 | 1 | 2 | 3:
                new = [client.loadURDF(rng.choice(SMALL_MODELS), *pose, rigid, flags=flags)]
            case 4 | 5 | 6:
                options = {"useMaximalCoordinates": rigid, "flags": flags}
                new = [client.createMultiBody(0.3, self.shape(), -1, *pose, **options)]
            case 7 | 8:
                new, kind = [self.chain(pose, rigid)], "jointed rigid" if rigid else kind
            case 9 | 10:
                flags |= p.URDF_USE_SELF_COLLISION * self.chance(0.3)
                robot = rng.choice(ROBOTS)
                new = [client.loadURDF(robot, *pose, 0, self.chance(0.3), flags, 0.2)]
                kind = "multibody"
            case _:
                new, kind = client.loadMJCF("mjcf/hopper.xml"), "multibody"
        self.sim["bodies"].update(dict.fromkeys(new, kind))
        self.seen.append(new)

    def chain(self, pose, rigid):
        kinds = (*ONE_DOF, p.JOINT_FIXED) if rigid else (*ONE_DOF, p.JOINT_SPHERICAL)
        return self.client.createMultiBody(
            self.rng.choice((0, 0.5, 0.5)),
            self.shape(),
            -1,
            *pose,
            linkMasses=[0.2] * 2,
            linkCollisionShapeIndices=[self.shape(), self.shape()],
            linkVisualShapeIndices=[-1] * 2,
            linkPositions=[(0, 0, 0.12)] * 2,
            linkOrientations=[(0, 0, 0, 1)] * 2,
            linkInertialFramePositions=[(0, 0, 0)] * 2,
            linkInertialFrameOrientations=[(0, 0, 0, 1)] * 2,
            linkParentIndices=[0, 1],
            linkJointTypes=self.rng.choices(kinds, k=2),
            linkJointAxis=[(1, 0, 0), (0, 1, 0)],
            useMaximalCoordinates=rigid,
        )

    def constraints(self):
        count = self.client.getNumConstraints()
        return [self.client.getConstraintUniqueId(index) for index in range(count)]

    def remove(self):
        """Never one that PyBullet would go on pointing at."""
        body = self.body("multibody", "rigid")
        for each in self.constraints() if self.sim["bodies"][body] == "rigid" else ():
            if body in self.client.getConstraintInfo(each)[0:3:2]:
                self.client.removeConstraint(each)
        self.client.removeBody(body)
        del self.sim["bodies"][body]

    def constrain(self):
        kind = self.rng.choice(
            (p.JOINT_FIXED, p.JOINT_POINT2POINT, p.JOINT_GEAR, p.JOINT_PRISMATIC)
        )
        # Where there are both sorts, PyBullet's removeConstraint may free one of each.
        if self.sim["seed"] % 4 == 0:
            ends = self.body("rigid"), -1, self.body("rigid"), -1
        elif kind == p.JOINT_GEAR:
            body = self.body("multibody", "modelled")
            ends = [each for _ in "ab" for each in (body, self.rng.choice(self.joints(body, 0)))]
        else:
            parent = self.body("multibody", "modelled")
            child = self.body("multibody", "rigid") if self.chance(0.7) else -1
            ends = parent, self.link(parent), -1 if child == parent else child, -1
        pivots = self.vector(0.05), self.place()
        self.seen.append(new := self.client.createConstraint(*ends, kind, (0, 1, 0), *pivots))
        self.client.changeConstraint(new, maxForce=10)

    def change_constraint(self):
        constraint = self.rng.choice(self.constraints())
        if self.chance(0.4):
            return self.client.removeConstraint(constraint)
        options = self.some(
            jointChildPivot=self.place(),
            jointChildFrameOrientation=self.turn(),
            maxForce=self.rng.uniform(0, 20),
            gearRatio=self.rng.uniform(-2, 2),
            relativePositionTarget=0.1,
            erp=self.rng.random(),
        )
        self.client.changeConstraint(constraint, **options)

    def drive(self):
        body = self.body("multibody", "modelled", "jointed rigid")
        modes = [p.POSITION_CONTROL, p.VELOCITY_CONTROL, p.TORQUE_CONTROL]
        mode = self.rng.choice(modes + [p.PD_CONTROL] * (self.sim["seed"] % 5 == 0))
        for joint in self.joints(body, *ONE_DOF)[:4]:
            target, speed, force = self.vector()
            self.client.setJointMotorControl2(body, joint, mode, target, speed, abs(force))
        for joint in self.joints(body, p.JOINT_SPHERICAL)[:2]:
            self.client.setJointMotorControlMultiDof(
                body, joint, p.POSITION_CONTROL, self.turn(), force=[2, 2, 2]
            )

    def push(self):
        body = self.body("multibody", "modelled", "rigid")
        self.client.applyExternalForce(body, -1, self.vector(3), self.vector(0.02), p.LINK_FRAME)
        self.client.applyExternalTorque(body, self.link(body), self.vector(0.01), p.WORLD_FRAME)

    def move(self):
        body = self.body("multibody", "modelled", "rigid")
        self.client.resetBasePositionAndOrientation(body, self.place(), self.turn())
        self.client.resetBaseVelocity(body, self.vector(2), self.vector())
        for joint in self.joints(body, *ONE_DOF)[:3]:
            self.client.resetJointState(body, joint, *self.vector(0.2, 2))

    def change_dynamics(self):
        body, some = self.body("multibody", "modelled", "rigid"), self.rng.random
        options = self.some(
            mass=self.rng.choice((0.2, 0.5, 2)),
            lateralFriction=some(),
            spinningFriction=some() / 100,
            rollingFriction=some() / 100,
            restitution=some(),
            linearDamping=some(),
            frictionAnchor=1,
            ccdSweptSphereRadius=0.002,
            activationState=self.rng.choice((1, 2, 4, 8)),
            jointDamping=some() / 100,
            anisotropicFriction=(1, some(), 1),
            maxJointVelocity=20,
            jointLimitForce=30,
            sleepThreshold=5 * some(),
        )
        link = self.link(body)
        if self.chance(0.3) and link in self.joints(body, *ONE_DOF):
            options.update(jointLowerLimit=-some(), jointUpperLimit=some())
        if self.chance(0.1):
            options.update(collisionMargin=some() / 200, contactStiffness=3e3, contactDamping=30)
        self.client.changeDynamics(body, link, **options)

    def change_parameters(self):
        options = self.some(
            fixedTimeStep=1 / self.rng.randrange(120, 300),
            numSolverIterations=self.rng.randrange(5, 30),
            numSubSteps=self.rng.randrange(3),
            useSplitImpulse=self.rng.randrange(2),
            enableConeFriction=self.rng.randrange(2),
            deterministicOverlappingPairs=self.rng.randrange(2),
            enableSAT=self.rng.randrange(2),
            contactERP=self.rng.uniform(0.05, 0.3),
            warmStartingFactor=self.rng.random(),
            minimumSolverIslandSize=self.rng.randrange(50),
            jointFeedbackMode=self.rng.randrange(3),
            collisionFilterMode=self.rng.randrange(2),
        )
        self.client.setPhysicsEngineParameter(**options)
        self.client.setGravity(*self.vector(0.5, 2), -9.81)

    def filter_collisions(self):
        a, b = (self.body("multibody", "modelled", "rigid") for _ in "ab")
        if self.chance(0.6):
            self.client.setCollisionFilterPair(a, b, self.link(a), self.link(b), self.chance(0.3))
        else:
            self.client.setCollisionFilterGroupMask(a, self.link(a), self.rng.randrange(1, 4), 3)

    def switch_sensor(self):
        body = self.body("multibody", "modelled")
        joint = self.rng.choice(self.joints(body, *ONE_DOF, p.JOINT_FIXED))
        self.client.enableJointForceTorqueSensor(body, joint, self.chance(0.7))

    def calculate(self):
        body = self.body("multibody", "modelled")
        joints = self.joints(body, *ONE_DOF)
        if joints and not self.joints(body, p.JOINT_SPHERICAL):
            self.sim["bodies"][body] = "modelled"
            self.seen.append(self.client.calculateMassMatrix(body, self.vector(1, len(joints))))
            self.seen.append(self.client.calculateInverseKinematics(body, joints[-1], self.place()))

    def use_saved_states(self):
        states = self.sim["states"]
        if len(states) < 3 and self.chance(0.5):
            states.append(self.client.saveState())
        elif self.chance(0.7):
            self.client.restoreState(self.rng.choice(states))
        else:
            self.client.removeState(states.pop(0))

    def paint(self):
        body = self.body("multibody", "modelled", "rigid")
        if self.chance(0.3):
            self.sim["textures"].append(self.client.loadTexture("colors16.png"))
        self.client.changeVisualShape(body, self.link(body), rgbaColor=[*self.place(), 1])
        texture = self.rng.choice(self.sim["textures"])
        self.client.changeVisualShape(body, -1, textureUniqueId=texture)

    def annotate(self):
        body = self.body("multibody", "modelled", "rigid")
        data = self.client.addUserData(body, self.rng.choice("ab"), str(self.rng.random()))
        self.seen.append((data, self.client.getNumUserData(body)))
        if self.chance(0.3):
            self.client.removeUserData(data)

    def change_rarely(self):
        match self.rng.randrange(6):
            case 0:
                self.client.syncBodyInfo()
                self.client.syncUserData()
            case 1 | 2 if self.sim["terrain"] is not None:
                self.heights(replaceHeightfieldIndex=self.sim["terrain"])
            case 3:
                self.start()
            case _:
                self.client.performCollisionDetection()

    def inspect(self):
        client, body = self.client, self.body("multibody", "modelled", "rigid")
        link = self.link(body)
        dynamics = client.getDynamicsInfo(body, link)
        self.seen += [
            dynamics[:3] if self.sim["bodies"][body] == "rigid" else dynamics,  # The rest is unset.
            client.getAABB(body, link),
            client.getVisualShapeData(body),
            client.getOverlappingObjects((-1, -1, 0), (1, 1, 1)),
            client.rayTest((0, 0, 1), self.vector(0.1)),
            client.getPhysicsEngineParameters(),
            [client.getConstraintInfo(each) for each in self.constraints()],
            [client.getUserData(client.getUserDataId(body, key)) for key in "ab"],
        ]
        if link >= 0:
            forward = self.chance(0.5)
            self.seen += (
                client.getJointInfo(body, link),
                client.getLinkState(body, link, 1, forward),
            )

    def photograph(self):
        view = p.computeViewMatrix((0.6, 0.2, 0.5), (0, 0, 0), (0, 0, 1))
        lens = p.computeProjectionMatrixFOV(60, 1, 0.01, 10)
        self.seen += self.client.getCameraImage(12, 12, view, lens)[2:]


WEIGHTS = {
    Changes.add: 6,
    Changes.remove: 5,
    Changes.constrain: 3,
    Changes.change_constraint: 4,
    Changes.drive: 10,
    Changes.push: 10,
    Changes.move: 3,
    Changes.change_dynamics: 6,
    Changes.change_parameters: 2,
    Changes.filter_collisions: 2,
    Changes.switch_sensor: 2,
    Changes.calculate: 2,
    Changes.use_saved_states: 4,
    Changes.paint: 2,
    Changes.annotate: 1,
    Changes.change_rarely: 1,
    Changes.inspect: 6,
    Changes.photograph: 0.5,
}


def build(seed):
    sim = {"client": BulletClient(p.DIRECT), "seed": seed}
    sim["client"].setAdditionalSearchPath(pybullet_data.getDataPath())
    Changes(sim, "start").start()
    return sim


def step(sim, t):
    """The step comes first, so that a snapshot has the changes still pending."""
    client, changes = sim["client"], Changes(sim, t)
    client.stepSimulation()
    # Some worlds are busy, and in others bodies get to sleep.
    if changes.chance((0.9, 0.4, 0.05)[sim["seed"] % 3]):
        (change,) = changes.rng.choices(list(WEIGHTS), WEIGHTS.values())
        with contextlib.suppress(LookupError, p.error, SystemError):
            change(changes)
    bodies = [client.getBodyUniqueId(index) for index in range(client.getNumBodies())]
    return (
        changes.seen,
        [(client.getBasePositionAndOrientation(b), client.getBaseVelocity(b)) for b in bodies],
        [
            client.getJointStates(body, range(client.getNumJoints(body)))
            for body, kind in sim["bodies"].items()
            if kind in ("multibody", "modelled")
        ],
        client.getContactPoints(),
        bodies,
        changes.constraints(),
    )


def scene(seed):
    save_at = random.Random(seed).randrange(1, 300)
    return conformance.Scene(f"seed {seed}", functools.partial(build, seed), step, save_at)


def world_of(sim):
    return simsnap.save(sim)["/client/world"]


def hidden_state(world):
    """What the tree has of a world besides its readable part."""
    journal, *fields = (each for each in world.components if each.name in ("journal", "fields"))
    parts = journal, *journal.components, *fields
    return [
        (datum.name, conformance.as_bytes(datum.value)) for part in parts for datum in part.internal
    ]


def write_runs(folder, seeds):
    """Each seed's snapshot, how its run goes on unsaved, and the tree in which that ends."""
    reasons, idle = Counter(), BulletClient(p.DIRECT)
    for seed in seeds:
        each, before = scene(seed), simsnap.save(idle)
        snap = simsnap.save(conformance.started(each))
        snap.write(Path(folder, f"{seed}.simsnap"))
        reasons[snap["/client/world"].get("replay because")] += 1
        simsnap.restore(idle, before)  # So that both builds get the same names for MJCF joints.
        unbroken = each.build()
        digests = conformance.run(each, unbroken, 0, each.save_at + each.steps)[each.save_at :]
        Path(folder, f"{seed}.digests").write_text(" ".join(digests))
        simsnap.save(unbroken).write(Path(folder, f"{seed}-end.simsnap"))
    return reasons


def continue_runs(folder, seeds):
    """What went wrong, for each seed."""
    for seed in seeds:
        each, sim = scene(seed), build(seed + 1)
        simsnap.restore(sim, simsnap.read(Path(folder, f"{seed}.simsnap")))
        expected = Path(folder, f"{seed}.digests").read_text().split()
        found = conformance.run(each, sim, each.save_at, each.steps)
        if found != expected:
            steps = next(n for n, digest in enumerate(found) if digest != expected[n])
            yield f"seed {seed} diverges after {steps} steps"
            continue
        end = simsnap.read(Path(folder, f"{seed}-end.simsnap"))["/client/world"]
        if not end.get("replay because"):
            names = {name for name, _ in set(hidden_state(end)) ^ set(hidden_state(world_of(sim)))}
            if names:
                yield f"seed {seed} ends in another tree: {sorted(names)}"


def check(seeds):
    """How the seeds' files restore, and what goes wrong when they do so in a new process."""
    program = f"""
        import sys
        from tests.engines.pybullet.random_worlds import continue_runs
        say(list(continue_runs(sys.argv[1], {seeds})))
    """
    with tempfile.TemporaryDirectory() as folder:
        return write_runs(folder, seeds), run_program(program, folder)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    reasons, problems = check(range(first, first + count))
    print(f"replay because: {dict(reasons)}\nproblems: {problems}", file=sys.stderr)
    sys.exit(problems != "[]")
