"""The world's parameters, its collision filters, and what decides ids and their order."""

from __future__ import annotations

from collections.abc import Iterator

from simsnap.engines.pybullet.fields.inventory import Inventory, Places
from simsnap.engines.pybullet.fields.server import CLIENT_BODIES
from simsnap.engines.pybullet.fields.table import (
    INDEX,
    Given,
    Layout,
    Tables,
    damaged,
    indices,
    within,
)

import numpy as np

_SERVER = Layout("""
    384:use_real_time_simulation:b 3312:physics_delta_time:d 3320:num_simulation_sub_steps:d
    3328:simulation_timestamp:d 3624:user_constraint_uid_generator:i =4304:constraint_solver_type:i
""")
_LATE_SERVER = Layout("=4936:default_collision_margin:d 4960:use_alternative_deformable_indexing:b")
_WORLD = Layout("""
    =144:force_update_all_aabbs:b 536:gravity:v 568:local_time:d 576:fixed_time_step:d
""")
_SOFT_WORLD = Layout("80:gravity:v")
_DISPATCH = Layout("""
    0:time_step:d 40:enable_sat_convex:b 48:allowed_ccd_penetration:d
    72:deterministic_overlapping_pairs:b
""")
_SOLVER_INFO = Layout("""
    24:time_step:d 40:num_iterations:i 64:erp:d 72:erp2:d 104:global_cfm:d 112:friction_erp:d
    120:friction_cfm:d 128:split_impulse:i 136:split_impulse_penetration_threshold:d
    152:linear_slop:d 160:warmstarting_factor:d 168:articulated_warmstarting_factor:d
    176:solver_mode:i 184:minimum_solver_batch_size:i 208:least_squares_residual_threshold:d
    216:restitution_velocity_threshold:d 224:joint_feedback_in_world_space:b
    225:joint_feedback_in_joint_frame:b 228:report_solver_analytics:i
    232:num_non_contact_inner_iterations:i
""")
_SOLVER = Layout("376:bt_seed2:u")
_FILTER_MODE = Layout("8:filter_mode:i")
_FILTER = Layout("""
    0:object_unique_id_a:i 8:object_unique_id_b:i 4:link_index_a:i 12:link_index_b:i
    16:enable_collision:b
""")
# What getJointInfo tells: the client's copy, from the body's load or the last syncBodyInfo.
_JOINT_INFO = Layout("""
    2072:joint_damping:d 2080:joint_friction:d 2088:joint_lower_limit:d 2096:joint_upper_limit:d
    2104:joint_max_force:d 2112:joint_max_velocity:d
""")

_DISPATCH_INFO, _SOLVER_INFO_IN_WORLD, _SOFT_WORLD_INFO = 48, 176, 1048
_FILTER_CALLBACK, _FILTERS, _FILTER_SIZE = 4176, 8, 20
_RENDERER_DATA, _DRAWN, _KEY_IN_RENDERER = 8, 8, 512

_SETTABLE_MODES = 2048 | 4096  # Cone friction, and warm starting for multibodies.
_SET_FILTER = "_ZN31DefaultPluginCollisionInterface28setBroadphaseCollisionFilterEiiiib"


def read(world: Inventory) -> Tables:
    memory = world.memory
    tables = {name: memory.read(layout, objects) for name, layout, objects in _parts(world)}
    filters = memory.read(_FILTER, memory.map_values(_filter(world) + _FILTERS, _FILTER_SIZE))
    drawn = _drawn(world)
    return tables | {
        "collision filters": np.sort(filters),
        "free body ids": indices(world.bodies.free()),
        "order of bodies": indices(list(memory.integer_map(world.client + CLIENT_BODIES, 8))),
        "order of drawing": Places(drawn).of(memory.integer_map(_drawn_map(world), 8)),
        # These three are only compared.
        "free shape ids": indices(world.shapes.free()),
        "free user data ids": indices(world.user_data.free()),
        "texture count": indices([world.textures.in_use().sum()]),
    }


def write(world: Inventory, given: Given) -> None:
    memory = world.memory
    solver_info = memory.read(_SOLVER_INFO, [world.world + _SOLVER_INFO_IN_WORLD])
    given.require_same_bits("solver info", solver_info, "solver_mode", but=_SETTABLE_MODES)
    for name, layout, objects in _parts(world):
        memory.write(layout, objects, given.rows(name, layout, len(objects)))
    next_constraint = given.rows("server", _SERVER)["user_constraint_uid_generator"]
    within("server", next_constraint, max(world.user_constraints, default=0) + 1, 2**31)
    collision_filter = _filter(world)
    for row in given.rows("collision filters", _FILTER).tolist():
        memory.call(_SET_FILTER, collision_filter, *row)
    free = given.array("free body ids", INDEX).tolist()
    capacity = world.grow_bodies(len(free) + len(world.body_ids))
    if not free or sorted(free + world.body_ids) != list(range(capacity)):
        raise damaged("free body ids", "does not fit the bodies")
    world.bodies.set_free(free)
    bodies = given.array("order of bodies", INDEX).tolist()
    if sorted(bodies) != sorted(memory.integer_map(world.client + CLIENT_BODIES, 8)):
        raise damaged("order of bodies", "does not fit the bodies")
    memory.reorder_map(world.client + CLIENT_BODIES, 8, bodies)
    memory.reorder_map(_drawn_map(world), 8, given.order("order of drawing", _drawn(world)))


def _parts(world: Inventory) -> Iterator[tuple[str, Layout, list[int]]]:
    memory = world.memory
    yield "server", _SERVER, [world.data]
    yield "server options", _LATE_SERVER, [world.late_data]
    yield "world", _WORLD, [world.world]
    is_soft = memory.class_of(world.world) == "btSoftMultiBodyDynamicsWorld"
    yield "soft world", _SOFT_WORLD, [world.world + _SOFT_WORLD_INFO] if is_soft else []
    yield "dispatch", _DISPATCH, [world.world + _DISPATCH_INFO]
    yield "solver info", _SOLVER_INFO, [world.world + _SOLVER_INFO_IN_WORLD]
    yield "solver", _SOLVER, [world.solver]
    yield "filter mode", _FILTER_MODE, [memory.pointer(world.data + _FILTER_CALLBACK)]
    known = sorted(world.joints_known_to(world.client).items())
    yield "joints on the client", _JOINT_INFO, [joint for _, joints in known for joint in joints]


def _filter(world: Inventory) -> int:
    found = world.memory.call("_ZN15b3PluginManager21getCollisionInterfaceEv", world.plugins)
    return world.memory.expect(found, "DefaultPluginCollisionInterface")


def _drawn_map(world: Inventory) -> int:
    memory = world.memory
    renderer = memory.call("_ZN15b3PluginManager18getRenderInterfaceEv", world.plugins)
    memory.expect(renderer, "TinyRendererVisualShapeConverter")
    return memory.pointer(renderer + _RENDERER_DATA) + _DRAWN


def _drawn(world: Inventory) -> list[int]:
    """The renderer's keys, in the order of their colliders. It draws in the order of its map."""
    known = world.memory.integer_map(_drawn_map(world), 8)
    keys = (world.memory.integer(collider + _KEY_IN_RENDERER) for collider in world.colliders)
    return [key for key in keys if key in known]
