"""Scenes on raw handles. Between them they use every kind of object that ODE has."""

import ctypes
import math
import random
from functools import partial

from simsnap.targets import Recipe, baseline

import numpy as np

from tests.conformance import Scene
from tests.engines.ode.rig import Rig, Vector, ode, odepy, step

VELOCITY, MAX_FORCE, LOW_STOP, HIGH_STOP, SECOND, THIRD = 2, 5, 0, 1, 0x100, 0x200
WIKI = Recipe(
    "the wiki's",
    lambda s: baseline.recipe(s).save(s),
    lambda s, saved: baseline.recipe(s).restore(s, saved),
)


def add_pile(rig, count=6, space=None):
    shapes = [("Box", (0.4, 0.3, 0.25)), ("Sphere", (0.2,)), ("Capsule", (0.12, 0.3))]
    for index in range(count):
        # Equal x, so that a sweep-and-prune space has ties to break.
        position = (0.3 * (index % 2), 0.05 * index, 0.25 + 0.3 * (index // 2))
        rig.body(position, *shapes[index % 3], space)


def pile(space="hash", binding="pointers", quick=True):
    rig = Rig(space, binding, quick)
    add_pile(rig)
    return rig.named()


def ties():
    """Spheres that stay at one x, so that only the last sort orders them."""
    rig = Rig("sweep")
    for index in range(6):
        rig.body((0.02 * index, 0.3 * index, 0.2), "Sphere", (0.2,))
    return rig.named()


def step_ties(rig, t):
    lead = random.Random(t // 7)
    for index, body in enumerate(rig.bodies):
        x = lead.uniform(0, 0.1) if t % 7 == 0 else 0.0
        ode.BodySetPosition(body, x, 0.39 * index, 0.199)
    return step(rig, t)


def nested():
    rig = Rig("hash")
    middle = rig.new_space("simple", rig.space)
    rig.inner_spaces = [
        middle,
        rig.new_space("sweep", middle),
        rig.new_space("quadtree", rig.space),
    ]
    for index, space in enumerate(rig.inner_spaces * 2):
        body = rig.body((0.3 * (index % 2), 0.1 * index, 0.3 + 0.4 * index), space=space)
        lump = rig.geom(body, "Sphere", (0.12,), space)
        ode.GeomSetOffsetPosition(lump, 0.25, 0.0, 0.05 * index)
    transform = rig.geom(rig.bodies[0], "GeomTransform", ())
    inner = ode.CreateCylinder(None, 0.1, 0.3)
    ode.GeomSetPosition(inner, -0.3, 0.0, 0.0)
    ode.GeomTransformSetGeom(transform, inner)
    ode.GeomTransformSetCleanup(transform, 1)
    return rig.named()


def step_nested(rig, t):
    if t % 30 == 5:
        ode.GeomSetOffsetPosition(rig.geoms[1], 0.2, 0.0, 0.01 * (t % 11))
    if t % 30 == 20:
        ode.GeomClearOffset(rig.geoms[1])
    return step(rig, t)


def _set_up(rig, kind, joint, x):
    def call(name, *arguments):
        getattr(ode, f"JointSet{kind}{name}")(joint, *arguments)

    if kind in ("Ball", "Hinge", "Universal", "Hinge2", "PR", "PU", "Piston"):
        call("Anchor", x, 0.25, 1.0)
    if kind in ("Hinge", "Slider", "Piston", "DHinge"):
        call("Axis", 0.0, 1.0, 0.0)
    if kind in ("Universal", "PR", "PU"):
        call("Axis1", 1.0, 0.0, 0.0)
        call("Axis2", 0.0, 0.0, 1.0)
    if kind in ("DBall", "DHinge", "Transmission"):
        call("Anchor1", x, 0.0, 1.0)
        call("Anchor2", x, 0.5, 1.0)
    if kind == "Hinge2":
        call("Axes", Vector(0, 0, 1), Vector(0, 1, 0))
    elif kind == "PU":
        call("Axis3", 0.0, 1.0, 0.0)
    elif kind == "Fixed":
        call("")
    elif kind == "Transmission":
        call("Axis", 0.0, 0.0, 1.0)
        call("Ratio", 2.0)
    elif kind == "LMotor":
        call("NumAxes", 1)
        call("Axis", 0, 1, 0.0, 1.0, 0.0)
    elif kind == "AMotor":
        call("Mode", 1)
        call("Axis", 0, 1, 1.0, 0.0, 0.0)
        call("Axis", 2, 2, 0.0, 0.0, 1.0)


MOTORS = ("Hinge", "Slider", "Universal", "Hinge2", "PR", "PU", "Piston", "AMotor", "LMotor")
JOINTS = (*MOTORS, "Ball", "Fixed", "Null", "DBall", "DHinge", "Transmission", "Plane2D")


def machines(quick=True, binding="pointers"):
    """Every type of joint, each between two bodies."""
    rig = Rig("simple", binding, quick)
    rig.feedback = odepy.dJointFeedback()
    for index, kind in enumerate(JOINTS):
        x = 2.0 * index
        first, second = rig.body((x, 0, 1), None), rig.body((x, 0.5, 1), None)
        holder = ode.JointCreateBall(rig.world, None)
        ode.JointAttach(holder, None, first)
        ode.JointSetBallAnchor(holder, x, 0.0, 1.2)
        joint = (
            rig.joint(kind, second, None) if kind == "Plane2D" else rig.joint(kind, first, second)
        )
        _set_up(rig, kind, joint, x)
        if kind in MOTORS:
            for parameter, value in ((LOW_STOP, -0.3), (HIGH_STOP, 0.3), (MAX_FORCE, 2.0)):
                getattr(ode, f"JointSet{kind}Param")(joint, parameter, value)
        if kind in ("AMotor", "LMotor", "Null", "Transmission"):
            ode.BodySetGravityMode(second, 0)
        ode.BodySetAngularDamping(second, 0.01)
    ode.JointSetFeedback(rig.joints[0], ctypes.byref(rig.feedback))
    return rig.named()


def step_machines(rig, t):
    angles = [ode.JointGetAMotorAngle(rig.joints[JOINTS.index("AMotor")], i) for i in range(3)]
    if t % 25 == 0:
        for kind, joint in zip(MOTORS, rig.joints, strict=False):
            getattr(ode, f"JointSet{kind}Param")(joint, VELOCITY, math.sin(t + len(kind)))
    ode.BodyAddTorque(rig.bodies[0], 0.01 * rig.feedback.f1[2], angles[0], 0.0)
    rig.push(t, 5.0)
    rig.advance()
    return rig.observe(), angles


def sleepers():
    rig = Rig()
    ode.WorldSetAutoDisableFlag(rig.world, 1)
    ode.WorldSetAutoDisableAverageSamplesCount(rig.world, 7)
    ode.WorldSetAutoDisableSteps(rig.world, 12)
    ode.WorldSetAutoDisableLinearThreshold(rig.world, 0.05)
    ode.WorldSetAutoDisableAngularThreshold(rig.world, 0.1)
    for index in range(5):
        rig.body((index, 0, 0.13 + 0.12 * index))
    return rig.named()


def step_sleepers(rig, t):
    if t % 9 == 0:
        body = random.Random(t).choice(rig.bodies)
        ode.BodyEnable(body)
        ode.BodySetLinearVel(body, 0.4, 0.0, 0.3)
    rig.collide()
    rig.advance()
    return rig.observe()


def resize_samples(rig):
    ode.BodySetAutoDisableAverageSamplesCount(rig.bodies[0], 3)
    ode.BodySetAutoDisableAverageSamplesCount(rig.bodies[1], 0)


def grid(size=6):
    x, y = np.meshgrid(*[np.linspace(-2, 2, size)] * 2)
    vertices = np.stack([x, y, 0.1 * (x**2 + y**2) + 0.05 * np.sin(3 * x)], -1).reshape(-1, 3)
    corners = (np.arange(size - 1)[:, None] * size + np.arange(size - 1)).ravel()
    triangles = [corners[:, None] + each for each in ([0, 1, size + 1], [0, size + 1, size])]
    return vertices, np.concatenate(triangles).astype(np.uint32)


TETRAHEDRON = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) * 0.15
FACES = np.array([[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]], np.uint32)
PLANES = np.array([[*(-TETRAHEDRON[i] / 0.15 / 3**0.5), 0.15 / 3**0.5] for i in (3, 2, 1, 0)])
POLYGONS = np.insert(FACES, 0, 3, axis=1)


def mesh_data(rig, vertices, triangles):
    data = rig.typed(ode.GeomTriMeshDataCreate(), "TriMeshData")
    build = getattr(ode, f"GeomTriMeshDataBuild{'Single' if vertices.itemsize == 4 else 'Double'}")
    where = (vertices.ctypes.data, vertices.strides[0], len(vertices))
    build(data, *where, triangles.ctypes.data, triangles.size, 12)
    return data


def add_rock(rig, size):
    """A trimesh with data of its own."""
    vertices = (TETRAHEDRON * size).astype(np.float32)
    data = mesh_data(rig, vertices, FACES)
    ode.GeomTriMeshDataPreprocess2(data, 3, (ctypes.c_int64 * 2)(0, int(size * 100) % 3))
    rig.body((0.5, -0.4, 0.7), "TriMesh", (data, None, None, None))
    rig.rock = (data, vertices)


def meshes():
    """A bowl that is deformed, with temporal coherence on, and a rock that is replaced."""
    rig = Rig(floor=False)
    rig.vertices, rig.triangles = grid()
    rig.data = mesh_data(rig, rig.vertices, rig.triangles)
    ode.GeomTriMeshDataPreprocess2(rig.data, 3, None)
    rig.bowl = rig.geom(None, "TriMesh", (rig.data, None, None, None))
    for shape in (0, 1):
        ode.GeomTriMeshEnableTC(rig.bowl, shape, 1)
    add_pile(rig, 3)
    rig.body(
        (-0.6, 0.3, 0.6),
        "Convex",
        (PLANES.ctypes.data, 4, TETRAHEDRON.ctypes.data, 4, POLYGONS.ctypes.data),
    )
    add_rock(rig, 1.0)
    return rig.named()


def step_meshes(rig, t):
    if t % 16 == 3:
        rig.vertices[14, 2] = 0.03 + 0.02 * math.sin(t)
        ode.GeomTriMeshDataUpdate(rig.data)
    if t % 28 == 27:
        rig.destroy(-1)
        ode.GeomTriMeshDataDestroy(rig.rock[0])
        add_rock(rig, 1 + t % 5 / 100)
    return step(rig, t)


def set_terrain(rig, seed):
    heights = np.random.default_rng(seed).uniform(0, 0.1, (5, 5)).astype(np.float32)
    rig.data = rig.typed(ode.GeomHeightfieldDataCreate(), "HeightfieldData")
    sizes = (8.0, 8.0, 5, 5, 1.0, 0.0, 1.0, 0)
    ode.GeomHeightfieldDataBuildSingle(rig.data, heights.ctypes.data, 1, *sizes)
    rig.ground = ode.CreateHeightfield(rig.space, rig.data, 1)
    ode.GeomSetQuaternion(rig.ground, Vector(0.5**0.5, 0.5**0.5, 0, 0))


def terrain():
    """A heightfield that is replaced, and a ray that is in no space."""
    rig = Rig(floor=False)
    set_terrain(rig, 0)
    add_pile(rig, 3)
    rig.ray = odepy.dCreateRay(None, 5.0)
    ode.GeomRaySet(rig.ray, 0.0, 0.0, 2.0, 0.0, 0.0, -1.0)
    rig.where = odepy.dBodyGetPosition(rig.bodies[0])
    return rig.named()


def step_terrain(rig, t):
    if t % 35 == 34:
        ode.GeomDestroy(rig.ground)
        ode.GeomHeightfieldDataDestroy(rig.data)
        set_terrain(rig, t)
    if t % 15 == 1:
        ode.GeomRaySet(rig.ray, rig.where[0], rig.where[1], 2.0, 0.0, 0.0, -1.0)
    hit = odepy.dContactGeom()
    ode.Collide(rig.ray, rig.ground, 1, ctypes.byref(hit), ctypes.sizeof(hit))
    return step(rig, t), hit.depth


def churn(rig, t):
    """Destroy and create bodies, geoms and joints, by `t` alone."""
    draw = random.Random(t)
    if len(rig.bodies) > 4:
        rig.destroy(draw.randrange(len(rig.bodies)))
    if len(rig.joints) > 2:
        ode.JointDestroy(rig.joints.pop(draw.randrange(len(rig.joints))))
    position = (draw.uniform(-0.5, 0.5), draw.uniform(-0.5, 0.5), 1.2)
    body = rig.body(position, *draw.choice([("Sphere", (0.2,)), ("Box", (0.3, 0.3, 0.2))]))
    ode.BodySetData(body, t)
    if draw.random() < 0.5:
        ode.GeomSetOffsetPosition(rig.geom(body, "Sphere", (0.1,)), 0.2, 0.0, 0.0)
    joint = rig.joint(draw.choice(["Ball", "DBall"]), body, draw.choice(rig.bodies[:-1]))
    ode.JointSetData(joint, body)


def step_churn(rig, t):
    if t % 6 == 5:
        churn(rig, t)
    return step(rig, t), [ode.BodyGetData(body) for body in rig.bodies]


def step_between(rig, t):
    """Ends after the collision, so that a save finds contact joints and forces waiting."""
    rig.advance()
    rig.push(t)
    rig.collide()
    return rig.observe()


def rebuild_everything(rig):
    ode.JointGroupDestroy(rig.contacts)
    ode.SpaceDestroy(rig.space)
    ode.WorldDestroy(rig.world)
    vars(rig).update(vars(pile("sweep", rig.binding)))


def step_resets(rig, t):
    if t % 33 == 32:
        rebuild_everything(rig)
    return step(rig, t)


def two_worlds():
    return [pile("simple"), pile("quadtree", "integers", quick=False)]


def shared_space():
    """Two worlds, whose bodies pass through each other, in one space."""
    first, second = pile("simple"), Rig("simple", floor=False)
    ode.SpaceDestroy(second.space)
    second.space = first.space
    second.body((3, 3, 0.5))
    return [first, second.named()]


def step_shared_space(rigs, t):
    rigs[1].push(t)
    ode.BodyAddForce(rigs[1].bodies[0], 0.0, 0.0, 14.7)
    rigs[1].advance()
    ode.GeomDisable(rigs[1].geoms[0])
    return step(rigs[0], t), rigs[1].observe()


def step_each(rigs, t):
    return [step(rig, t) for rig in rigs]


SCENES = [
    Scene("simple", partial(pile, "simple"), step, inexact=WIKI),
    Scene("hash-exact-solver", partial(pile, "hash", "integers", False), step, inexact=WIKI),
    Scene("sweep-ties", ties, step_ties),
    Scene("nested-offsets", nested, step_nested, inexact=WIKI),
    Scene("machines", machines, step_machines, inexact=WIKI),
    Scene("machines-exact-solver", partial(machines, False, "integers"), step_machines),
    Scene("sleepers", sleepers, step_sleepers, disturb=resize_samples, inexact=WIKI),
    Scene("meshes", meshes, step_meshes),
    Scene("terrain", terrain, step_terrain),
    Scene("churn-sweep", partial(pile, "sweep"), step_churn),
    Scene("churn-quadtree", partial(pile, "quadtree", "integers"), step_churn),
    Scene("between-collide-and-step", pile, step_between, disturb=partial(churn, t=1)),
    Scene("resets", partial(pile, "sweep"), step_resets),
    Scene("two-worlds", two_worlds, step_each, inexact=WIKI),
    Scene("shared-space", shared_space, step_shared_space),
]
