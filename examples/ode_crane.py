"""A crane in ODE that swings a ball into a tower of crates.

    simsnap verify examples/ode_crane.py:build

Run by itself, it tries several speeds from one snapshot and keeps the most destructive.
"""

import ctypes
import math

import simsnap

import odepy as ode

ode.dInitODE()


def build():
    ode.dRandSetSeed(0)
    world, space, contacts = ode.dWorldCreate(), ode.dHashSpaceCreate(0), ode.dJointGroupCreate(0)
    ode.dWorldSetGravity(world, 0, 0, -9.81)
    ode.dCreatePlane(space, 0, 0, 1, 0)

    def add(geom, *position):
        body = ode.dBodyCreate(world)
        ode.dBodySetPosition(body, *position)
        ode.dGeomSetBody(geom, body)
        return body

    crates = [add(ode.dCreateBox(space, 0.5, 0.5, 0.5), 1.2, 0, 0.25 + k / 2) for k in range(5)]
    hinge = ode.dJointCreateHinge(world, 0)
    ode.dJointAttach(hinge, add(ode.dCreateSphere(space, 0.3), 0, 0, 0.6), 0)
    ode.dJointSetHingeAnchor(hinge, 0, 0, 3)
    ode.dJointSetHingeAxis(hinge, 0, -1, 0)
    ode.dJointSetHingeParam(hinge, ode.dParamFMax, 60)
    handles = simsnap.ode.Handles(world=world, spaces=[space], contact_groups=[contacts])
    return {"ode": handles, "crates": crates, "hinge": hinge, "speed": 0.5}


def step(sim, t):
    world, (space,), (contacts,) = sim["ode"].world, sim["ode"].spaces, sim["ode"].contact_groups
    found = (ode.dContact * 4)()

    @ode.dNearCallback
    def near(_, first, second):
        count = ode.dCollide(first, second, 4, found[0].geom, ctypes.sizeof(ode.dContact))
        for contact in found[:count]:
            contact.surface.mu = 5
            joint = ode.dJointCreateContact(world, contacts, contact)
            ode.dJointAttach(joint, ode.dGeomGetBody(first), ode.dGeomGetBody(second))

    ode.dJointSetHingeParam(sim["hinge"], ode.dParamVel, sim["speed"] * math.cos(t / 100))
    ode.dSpaceCollide(space, None, near)
    ode.dWorldQuickStep(world, 0.01)
    ode.dJointGroupEmpty(contacts)
    return [ode.dBodyGetPosition(crate)[:3] for crate in sim["crates"]]


def main():
    sim = build()
    start = simsnap.save(sim)

    def height_after(speed):
        simsnap.restore(sim, start)
        sim["speed"] = speed
        for t in range(200):
            positions = step(sim, t)
        return sum(z for _, _, z in positions)

    heights = {speed: height_after(speed) for speed in (0.1, 0.5, 1.0, 2.0)}
    best = min(heights, key=heights.get)
    assert height_after(best) == heights[best]
    print(f"at speed {best} the crates' heights add up to {heights[best]:.2f}, every time")


if __name__ == "__main__":
    main()
