"""Motors, joint limits, the joints of rigid bodies and the user's constraints."""

from __future__ import annotations

from collections.abc import Iterator

from simsnap.engines.pybullet.fields import inventory
from simsnap.engines.pybullet.fields.inventory import Inventory, Places
from simsnap.engines.pybullet.fields.table import NUMBER, Given, Layout, Tables, indices, within

import numpy as np

_OF_MULTIBODY = Layout("""
    =24:link_a:i =28:link_b:i =36:num_rows:i =56:num_dofs_finalized:i 64:max_applied_impulse:d
""")
_SPHERICAL = _OF_MULTIBODY.extended("""
    104:desired_velocity:v 136:desired_position:d4 168:use_multi_dof_params:b 176:kd:v 208:kp:v
    240:erp:d 248:rhs_clamp:d 256:max_applied_impulse_multi_dof:v
""")
_PIVOTS = _OF_MULTIBODY.extended("120:pivot_in_a:v 152:pivot_in_b:v")
_FRAMES = _PIVOTS.extended("184:frame_in_a:v3 280:frame_in_b:v3")
_GEAR = "btMultiBodyGearConstraint"
_MULTIBODY_LAYOUTS = {
    "btMultiBodyJointMotor": _OF_MULTIBODY.extended("""
        104:desired_velocity:d 112:desired_position:d 120:kd:d 128:kp:d 136:erp:d 144:rhs_clamp:d
    """),
    "btMultiBodyJointLimitConstraint": _OF_MULTIBODY.extended(
        "104:lower_bound:d 112:upper_bound:d"
    ),
    "btMultiBodySphericalJointMotor": _SPHERICAL.extended("288:damping:v"),
    "btMultiBodySphericalJointLimit": _SPHERICAL,
    "btMultiBodyPoint2Point": _PIVOTS,
    "btMultiBodyFixedConstraint": _FRAMES,
    "btMultiBodySliderConstraint": _FRAMES,
    _GEAR: _FRAMES.extended(
        "376:gear_ratio:d 384:gear_aux_link:i 392:erp:d 400:relative_position_target:d"
    ),
}

_OF_RIGID_BODIES = Layout("32:is_enabled:b 56:applied_impulse:d")
_SIX_DOF = "btGeneric6DofSpring2Constraint"
_RIGID_LAYOUTS = {
    _SIX_DOF: _OF_RIGID_BODIES.extended("""
        =80:frame_in_a:v4 =208:frame_in_b:v4 =2432:rotate_order:i 2440:calculated_transform_a:v4
        2568:calculated_transform_b:v4 2696:calculated_axis_angle_diff:v 2728:calculated_axis:v3
        2824:calculated_linear_diff:v 2856:fact_a:d 2864:fact_b:d 2872:has_static_body:b
        =2876:flags:i
    """),
    "btPoint2PointConstraint": _OF_RIGID_BODIES.extended("=584:pivot_in_a:v =616:pivot_in_b:v"),
    "btGearConstraint": _OF_RIGID_BODIES.extended("152:ratio:d"),
}
_LINEAR_MOTOR, _ANGULAR_MOTORS = 1344, (1904, 2080, 2256)
_LINEAR = Layout("""
    0:lower_limit:v 32:upper_limit:v 64:bounce:v 96:stop_erp:v 128:stop_cfm:v 160:motor_erp:v
    192:motor_cfm:v 224:enable_motor:b3 227:servo_motor:b3 =230:enable_spring:b3 240:servo_target:v
    384:target_velocity:v 416:max_motor_force:v 448:current_limit_error:v
    480:current_limit_error_hi:v 512:current_linear_diff:v 544:current_limit:i3
""")
_ANGULAR = Layout("""
    0:lo_limit:d 8:hi_limit:d 16:bounce:d 24:stop_erp:d 32:stop_cfm:d 40:motor_erp:d 48:motor_cfm:d
    56:enable_motor:b 64:target_velocity:d 72:max_motor_force:d 80:servo_motor:b 88:servo_target:d
    =96:enable_spring:b 144:current_limit_error:d 152:current_limit_error_hi:d
    160:current_position:d 168:current_limit:i
""")

# b3UserConstraint, of which the server and the client each have a copy.
_DESCRIPTION = Layout("""
    =0:parent_body_index:i =4:parent_joint_index:i =8:child_body_index:i =12:child_joint_index:i
    72:child_frame:d7 =152:joint_type:i 160:max_applied_force:d =168:user_constraint_unique_id:i
    176:gear_ratio:d 184:gear_aux_link:i 192:relative_position_target:d 200:erp:d
""")
_SERVER_DESCRIPTION, _CLIENT_DESCRIPTIONS, _DESCRIPTION_SIZE = 16, 74256, 208

_BODY_A, _BODY_B, _DOFS_FINALIZED, _ROWS, _OTHER_RIGID_BODY = 8, 16, 56, 72, 112
_RIGID_ENDS = 40, 48


def read(world: Inventory) -> Tables:
    memory = world.memory
    tables = {name: memory.read(layout, objects) for name, layout, objects in _parts(world)}
    tables["constraint rows"] = np.concatenate([np.empty(0), *_rows(world)])
    tables["constrained bodies"] = Places([*world.multibodies, *world.rigid_bodies]).of(
        map(memory.pointer, _ends(world))
    )
    for name, array, objects in _orders(world):
        tables[name] = Places(objects).of(memory.pointers(world.world + array))
    for name, hash_map, size in _maps(world):
        numbers = list(memory.integer_map(hash_map, size))
        tables[name] = indices(np.searchsorted(sorted(numbers), numbers))
    return tables


def write(world: Inventory, given: Given) -> None:
    memory = world.memory
    for name, layout, objects in _parts(world):
        rows = given.rows(name, layout, len(objects))
        if name in _MULTIBODY_LAYOUTS:
            _prepare(world, name, objects, rows)
        memory.write(layout, objects, rows)
    given.fill("constraint rows", _rows(world))
    for name, array, objects in _orders(world):
        memory.set_pointers(world.world + array, given.order(name, objects))
    for name, hash_map, size in _maps(world):
        numbers = sorted(memory.integer_map(hash_map, size))
        memory.reorder_map(hash_map, size, given.order(name, numbers))


def constraint_ids(tables: Tables) -> set[int]:
    """Of the user's constraints in these tables."""
    rows = Given(tables).rows("constraints on the server", _DESCRIPTION)
    return set(rows["user_constraint_unique_id"].tolist())


def _prepare(world: Inventory, kind: str, constraints: list[int], rows: np.ndarray) -> None:
    memory = world.memory
    for constraint, row in zip(constraints, rows, strict=True):
        # Limits and gears get their rows in their first step.
        if row["num_dofs_finalized"] != memory.integer(constraint + _DOFS_FINALIZED):
            memory.call(f"_ZN{len(kind)}{kind}16finalizeMultiDofEv", constraint)
        if kind == _GEAR:
            links = world.links[memory.pointer(constraint + _BODY_A)]
            within(kind, row["gear_aux_link"], -(2**31), len(links))


def _parts(world: Inventory) -> Iterator[tuple[str, Layout, list[int]]]:
    memory = world.memory
    groups: dict[str, list[int]] = {}
    for layouts, constraints in (
        (_MULTIBODY_LAYOUTS, world.multibody_constraints),
        (_RIGID_LAYOUTS, world.rigid_constraints),
    ):
        groups |= {kind: [] for kind in layouts}
        for each in constraints:
            groups[memory.class_of(memory.expect(each, *layouts))].append(each)
        yield from ((kind, layout, groups[kind]) for kind, layout in layouts.items())
    yield "linear motors", _LINEAR, [each + _LINEAR_MOTOR for each in groups[_SIX_DOF]]
    angular = [each + motor for each in groups[_SIX_DOF] for motor in _ANGULAR_MOTORS]
    yield "angular motors", _ANGULAR, angular
    on_server = [each + _SERVER_DESCRIPTION for each in world.user_constraints.values()]
    yield "constraints on the server", _DESCRIPTION, on_server
    on_client = memory.integer_map(world.client + _CLIENT_DESCRIPTIONS, _DESCRIPTION_SIZE)
    yield "constraints on the client", _DESCRIPTION, [on_client[key] for key in sorted(on_client)]


def _ends(world: Inventory) -> Iterator[int]:
    """Where the constraints point at their bodies."""
    for each in world.multibody_constraints:
        yield from (each + _BODY_A, each + _BODY_B)
        if "pivot_in_a" in (_MULTIBODY_LAYOUTS[world.memory.class_of(each)].dtype.names or ()):
            yield each + _OTHER_RIGID_BODY
    yield from (each + end for each in world.rigid_constraints for end in _RIGID_ENDS)


def _rows(world: Inventory) -> list[np.ndarray]:
    """Applied impulses, Jacobians and positions."""
    return [world.memory.items(each + _ROWS, NUMBER) for each in world.multibody_constraints]


def _orders(world: Inventory) -> Iterator[tuple[str, int, list[int]]]:
    yield "order of constraints", inventory.MULTIBODY_CONSTRAINTS, world.multibody_constraints
    yield "order of rigid constraints", inventory.RIGID_CONSTRAINTS, world.rigid_constraints


def _maps(world: Inventory) -> Iterator[tuple[str, int, int]]:
    on_server = world.data + inventory.USER_CONSTRAINTS
    yield "order of constraints on the server", on_server, inventory.USER_CONSTRAINT_SIZE
    on_client = world.client + _CLIENT_DESCRIPTIONS
    yield "order of constraints on the client", on_client, _DESCRIPTION_SIZE
