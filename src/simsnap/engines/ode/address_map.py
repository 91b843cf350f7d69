"""The paths of the addresses that a user's pointers and integers may hold."""

from __future__ import annotations

from simsnap.engines._kit.memory import read_word
from simsnap.engines.ode import _native
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.layout import joints
from simsnap.engines.ode.layout.common import GEOMS
from simsnap.engines.ode.layout.objects import POSE
from simsnap.engines.ode.library import Library

# What ODE's getters return pointers to.
_BODY_VECTORS = (
    *("position", "rotation", "orientation", "linear_velocity", "angular_velocity"),
    *("force", "torque"),
)
_GEOM_VECTORS = {
    f"{which}_{name}": (pointer, each.offset)
    for which, pointer in (("own", "pose"), ("offset", "offset"))
    for name, each in POSE.data.items()
}


def paths(inventory: Inventory) -> dict[int, str | None]:
    """Objects, the vectors in them, and with None the places where objects were destroyed."""
    found: dict[int, str | None] = dict.fromkeys(_native.gone_by(inventory.state))
    contact_size = inventory.library.layouts["contact"].size
    for arena, _ in inventory.arenas():
        first = arena + joints.ARENA_HEADER
        found.update(dict.fromkeys(range(first, arena + joints.ARENA_SIZE, contact_size)))
    for name, (pointer, offset) in _GEOM_VECTORS.items():
        for kind in GEOMS:
            for row, address in enumerate(inventory.column(kind, pointer).tolist()):
                if address:
                    found[address + offset] = f"{kind}/{row}.{name}"
    for name in _BODY_VECTORS:
        offset = inventory.library.layouts["body"][name].offset
        found |= {at + offset: f"body/{row}.{name}" for _, row, at in inventory.objects(["body"])}
    return found | inventory.paths()


def locate(library: Library, objects: dict[str, int], part: str) -> int:
    """Where one of `paths` is now, given where the objects are."""
    path, dot, name = part.partition(".")
    address, kind = objects[path], path.partition("/")[0]
    if not dot:
        return address
    if kind == "body" and name in _BODY_VECTORS:
        return address + library.layouts[kind][name].offset
    pointer, offset = _GEOM_VECTORS[name]
    if pose := read_word(address + library.layouts[kind][pointer].offset) if kind in GEOMS else 0:
        return pose + offset
    raise KeyError(part)
