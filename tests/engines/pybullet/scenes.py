"""Simulations that each depend on some of PyBullet's hidden state."""

import functools
import math
import tempfile
from pathlib import Path

import simsnap
from simsnap.targets import Recipe
from simsnap.targets.pybullet.baseline import SAVE_STATE

import gymnasium
import numpy as np
import pybullet as p
import pybullet_data
from pybullet_utils.bullet_client import BulletClient

from tests.conformance import Scene

OWN_RECIPE = Recipe(
    SAVE_STATE.name,
    lambda sim: SAVE_STATE.save(sim["client"]),
    lambda sim, saved: SAVE_STATE.restore(sim["client"], saved),
)


def ground(client):
    client.setAdditionalSearchPath(pybullet_data.getDataPath())
    client.setGravity(0, 0, -9.81)
    client.loadURDF("plane.urdf")
    return client


def new_client():
    return ground(BulletClient(p.DIRECT))


def add_cube(client, index, **options):
    position = (0.5 + 0.013 * (index % 3), 0.011 * (index % 4), 0.03 + 0.055 * (index % 12))
    return client.loadURDF("cube_small.urdf", position, **options)


def body_ids(client):
    return [client.getBodyUniqueId(index) for index in range(client.getNumBodies())]


def observe(client):
    bodies = [
        (
            body,
            client.getBasePositionAndOrientation(body),
            client.getBaseVelocity(body),
            [client.getJointState(body, joint) for joint in range(client.getNumJoints(body))],
        )
        for body in body_ids(client)
    ]
    return bodies, client.getContactPoints()


def push(client, body, t, strength=0.5):
    force = (strength * math.sin(0.3 * t), strength * math.cos(0.17 * t), 0)
    client.applyExternalForce(body, -1, force, (0, 0, 0.01), p.LINK_FRAME)


def step(sim, t):
    client = sim["client"]
    push(client, sim["bodies"][t % len(sim["bodies"])], t)
    client.stepSimulation()
    return observe(client)


def pile(count=6, **options):
    client = new_client()
    return {"client": client, "bodies": [add_cube(client, i, **options) for i in range(count)]}


def concave():
    client = new_client()
    grid = np.linspace(-0.4, 0.4, 5)
    vertices = [(0.5 + x, y, 0.02 + x * x + y * y) for x in grid for y in grid]
    corners = [5 * row + column for row in range(4) for column in range(4)]
    indices = [c + offset for c in corners for offset in (0, 5, 1, 1, 5, 6)]
    bowl = client.createCollisionShape(p.GEOM_MESH, vertices=vertices, indices=indices)
    client.createMultiBody(0, bowl)
    duck = client.loadURDF("duck_vhacd.urdf", (0.45, 0.1, 0.15))
    return {"client": client, "bodies": [duck, *(add_cube(client, i) for i in (1, 2))]}


def arm_and_cubes(cubes=3):
    sim = pile(cubes)
    sim["arm"] = sim["client"].loadURDF("kuka_iiwa/model.urdf", useFixedBase=True)
    return sim


def step_arm(sim, t):
    if t % 10_000 % 200 == 0:
        targets = np.sin(np.arange(7) + t + 1.0)
        sim["client"].setJointMotorControlArray(
            sim["arm"], range(7), p.POSITION_CONTROL, targets, forces=np.full(7, 60, np.float32)
        )
    return step(sim, t)


def tethered():
    sim = pile(3)
    sim["tether"] = tether(sim)
    return sim


def tether(sim):
    zero = (0, 0, 0)
    body = sim["bodies"][-1]
    return sim["client"].createConstraint(
        body, -1, -1, -1, p.JOINT_FIXED, zero, zero, (0.5, 0, 0.3)
    )


def step_tethered(sim, t):
    client = sim["client"]
    if t % 25 == 0:
        client.changeConstraint(sim["tether"], (0.5, 0.2 * math.sin(t), 0.1), maxForce=2 + t % 7)
    if t % 110 == 0:
        client.removeConstraint(sim["tether"])
        sim["tether"] = tether(sim)
    return step(sim, t), sim["tether"], client.getConstraintState(sim["tether"])


def step_sleepers(sim, t):
    client = sim["client"]
    if t % 700 == 0 or t >= 10_000:
        client.changeDynamics(sim["bodies"][0], -1, activationState=p.ACTIVATION_STATE_WAKE_UP)
        push(client, sim["bodies"][0], t, 3)
    client.stepSimulation()
    return observe(client)


def step_with_pending_force(sim, t):
    client = sim["client"]
    client.stepSimulation()
    if t % 20 == 0:
        client.changeDynamics(sim["bodies"][0], -1, mass=0.1 + t % 7, lateralFriction=t % 3 / 4)
    push(client, sim["bodies"][1], t, 2)
    return observe(client)


def step_coming_and_going(sim, t):
    client = sim["client"]
    if t % 14 == 0:
        sim["bodies"].append(add_cube(client, t))
    if t % 17 == 0 and len(sim["bodies"]) > 2:
        client.removeBody(sim["bodies"].pop(t % 2))
    return step(sim, t), sim["bodies"]


def reset(sim):
    client = sim["client"]
    client.resetSimulation()
    ground(client)
    sim["bodies"] = [add_cube(client, i) for i in range(3)]


def step_with_resets(sim, t):
    client = sim["client"]
    texture = None
    if t % 150 == 30:
        client.setPhysicsEngineParameter(fixedTimeStep=1 / (200 + t % 11), numSubSteps=2)
        reset(sim)
    if t % 150 == 35:
        texture = client.loadTexture("checker_blue.png")
    return step(sim, t), texture


def step_generated_models(sim, t):
    """Loads models that exist only for a moment."""
    if t % 10_000 % 100 == 20:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "ball.urdf")
            path.write_text(ball_urdf(0.03 + t % 7 / 100))
            sim["bodies"].append(sim["client"].loadURDF(str(path), (0.5, 0, 0.3)))
    return step(sim, t)


def ball_urdf(radius):
    return f"""<robot name="ball"><link name="ball">
      <inertial><mass value="0.2"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <collision><geometry><sphere radius="{radius}"/></geometry></collision>
    </link></robot>"""


@functools.cache
def first_empty_world():
    return simsnap.save(BulletClient(p.DIRECT))


def cloth():
    """Two sheets: the order of their contacts comes from a process-wide random sequence."""
    client = BulletClient(p.DIRECT)
    simsnap.restore(client, first_empty_world())  # So that each build starts the sequence alike.
    client.resetSimulation(p.RESET_USE_DEFORMABLE_WORLD)
    ground(client)
    options = {"scale": 0.2, "mass": 0.1, "useMassSpring": 1, "useFaceContact": 1}
    sheets = [
        client.loadSoftBody("cloth_z_up.obj", (0.6 + z, z, z), collisionMargin=0.01, **options)
        for z in (0.02, 0.05)
    ]
    return {"client": client, "bodies": [add_cube(client, 2)], "sheets": sheets}


def step_cloth(sim, t):
    client = sim["client"]
    push(client, sim["bodies"][0], t, 2)
    client.stepSimulation()
    return [client.getMeshData(each, flags=p.MESH_DATA_SIMULATION_MESH) for each in sim["sheets"]]


class Through:
    """Calls the bare module with an id."""

    def __init__(self, client_id):
        self.client_id = client_id

    def __getattr__(self, name):
        return functools.partial(getattr(p, name), physicsClientId=self.client_id)


def module_with_id():
    client_id = p.connect(p.DIRECT)
    client = ground(Through(client_id))
    return {"p": p, "id": client_id, "bodies": [add_cube(client, i) for i in range(3)]}


def step_module_with_id(sim, t):
    return step({**sim, "client": Through(sim["id"])}, t)


class Reach(gymnasium.Env):
    """An environment as third parties write them: it holds an id, and reconnects at each reset."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (7,), np.float64)
    action_space = gymnasium.spaces.Box(-1, 1, (3,), np.float32)
    client_id = None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.client_id is not None:
            p.disconnect(self.client_id)
        self.client_id = p.connect(p.DIRECT)
        client = ground(Through(self.client_id))
        self.arm = client.loadURDF("kuka_iiwa/model.urdf", useFixedBase=True)
        self.goal = self.np_random.uniform(0.2, 0.6, 3)
        return np.zeros(7), {}

    def step(self, action):
        client = Through(self.client_id)
        angles = client.calculateInverseKinematics(self.arm, 6, self.goal + 0.1 * action)
        client.setJointMotorControlArray(self.arm, range(7), p.POSITION_CONTROL, angles)
        client.stepSimulation()
        tip = client.getLinkState(self.arm, 6, computeForwardKinematics=True)[0]
        angles = np.array([state[0] for state in client.getJointStates(self.arm, range(7))])
        return angles, -math.dist(tip, self.goal), False, False, {}


def environment():
    env = gymnasium.wrappers.TimeLimit(Reach(), 200)
    env.reset(seed=3)
    return env


def step_environment(env, t):
    result = env.step(np.sin(np.arange(3, dtype=np.float32) + t / 9))
    return result[:4], env.reset()[0] if result[3] else None


SCENES = [
    Scene("pile", pile, step, save_at=30, disturb=reset, inexact=OWN_RECIPE),
    Scene("maximal-coordinates", functools.partial(pile, 4, useMaximalCoordinates=True), step),
    Scene("concave", concave, step, save_at=50, inexact=OWN_RECIPE),
    Scene("arm", arm_and_cubes, step_arm, save_at=90, inexact=OWN_RECIPE),
    Scene("constraints", tethered, step_tethered, inexact=OWN_RECIPE),
    Scene(
        "sleeping",
        functools.partial(pile, 2, flags=p.URDF_ENABLE_SLEEPING),
        step_sleepers,
        save_at=450,
        inexact=OWN_RECIPE,
    ),
    Scene("dynamics", functools.partial(pile, 3), step_with_pending_force, inexact=OWN_RECIPE),
    Scene("coming-and-going", functools.partial(pile, 3), step_coming_and_going),
    Scene("resets", functools.partial(pile, 3), step_with_resets, save_at=45, disturb=reset),
    Scene("generated-models", functools.partial(pile, 2), step_generated_models),
    Scene("cloth", cloth, step_cloth),
    Scene("module-with-id", module_with_id, step_module_with_id),
    Scene("environment", environment, step_environment, disturb=lambda env: env.reset()),
]
