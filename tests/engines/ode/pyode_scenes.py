"""Scenes on PyODE's objects."""

import ctypes
import gc
import math
import random
from functools import partial

import numpy as np

from tests.conformance import Scene
from tests.engines.ode import builds
from tests.engines.ode.scenes import WIKI

ode = builds.pyode()
DT = 0.01


class Crate(ode.Body):
    """A user's own kind of body."""


class Thing:
    """Holds the only references to a body and its geom."""

    def __init__(self, sim, position, cls=ode.Body):
        self.body = cls(sim["world"])
        mass = ode.Mass()
        mass.setBox(50, 0.4, 0.3, 0.25)
        self.body.setMass(mass)
        self.body.setPosition(position)
        self.body.hits = 0
        self.geom = ode.GeomBox(sim["space"], (0.4, 0.3, 0.25))
        self.geom.setBody(self.body)


def empty(space=ode.HashSpace):
    ctypes.CDLL(ode.__file__).dRandSetSeed(0)
    world = ode.World()
    world.setGravity((0, 0, -9.81))
    world.setCFM(1e-5)
    sim = {"world": world, "space": space(), "contacts": ode.JointGroup(), "things": []}
    sim["floor"] = ode.GeomPlane(sim["space"], (0, 0, 1), 0)
    return sim


def pile(space=ode.HashSpace):
    sim = empty(space)
    sim["things"] = [Thing(sim, (0.1 * (i % 2), 0.05 * i, 0.2 + 0.3 * i)) for i in range(4)]
    return sim


def near(sim, first, second):
    for contact in ode.collide(first, second):
        contact.setMu(5)
        joint = ode.ContactJoint(sim["world"], sim["contacts"], contact)
        joint.attach(first.getBody(), second.getBody())
        if first.getBody():
            first.getBody().hits += 1
        if "touch" in sim:
            sim["touch"], sim["contact"] = joint, contact


def push(sim, t):
    draw = random.Random(t)
    if sim["things"]:
        draw.choice(sim["things"]).body.addForce([draw.uniform(-40, 40) for _ in range(3)])


def observe(sim):
    bodies = [thing.body for thing in sim["things"]]
    return [(b.getPosition(), b.getQuaternion(), b.getLinearVel(), b.hits) for b in bodies]


def step(sim, t):
    push(sim, t)
    sim["space"].collide(sim, near)
    sim["world"].quickStep(DT)
    sim["contacts"].empty()
    return observe(sim)


def step_rain(sim, t):
    """Bodies come, and go by losing their last reference."""
    draw, things = random.Random(t), sim["things"]
    if t % 6 == 5:
        if len(things) > 3:
            del things[draw.randrange(len(things))]
        things.append(Thing(sim, (draw.uniform(-0.2, 0.2), 0, 0.9), draw.choice([ode.Body, Crate])))
        if len(things) > 1 and draw.random() < 0.5:
            things[-1].rope = ode.BallJoint(sim["world"])
            things[-1].rope.attach(things[-1].body, None)
            things[-1].rope.setAnchor((0, 0, 1.2))
    if t % 6 == 2 and things and hasattr(things[0], "rope"):
        del things[0].rope
    return step(sim, t), len(sim["space"]), [type(thing.body).__name__ for thing in things]


def step_cycles(sim, t):
    """A body and its geom hold each other, so only the collector can destroy them."""
    for thing in sim["things"]:
        thing.body.geom = thing.geom
    if t % 110 == 60:
        sim["things"][0] = Thing(sim, (0, 0, 1.5))
        del thing
        gc.collect()
    return step(sim, t)


def touching():
    return pile() | {"touch": None, "contact": None}


def step_between(sim, t):
    sim["world"].quickStep(DT)
    felt = sim["touch"] and (
        sim["touch"].getBody(0) is None,
        sim["contact"].getContactGeomParams()[:3],
    )
    sim["contacts"].empty()
    sim["touch"] = None
    push(sim, t)
    sim["space"].collide(sim, near)
    return observe(sim), felt


def count_move(body):
    body.hits += 1


def arm():
    sim = pile(ode.SimpleSpace)
    first, second = (thing.body for thing in sim["things"][:2])
    second.setMovedCallback(count_move)
    sim["hinge"] = hinge = ode.HingeJoint(sim["world"])
    hinge.attach(first, second)
    hinge.setAnchor((0, 0, 0.35))
    hinge.setAxis((0, 1, 0))
    hinge.setParam(ode.ParamFMax, 3)
    sim["shell"] = shell = ode.GeomTransform(sim["space"])
    shell.setGeom(ode.GeomSphere(None, 0.1))
    shell.getGeom().setPosition((0.3, 0, 0))
    shell.setBody(first)
    shell.setInfo(1)
    sim["heights"] = heights = ode.HeightfieldData()
    heights.buildDouble(np.linspace(0, 0.2, 9), True, 4, 4, 3, 3, 1, 0, 1, False)
    sim["ground"] = ode.GeomHeightfield(heights, True, sim["space"])
    sim["ground"].setQuaternion((0.5**0.5, 0.5**0.5, 0, 0))
    sim["ray"], sim["mass"] = ode.GeomRay(None, 5), first.getMass()
    return sim


def step_arm(sim, t):
    if t % 16 == 0:
        sim["hinge"].setParam(ode.ParamVel, math.sin(t))
        sim["hinge"].setFeedback(t % 64 != 0)
        sim["ray"].set((math.sin(t), 0, 2), (0, 0, -1))
        sim["mass"].adjust(1.5 + math.sin(t) / 2)
    sim["things"][3].body.setMass(sim["mass"])
    depths = [hit.getContactGeomParams()[2] for hit in ode.collide(sim["ray"], sim["floor"])]
    return step(sim, t), sim["hinge"].getFeedback(), depths, sim["ray"].get()


def two_worlds():
    return [empty(), pile(ode.SimpleSpace)]


def step_both(sims, t):
    return [step_rain(sim, t) for sim in sims]


def quadtree():
    return ode.QuadTreeSpace((0, 0, 0), (4, 4, 4), 2)


def sweep():
    return ode.SAPSpace(None, "XZY")


SCENES = [
    Scene("pile", partial(pile, quadtree), step, inexact=WIKI),
    Scene("rain-from-nothing", empty, step_rain),
    Scene("rain-sweep", partial(pile, sweep), step_rain),
    Scene("cycles", pile, step_cycles),
    Scene("between-collide-and-step", touching, step_between),
    Scene("arm", arm, step_arm),
    Scene("two-worlds", two_worlds, step_both),
]
