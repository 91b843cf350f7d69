"""The scene of the gate's self-check: boxes pushed about on a floor, and one that swings."""

from __future__ import annotations

import ctypes
import math
from typing import Any

from simsnap.engines._kit.memory import live_bytes
from simsnap.engines.ode.handles import Handles
from simsnap.engines.ode.layout.joints import CONTACT, CONTACT_OFFSET
from simsnap.engines.ode.library import watched

import numpy as np

_NEAR = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
# A dContact, in numbers: its size, and where its friction and its dContactGeom lie.
_CONTACT_LENGTH = 31
_FRICTION, _POINT = ((CONTACT[name].offset - CONTACT_OFFSET) // 8 for name in ("mu", "position"))


def build(path: str) -> dict[str, Any]:
    call = watched(path).call
    call("dInitODE")
    call("dRandSetSeed", 0)
    world, space = call("dWorldCreate"), call("dHashSpaceCreate", 0)
    call("dWorldSetGravity", world, 0.0, 0.0, -9.81)
    call("dCreatePlane", space, 0.0, 0.0, 1.0, 0.0)
    bodies = [call("dBodyCreate", world) for _ in range(4)]
    for level, body in enumerate(bodies):
        call("dBodySetPosition", body, 0.1 * level, 0.0, 0.25 + 0.5 * level)
        call("dGeomSetBody", call("dCreateBox", space, 0.5, 0.5, 0.5), body)
    joint = call("dJointCreateBall", world, 0)
    call("dJointAttach", joint, bodies[-1], 0)
    call("dJointSetBallAnchor", joint, 0.0, 0.0, 3.0)
    return {"ode": Handles(world, [space], [call("dJointGroupCreate", 0)]), "bodies": bodies}


def step(path: str, sim: dict[str, Any], t: int) -> bytes:
    call, handles = watched(path).call, sim["ode"]
    (space,), (group,) = handles.spaces, handles.contact_groups

    def near(_: object, first: int, second: int) -> None:
        contacts = np.zeros((4, _CONTACT_LENGTH))
        contacts[:, _FRICTION] = 5
        count = call("dCollide", first, second, 4, contacts[0, _POINT:], contacts[0].nbytes)
        for contact in contacts[: count & 0xFF]:
            joint = call("dJointCreateContact", handles.world, group, contact)
            call("dJointAttach", joint, call("dGeomGetBody", first), call("dGeomGetBody", second))

    call("dBodyAddForce", sim["bodies"][t % 4], 9 * math.sin(t), 9 * math.cos(t), 0.0)
    call("dSpaceCollide", space, 0, _NEAR(near))
    call("dWorldQuickStep", handles.world, 0.01)
    call("dJointGroupEmpty", group)
    return b"".join(
        live_bytes(call("dBodyGetPosition", each), 24).tobytes() for each in sim["bodies"]
    )
