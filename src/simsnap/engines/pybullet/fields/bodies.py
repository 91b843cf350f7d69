"""Multibodies, their links, rigid bodies and collision objects."""

from __future__ import annotations

from collections.abc import Iterator

from simsnap.engines.pybullet.fields import inventory
from simsnap.engines.pybullet.fields.inventory import Inventory, Places
from simsnap.engines.pybullet.fields.table import NUMBER, Given, Layout, Tables

import numpy as np

_COLLIDER = Layout("""
    8:world_transform:v4 136:interpolation_world_transform:v4 264:interpolation_linear_velocity:v
    296:interpolation_angular_velocity:v 328:anisotropic_friction:v 360:has_anisotropic_friction:i
    368:contact_processing_threshold:d 408:collision_flags:i 424:activation_state1:i
    432:deactivation_time:d 440:friction:d 448:restitution:d 456:rolling_friction:d
    464:spinning_friction:d 472:contact_damping:d 480:contact_stiffness:d =488:internal_type:i
    520:hit_fraction:d 528:ccd_swept_sphere_radius:d 536:ccd_motion_threshold:d
    =544:check_collide_with:i
""")
_RIGID_BODY = Layout("""
    624:inv_inertia_tensor_world:v3 720:linear_velocity:v 752:angular_velocity:v 784:inverse_mass:d
    792:linear_factor:v 824:gravity:v 856:gravity_acceleration:v 888:inv_inertia_local:v
    920:total_force:v 952:total_torque:v 984:linear_damping:d 992:angular_damping:d
    =1000:additional_damping:b 1040:linear_sleeping_threshold:d 1048:angular_sleeping_threshold:d
    =1096:rigidbody_flags:i 1168:angular_factor:v 1200:inv_mass:v 1232:push_velocity:v
    1264:turn_velocity:v
""")
_MULTIBODY = Layout("""
    24:base_pos:v 88:base_quat:d4 152:base_mass:d 160:base_inertia:v 192:base_force:v
    224:base_torque:v 256:base_constraint_force:v 288:base_constraint_torque:v
    512:cached_inertia_top_left:v3 608:cached_inertia_top_right:v3 704:cached_inertia_lower_left:v3
    800:cached_inertia_lower_right:v3 896:cached_inertia_valid:b 897:fixed_base:b 898:awake:b
    899:can_sleep:b 900:can_wakeup:b 904:sleep_timer:d 912:sleep_epsilon:d 920:sleep_timeout:d
    =936:user_index2:i =944:companion_id:i 952:linear_damping:d 960:angular_damping:d
    =968:use_gyro_term:b 976:max_applied_impulse:d 984:max_coordinate_velocity:d
    =992:has_self_collision:b =993:pos_updated:b =996:dof_count:i =1000:pos_var_cnt:i
    =1004:use_rk4:b =1005:use_global_velocities:b 1006:internal_needs_joint_feedback:b
    =1007:kinematic_calculate_velocity:b 56:base_pos_interpolate:v 120:base_quat_interpolate:d4
""")
_LINK = Layout("""
    0:mass:d 8:inertia_local:v =40:parent:i =48:zero_rot_parent_to_this:d4 =80:d_vector:v
    =112:e_vector:v 144:abs_frame_tot_velocity:v2 208:abs_frame_loc_velocity:v2
    664:cached_rot_parent_to_this:d4 696:cached_r_vector:v
    728:cached_rot_parent_to_this_interpolate:d4 760:cached_r_vector_interpolate:v
    792:applied_force:v 824:applied_torque:v 856:applied_constraint_force:v
    888:applied_constraint_torque:v 920:joint_pos:d7
    1032:joint_torque:d6 =1088:flags:i =1100:joint_type:i 1112:cached_world_transform:v4
    1264:joint_damping:d 1272:joint_friction:d 1280:joint_lower_limit:d 1288:joint_upper_limit:d
    1296:joint_max_force:d 1304:joint_max_velocity:d
""")
_SENSOR = Layout("0:reaction_forces:v2")
_VECTOR = Layout("0:vector:v")
_SHAPE = Layout("=8:shape_type:i")
_COMPOUND = Layout("""
    =64:local_aabb_min:v =96:local_aabb_max:v =136:update_revision:i =144:collision_margin:d
    =152:local_scaling:v
""")

SHAPE, _PLACE_IN_WORLD, _JOINT_FEEDBACK = 384, 420, 1104
_SETTABLE_FLAGS = 1 | 2 | 128 | 512  # Static, kinematic, soft contacts and friction anchors.
# Velocities, and what a step caches for the solver. A sleeping body's last from step to step.
_NUMBER_BUFFERS = 352, 384, 416
_VECTOR_BUFFERS = {448: 1, 480: 3}


def read(world: Inventory) -> Tables:
    memory = world.memory
    tables = {name: memory.read(layout, objects) for name, layout, objects in _parts(world)}
    tables["multibody buffers"] = np.concatenate([np.empty(0), *_buffers(world)])
    tables["sensor links"] = Places(_links(world)).of(_links_with_sensors(world))
    for name, array, objects in _orders(world):
        tables[name] = Places(objects).of(memory.pointers(world.world + array))
    return tables


def write(world: Inventory, given: Given) -> None:
    memory = world.memory
    colliders = memory.read(_COLLIDER, world.colliders)
    given.require_same_bits("colliders", colliders, "collision_flags", but=_SETTABLE_FLAGS)
    joints = [
        (number, joint)
        for multibody, number in world.multibodies.items()
        for joint in range(len(world.links[multibody]))
    ]
    for link in given.indices("sensor links", 0, len(joints)):
        number, joint = joints[link]
        world.call("enableJointForceTorqueSensor", bodyUniqueId=number, jointIndex=joint)
    for name, layout, objects in _parts(world):
        memory.write(layout, objects, given.rows(name, layout, len(objects)))
    given.fill("multibody buffers", _buffers(world))
    for name, array, objects in _orders(world):
        memory.set_pointers(world.world + array, given.order(name, objects))
    for place, collider in enumerate(memory.pointers(world.world + inventory.COLLIDERS)):
        memory.set_integer(collider + _PLACE_IN_WORLD, place)


def _parts(world: Inventory) -> Iterator[tuple[str, Layout, list[int]]]:
    memory = world.memory
    yield "colliders", _COLLIDER, world.colliders
    yield "rigid bodies", _RIGID_BODY, world.rigid_bodies
    yield "multibodies", _MULTIBODY, list(world.multibodies)
    yield "links", _LINK, _links(world)
    sensors = [memory.pointer(link + _JOINT_FEEDBACK) for link in _links_with_sensors(world)]
    yield "sensors", _SENSOR, sensors
    vectors = [
        element + 32 * row
        for multibody in world.multibodies
        for array, rows in _VECTOR_BUFFERS.items()
        for element in memory.elements(multibody + array, 32 * rows)
        for row in range(rows)
    ]
    yield "multibody vectors", _VECTOR, vectors
    shapes = [memory.pointer(collider + SHAPE) for collider in world.colliders]
    yield "shapes", _SHAPE, shapes
    compounds = [shape for shape in shapes if memory.class_of(shape) == "btCompoundShape"]
    yield "compound shapes", _COMPOUND, compounds


def _orders(world: Inventory) -> Iterator[tuple[str, int, list[int]]]:
    """Removing an object puts the last one in its place."""
    moving = set(world.memory.pointers(world.world + inventory.MOVING_RIGID_BODIES))
    rigid_bodies = [each for each in world.rigid_bodies if each in moving]
    yield "order of colliders", inventory.COLLIDERS, world.colliders
    yield "order of multibodies", inventory.MULTIBODIES, list(world.multibodies)
    yield "order of rigid bodies", inventory.MOVING_RIGID_BODIES, rigid_bodies


def _links(world: Inventory) -> list[int]:
    return [link for links in world.links.values() for link in links]


def _links_with_sensors(world: Inventory) -> list[int]:
    return [link for link in _links(world) if world.memory.pointer(link + _JOINT_FEEDBACK)]


def _buffers(world: Inventory) -> list[np.ndarray]:
    return [
        world.memory.items(multibody + array, NUMBER)
        for multibody in world.multibodies
        for array in _NUMBER_BUFFERS
    ]
