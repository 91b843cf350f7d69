"""What the ODE wiki's "HOWTO save and restore" does: each body through its getters and setters."""

from __future__ import annotations

import ctypes
import functools
import sys
from typing import Any

from simsnap.engines.ode import _native
from simsnap.engines.ode.handles import Handles
from simsnap.engines.ode.layout.objects import CODES
from simsnap.engines.ode.library import Library
from simsnap.targets.target import Recipe

_NAME = "the ODE wiki's recipe"
_Quaternion = ctypes.c_double * 4


def recipe_for(sim: Any) -> Recipe | None:
    if isinstance(sim, Handles):
        state = sim._scene.save()
        return _through_ctypes(sim._library, state)
    if isinstance(sim, getattr(sys.modules.get("ode"), "Body", ())):
        return Recipe(_NAME, _read_body, _write_body)
    return None


@functools.cache
def _functions(library: Library) -> dict[str, Any]:
    dll, body, real = ctypes.CDLL(library.path), ctypes.c_void_p, ctypes.c_double
    signatures: dict[str, tuple[Any, ...]] = {
        "dBodyGetQuaternion": (ctypes.POINTER(real), body),
        "dBodySetQuaternion": (None, body, ctypes.POINTER(real)),
        "dRandGetSeed": (ctypes.c_ulong,),
        "dRandSetSeed": (None, ctypes.c_ulong),
    }
    for name in ("Position", "LinearVel", "AngularVel"):
        signatures[f"dBodyGet{name}"] = (ctypes.POINTER(real), body)
        signatures[f"dBodySet{name}"] = (None, body, real, real, real)
    return {name: ctypes.CFUNCTYPE(*types)((name, dll)) for name, types in signatures.items()}


def _through_ctypes(library: Library, state: _native.State) -> Recipe:
    """Poses, velocities and the random seed. `state` keeps destroyed bodies' memory from reuse."""
    api, names = _functions(library), ("Position", "Quaternion", "LinearVel", "AngularVel")
    bodies = state.addresses(CODES["body"], CODES["body"])
    position, quaternion, linear, angular = (api[f"dBodyGet{name}"] for name in names)
    set_position, set_quaternion, set_linear, set_angular = (api[f"dBodySet{n}"] for n in names)

    def save(sim: Any) -> Any:
        states = [
            (position(body)[:3], quaternion(body)[:4], linear(body)[:3], angular(body)[:3])
            for body in bodies
        ]
        return api["dRandGetSeed"](), states, state

    def restore(sim: Any, saved: Any) -> None:
        api["dRandSetSeed"](saved[0])
        for body, (place, turn, velocity, spin) in zip(bodies, saved[1], strict=True):
            set_position(body, *place)
            set_quaternion(body, _Quaternion(*turn))
            set_linear(body, *velocity)
            set_angular(body, *spin)

    return Recipe(_NAME, save, restore)


def _read_body(body: Any) -> Any:
    return body.getPosition(), body.getQuaternion(), body.getLinearVel(), body.getAngularVel()


def _write_body(body: Any, saved: Any) -> None:
    setters = (body.setPosition, body.setQuaternion, body.setLinearVel, body.setAngularVel)
    for setter, value in zip(setters, saved, strict=True):
        setter(value)
