"""From a connection to PyBullet's server, and the ids that it gives out."""

from __future__ import annotations

import contextlib

from simsnap.engines.pybullet._native import Connection, Replay
from simsnap.engines.pybullet.calls import function_numbers
from simsnap.engines.pybullet.fields.memory import Memory, Unreachable, string_growth
from simsnap.engines.pybullet.fields.pool import Pool
from simsnap.engines.pybullet.fields.table import damaged, indices, require_distinct, within

import numpy as np
import pybullet

_MOST_BODIES = 1 << 20

_DATA = 8  # Of the client and of the server, which each keep their members apart.
# The client's cache for getTetraMeshData lies before its pointer to the server.
CLIENT_SERVER = 8463912 if hasattr(pybullet, "getTetraMeshData") else 8463896
_PLUGINS, _PLUGIN_SIZE, _PLUGIN_LINK = 368, 144, 136
CLIENT_BODIES, _JOINT_INFOS, _JOINT_INFO_SIZE = 74128, 8, 2272
_NEXT_CONSTRAINT = 3624
_GROW_BODIES = (
    "_ZN15b3ResizablePoolI16b3PoolBodyHandleI16InternalBodyDataEE22increaseHandleCapacityEi"
)


class Server:
    """`data` is the PhysicsServerCommandProcessorInternalData, and `client` PhysicsDirect's."""

    def __init__(self, connection: Connection) -> None:
        self.memory = memory = Memory(connection)
        self.client = self.data_of_client(connection.client)
        processor = memory.pointer(self.client + CLIENT_SERVER)
        self.data = memory.pointer(
            memory.expect(processor, "PhysicsServerCommandProcessor") + _DATA
        )
        growth = string_growth()
        #: The base for the offsets of the server's members after its one std::string.
        self.late_data = self.data + growth
        self.textures = Pool(memory, self.data, size=12, link=8)
        self.bodies = Pool(memory, self.data + 48, size=336 + growth, link=328 + growth)
        self.shapes = Pool(memory, self.data + 96, size=56, link=52)
        self.user_data = Pool(memory, self.data + 192, size=72 + growth, link=64 + growth)
        self.plugins = memory.expect(self.data + _PLUGINS, "b3PluginManager")

    def plugin_pool(self) -> Pool:
        growth, manager = 2 * string_growth(), self.memory.pointer(self.plugins + _DATA)
        return Pool(self.memory, manager, size=_PLUGIN_SIZE + growth, link=_PLUGIN_LINK + growth)

    def data_of_client(self, client: int) -> int:
        return self.memory.pointer(self.memory.expect(client, "PhysicsDirect") + _DATA)

    def joints_known_to(self, client_data: int) -> dict[int, range]:
        """A client's b3JointInfo structs, by the id of their body."""
        memory, joint_infos = self.memory, _JOINT_INFOS + string_growth()
        return {
            number: memory.elements(memory.pointer(body) + joint_infos, _JOINT_INFO_SIZE)
            for number, body in memory.integer_map(client_data + CLIENT_BODIES, 8).items()
        }

    def call(self, name: str, **arguments: object) -> None:
        """Call one of PyBullet's functions. Reading the fields back shows whether it worked."""
        with contextlib.suppress(pybullet.error, SystemError):
            Replay(self.memory.connection).call(function_numbers()[name], arguments, b"")

    def set_next_constraint(self, number: int) -> None:
        self.memory.set_integer(self.data + _NEXT_CONSTRAINT, number)

    def set_next_bodies(self, numbers: list[int]) -> None:
        """Let the next bodies get these ids."""
        name, used = "ids of bodies", np.flatnonzero(self.bodies.in_use())
        require_distinct(name, within(name, indices(numbers), 0, _MOST_BODIES))
        if np.isin(numbers, used).any():
            raise damaged(name, "names one that is in use")
        self.grow_bodies(max([*numbers, len(used) + len(numbers)]) + 1)
        taken = self.bodies.in_use()
        taken[numbers] = True
        self.bodies.set_free(np.append(indices(numbers), np.flatnonzero(~taken)))

    def grow_bodies(self, least: int) -> int:
        """Double the pool as PyBullet would, and give its size. Its free list needs setting."""
        if least > _MOST_BODIES:
            raise Unreachable(f"the world has room for over {_MOST_BODIES:,} bodies")
        while (capacity := len(self.bodies.handles)) < least:
            self.memory.call(_GROW_BODIES, self.bodies.address, capacity)
        return capacity

    def repeat_textures(self, originals: list[int]) -> None:
        """Give out one more id for each of these textures."""
        memory, handles = self.memory, self.textures.handles
        within("repeated textures", indices(originals), 0, self.textures.in_use().sum())
        contents = [memory.pointer(handles[original]) for original in originals]
        added = self.textures.add_plain_handles(len(originals))
        for handle, both_numbers in zip(added, contents, strict=True):
            memory.set_pointer(handle, both_numbers)
