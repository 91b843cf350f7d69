"""A small simulation on ODE's C interface, which the scenes fill."""

import ctypes
import functools
import random

import simsnap

from tests.engines.ode import builds

odepy = builds.odepy()
DT = 0.01
Vector = ctypes.c_double * 4


class Pointers:
    """ode-python's functions, less the prefix; the handles are its pointers."""

    def __getattr__(self, name):
        return getattr(odepy, f"d{name}")


class Integers:
    """The same library as a hand-written binding has it: every handle is a plain integer."""

    near = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)

    def __getattr__(self, name):
        return _plain(name)


@functools.cache
def _plain(name):
    returns_vector = name.endswith(("Position", "Quaternion", "Rotation", "Vel", "GetForce"))
    returns_handle = "Create" in name or name.endswith(("GetBody", "GetGeom", "Data", "GetSpace"))
    result = ctypes.c_int
    if returns_vector or returns_handle:
        result = ctypes.POINTER(ctypes.c_double) if returns_vector else ctypes.c_void_p
    elif any(word in name for word in ("GetAMotorAngle", "GetHingeAngle", "Param", "Time")):
        result = ctypes.c_double
    elif name == "RandGetSeed":
        result = ctypes.c_ulong
    function = odepy.loadOde.args[0][f"d{name}"]
    function.restype = result

    def convert(value):
        if isinstance(value, float):
            return ctypes.c_double(value)
        return ctypes.c_void_p(value) if isinstance(value, int) else value

    return lambda *arguments: function(*map(convert, arguments))


#: Takes pointers as well, and has the functions that ode-python lacks or gets wrong.
ode = Integers()
BINDINGS = {"pointers": Pointers(), "integers": ode}


def address(handle):
    return ctypes.cast(handle, ctypes.c_void_p).value


class Rig:
    def __init__(self, space="hash", binding="pointers", quick=True, floor=True):
        self.binding, self.quick = binding, quick
        api = self.api
        ode.RandSetSeed(0)
        self.world = api.WorldCreate()
        ode.WorldSetGravity(self.world, 0.0, 0.0, -9.81)
        ode.WorldSetCFM(self.world, 1e-5)
        ode.WorldSetContactSurfaceLayer(self.world, 0.001)
        self.space = self.new_space(space)
        self.contacts = api.JointGroupCreate(0)
        self.bodies, self.geoms, self.joints = [], [], []
        self.floor = api.CreatePlane(self.space, 0.0, 0.0, 1.0, 0.0) if floor else None

    @property
    def api(self):
        return BINDINGS[self.binding]

    def typed(self, handle, kind):
        """An integer from `ode`, as this rig's binding would have given it."""
        return handle if self.api is ode else ctypes.cast(handle, getattr(odepy, f"d{kind}ID"))

    def new_space(self, kind, parent=None):
        if kind == "sweep":
            made = ode.SweepAndPruneSpaceCreate(parent, 0 | 1 << 2 | 2 << 4)
        elif kind == "quadtree":
            made = ode.QuadTreeSpaceCreate(parent, Vector(), Vector(4, 4, 4), 3)
        else:
            made = getattr(ode, f"{kind.title()}SpaceCreate")(parent)
        return self.typed(made, "Space")

    def named(self):
        self.ode = simsnap.ode.Handles(self.world, [self.space], [self.contacts])
        return self

    def body(self, position, shape="Box", sizes=(0.4, 0.3, 0.25), space=None):
        body = self.api.BodyCreate(self.world)
        mass = odepy.dMass()
        ode.MassSetBox(ctypes.byref(mass), 50.0, 0.4, 0.3, 0.25)
        ode.BodySetMass(body, ctypes.byref(mass))
        ode.BodySetPosition(body, *map(float, position))
        self.bodies.append(body)
        if shape:
            self.geom(body, shape, sizes, space)
        return body

    def geom(self, body, shape, sizes, space=None):
        geom = self.typed(getattr(ode, f"Create{shape}")(space or self.space, *sizes), "Geom")
        if body:
            ode.GeomSetBody(geom, body)
        self.geoms.append(geom)
        return geom

    def joint(self, kind, first, second, group=None):
        joint = self.typed(getattr(ode, f"JointCreate{kind}")(self.world, group), "Joint")
        ode.JointAttach(joint, first, second)
        self.joints.append(joint)
        return joint

    def destroy(self, index):
        body = self.bodies.pop(index)
        for geom in [each for each in self.geoms if ode.GeomGetBody(each) == address(body)]:
            self.geoms.remove(geom)
            ode.GeomDestroy(geom)
        ode.BodyDestroy(body)

    def collide(self):
        found = (odepy.dContact * 4)()

        @ode.near
        def near(_, first, second):
            if ode.GeomIsSpace(first) or ode.GeomIsSpace(second):
                ode.SpaceCollide2(first, second, None, near)
                return
            one, other = ode.GeomGetBody(first), ode.GeomGetBody(second)
            if not (one or other):
                return
            place, size = ctypes.byref(found[0].geom), ctypes.sizeof(odepy.dContact)
            for contact in found[: ode.Collide(first, second, 4, place, size)]:
                contact.surface.mode, contact.surface.mu = odepy.dContactApprox1, 0.7
                joint = ode.JointCreateContact(self.world, self.contacts, ctypes.byref(contact))
                ode.JointAttach(joint, one, other)

        for space in (self.space, *getattr(self, "inner_spaces", ())):
            ode.SpaceCollide(space, None, near)

    def advance(self):
        (ode.WorldQuickStep if self.quick else ode.WorldStep)(self.world, DT)
        ode.JointGroupEmpty(self.contacts)

    def push(self, t, strength=40.0):
        draw = random.Random(t)
        if self.bodies:
            force = [draw.uniform(-strength, strength) for _ in range(3)]
            ode.BodyAddForce(draw.choice(self.bodies), *force)

    def observe(self):
        return [
            (
                ode.BodyGetPosition(body)[:3],
                ode.BodyGetQuaternion(body)[:4],
                ode.BodyGetLinearVel(body)[:3],
                ode.BodyGetAngularVel(body)[:3],
                ode.BodyIsEnabled(body),
            )
            for body in self.bodies
        ]


def step(rig, t):
    rig.push(t)
    rig.collide()
    rig.advance()
    return rig.observe()
