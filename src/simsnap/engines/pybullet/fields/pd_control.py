"""The controllers of PD_CONTROL, which a built-in plugin applies before each step."""

from __future__ import annotations

from simsnap.engines.pybullet.fields.inventory import Inventory
from simsnap.engines.pybullet.fields.memory import string_growth
from simsnap.engines.pybullet.fields.table import Given, Layout, Tables

_CONTROLLER = Layout("""
    0:object_unique_id:i 4:link_index:i 8:desired_position:d 16:desired_velocity:d 24:kd:d 32:kp:d
    40:max_force:d
""")
_JOINT = Layout("=2052:q_index:i =2056:u_index:i")

_PLUGIN_ID, _MANAGER_DATA, _PLUGIN_CLIENT, _PLUGIN_STATE = 4660, 8, 176, 120
_CONTROLLERS, _CONTROLLER_SIZE = 16, 48
_EXECUTE = "_ZN15b3PluginManager20executePluginCommandEiPK17b3PluginArguments"
_ARGUMENTS_SIZE = 4096  # At least that of b3PluginArguments.


def read(world: Inventory) -> Tables:
    memory = world.memory
    controllers = memory.read(_CONTROLLER, memory.elements(_controllers(world), _CONTROLLER_SIZE))
    # The plugin has a client of its own, which learns of the bodies at each PD_CONTROL call.
    client = memory.pointer(memory.pointer(world.plugins + _MANAGER_DATA) + _PLUGIN_CLIENT)
    known = world.joints_known_to(world.data_of_client(client))
    joints = [
        known[body][link]
        for body, link, *_ in controllers.tolist()
        if 0 <= link < len(known.get(body, ()))
    ]
    return {"PD controllers": controllers, "PD joints": memory.read(_JOINT, joints)}


def write(world: Inventory, given: Given) -> None:
    memory, array = world.memory, _controllers(world)
    rows = given.rows("PD controllers", _CONTROLLER)
    memory.resize(array, _CONTROLLER_SIZE, len(rows))
    memory.write(_CONTROLLER, memory.elements(array, _CONTROLLER_SIZE), rows)
    if len(rows):
        no_arguments = memory.allocate(_ARGUMENTS_SIZE)
        memory.call(_EXECUTE, world.plugins, _plugin_id(world), no_arguments)
        memory.free(no_arguments)


def _plugin_id(world: Inventory) -> int:
    return world.memory.integer(world.late_data + _PLUGIN_ID)


def _controllers(world: Inventory) -> int:
    memory, growth = world.memory, 2 * string_growth()
    plugin = world.plugin_pool().handles[_plugin_id(world)]
    state = memory.expect(memory.pointer(plugin + _PLUGIN_STATE + growth), "MyPDControlContainer")
    return state + _CONTROLLERS
