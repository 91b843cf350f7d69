"""The client's one buffer for commands.

Some commands read parts of it that only an earlier one wrote: under STABLE_PD_CONTROL, a joint that
a call leaves out goes on with the gains found there. It is made for shared memory, so it has no
pointers.
"""

from __future__ import annotations

from simsnap.engines.pybullet.fields.inventory import Inventory
from simsnap.engines.pybullet.fields.table import INDEX, Given, Tables, indices

import numpy as np

_ARGUMENTS, _END = 60, 30792


def read(world: Inventory) -> Tables:
    buffer = _buffer(world)
    places = np.flatnonzero(buffer)
    return {"command places": indices(places), "command words": buffer[places]}


def write(world: Inventory, given: Given) -> None:
    """Comes last, since every call changes the buffer."""
    buffer = _buffer(world)
    places = given.indices("command places", 0, len(buffer))
    buffer[:] = 0
    buffer[places] = given.array("command words", INDEX, len(places))


def _buffer(world: Inventory) -> np.ndarray:
    return world.memory.view(
        world.client + _ARGUMENTS, INDEX, (_END - _ARGUMENTS) // INDEX.itemsize
    )
