"""ODE: stacks of boxes through ode-python, against the recipe on ODE's wiki."""

import ctypes
import math
from functools import partial

import simsnap
from simsnap.targets import Recipe, Target
from simsnap.targets.ode.baseline import recipe_for

import odepy as ode

from benchmarks.row import Row

ode.dInitODE()


def build(count=100):
    """Stacks of four, so that the contacts grow in step with the bodies."""
    world, space, contacts = ode.dWorldCreate(), ode.dHashSpaceCreate(0), ode.dJointGroupCreate(0)
    ode.dWorldSetGravity(world, 0, 0, -9.81)
    sim = {"floor": ode.dCreatePlane(space, 0, 0, 1, 0), "bodies": [], "geoms": []}
    side = math.ceil(math.sqrt(count / 4))
    for index in range(count):
        stack, level = divmod(index, 4)
        body, geom = ode.dBodyCreate(world), ode.dCreateBox(space, 1, 1, 1)
        ode.dBodySetPosition(body, 2 * (stack % side), 2 * (stack // side), 0.5 + level)
        ode.dGeomSetBody(geom, body)
        sim["bodies"].append(body)
        sim["geoms"].append(geom)
    sim["ode"] = simsnap.ode.Handles(world, [space], [contacts])
    _RECIPES[id(sim)] = recipe_for(sim["ode"])
    return sim


def step(sim, t):
    world, (space,), (contacts,) = sim["ode"].world, sim["ode"].spaces, sim["ode"].contact_groups
    found = (ode.dContact * 4)()

    @ode.dNearCallback
    def near(_, first, second):
        count = ode.dCollide(first, second, 4, found[0].geom, ctypes.sizeof(ode.dContact))
        for contact in found[:count]:
            contact.surface.mu = 5
            joint = ode.dJointCreateContact(world, contacts, contact)
            attach(joint, ode.dGeomGetBody(first), ode.dGeomGetBody(second))

    ode.dBodyAddForce(sim["bodies"][t % len(sim["bodies"])], math.sin(t), 0, 0)
    ode.dSpaceCollide(space, None, near)
    ode.dWorldQuickStep(world, 0.01)
    ode.dJointGroupEmpty(contacts)


# ode-python looks this one up again on every call.
attach = ode.loadOde("dJointAttach", None, ode.dJointID, ode.dBodyID, ode.dBodyID)

# Made once for each simulation, so that the peer is not charged for finding the bodies.
_RECIPES = {}
WIKI = Recipe(
    "the wiki's recipe",
    lambda sim: _RECIPES[id(sim)].save(sim),
    lambda sim, saved: _RECIPES[id(sim)].restore(sim, saved),
)

ROWS = [
    Row(Target(f"ODE, {count:,} bodies", partial(build, count), step, WIKI), charted, warm_up)
    for count, charted, warm_up in ((100, True, 10), (1_000, True, 10), (10_000, False, 1))
]
