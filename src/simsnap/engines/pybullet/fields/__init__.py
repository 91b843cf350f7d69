"""All that changes in a built world, as tables of numbers with indices in place of pointers.

The offsets in this package are those of PyBullet 3.2.5 to 3.2.7 on x86-64, in double precision, as
the debugging information in PyPI's wheels gives them. Members have Bullet's own names.
"""

from __future__ import annotations

from collections.abc import Mapping

from simsnap.engines.pybullet._native import Connection
from simsnap.engines.pybullet.fields import (
    bodies,
    broadphase,
    command,
    constraints,
    contacts,
    models,
    pd_control,
    saved_states,
    settings,
)
from simsnap.engines.pybullet.fields.inventory import Inventory
from simsnap.engines.pybullet.fields.table import Given, Tables, damaged

import numpy as np

# In the order in which they must be written.
_PARTS = (
    bodies,
    constraints,
    broadphase,
    contacts,
    settings,
    models,
    pd_control,
    saved_states,
    command,
)


def read_fields(connection: Connection) -> Tables:
    """Of what is in the connection's heap now. Raises Unreachable if fields do not cover it."""
    world = Inventory(connection)
    return {name: table for part in _PARTS for name, table in part.read(world).items()}


def write_fields(connection: Connection, tables: Mapping[str, np.ndarray]) -> None:
    """Write untrusted tables into a world that has only been built. An error leaves it broken."""
    world, given = Inventory(connection), Given(tables)
    contacts.clear(world)
    for part in _PARTS:
        part.write(world, given)
    for name, found in read_fields(connection).items():
        if given.array(name, found.dtype).tobytes() != found.tobytes():
            raise damaged(name, "does not fit the world that the journal builds")
