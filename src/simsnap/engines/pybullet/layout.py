"""The tables that hold a built world's fields, and where Bullet's objects have their columns.

The offsets are those of PyBullet 3.2.5 to 3.2.7 on x86-64, in double precision, as the debugging
information in PyPI's wheels gives them. Members have Bullet's own names. native/fields finds the
objects.

A member is written `offset:name:kind`. A kind is `d`, `i`, `u` or `b` for a double, an int, an
unsigned long or a bool, or `v` for a vector, with a count after it if there are several: a matrix
is `v3` and a transform `v4`. A vector's fourth number is padding, and is left alone. A member
marked `=` is only compared, since building the world sets it.
"""

# For tables of plain values.
_INTEGER, _NUMBER = "0::i", "0::d"

_CONSTRAINT = "=24:link_a:i =28:link_b:i =36:num_rows:i =56:num_dofs_finalized:i"
_CONSTRAINT += " 64:max_applied_impulse:d"
_SPHERICAL = f"""{_CONSTRAINT}
    104:desired_velocity:v 136:desired_position:d4 168:use_multi_dof_params:b 176:kd:v 208:kp:v
    240:erp:d 248:rhs_clamp:d 256:max_applied_impulse_multi_dof:v
"""
_PIVOTS = f"{_CONSTRAINT} 120:pivot_in_a:v 152:pivot_in_b:v"
_FRAMES = f"{_PIVOTS} 184:frame_in_a:v3 280:frame_in_b:v3"
_RIGID_CONSTRAINT = "32:is_enabled:b 56:applied_impulse:d"
_USER_CONSTRAINT = """
    =0:parent_body_index:i =4:parent_joint_index:i =8:child_body_index:i =12:child_joint_index:i
    72:child_frame:d7 =152:joint_type:i 160:max_applied_force:d =168:user_constraint_unique_id:i
    176:gear_ratio:d 184:gear_aux_link:i 192:relative_position_target:d 200:erp:d
"""


def _saved_point(index: int) -> str:
    """A saved manifold has an array of four for each member of a point."""
    members = """
        0:local_point_a:v 128:local_point_b:v 256:position_world_on_a:v 384:position_world_on_b:v
        512:normal_world_on_b:v 640:lateral_friction_dir1:v 768:lateral_friction_dir2:v
        896:distance:d 928:applied_impulse:d 960:prev_rhs:d 992:combined_friction:d
        1024:combined_rolling_friction:d 1056:combined_spinning_friction:d
        1088:combined_restitution:d 1120:part_id0:i 1136:part_id1:i 1152:index0:i 1168:index1:i
        1184:contact_point_flags:i 1200:applied_impulse_lateral1:d 1232:applied_impulse_lateral2:d
        1264:contact_motion1:d 1296:contact_motion2:d 1328:contact_cfm:d
        1360:combined_contact_stiffness1:d 1392:contact_erp:d 1424:combined_contact_damping1:d
        1456:friction_cfm:d 1488:life_time:i
    """
    sizes = {"v": 32, "d": 8, "i": 4}
    parts = (member.split(":") for member in members.split())
    return " ".join(f"{int(at) + index * sizes[k]}:{name}:{k}" for at, name, k in parts)


#: In the order that files have them. Tables whose names stand together have the same columns.
TABLES = {
    "colliders": """
        8:world_transform:v4 136:interpolation_world_transform:v4
        264:interpolation_linear_velocity:v 296:interpolation_angular_velocity:v
        328:anisotropic_friction:v 360:has_anisotropic_friction:i 368:contact_processing_threshold:d
        408:collision_flags:i 424:activation_state1:i 432:deactivation_time:d 440:friction:d
        448:restitution:d 456:rolling_friction:d 464:spinning_friction:d 472:contact_damping:d
        480:contact_stiffness:d =488:internal_type:i 520:hit_fraction:d
        528:ccd_swept_sphere_radius:d 536:ccd_motion_threshold:d =544:check_collide_with:i
    """,
    "rigid bodies": """
        624:inv_inertia_tensor_world:v3 720:linear_velocity:v 752:angular_velocity:v
        784:inverse_mass:d 792:linear_factor:v 824:gravity:v 856:gravity_acceleration:v
        888:inv_inertia_local:v 920:total_force:v 952:total_torque:v 984:linear_damping:d
        992:angular_damping:d =1000:additional_damping:b 1040:linear_sleeping_threshold:d
        1048:angular_sleeping_threshold:d =1096:rigidbody_flags:i 1168:angular_factor:v
        1200:inv_mass:v 1232:push_velocity:v 1264:turn_velocity:v
    """,
    "multibodies": """
        24:base_pos:v 88:base_quat:d4 152:base_mass:d 160:base_inertia:v 192:base_force:v
        224:base_torque:v 256:base_constraint_force:v 288:base_constraint_torque:v
        512:cached_inertia_top_left:v3 608:cached_inertia_top_right:v3
        704:cached_inertia_lower_left:v3 800:cached_inertia_lower_right:v3
        896:cached_inertia_valid:b 897:fixed_base:b 898:awake:b 899:can_sleep:b 900:can_wakeup:b
        904:sleep_timer:d 912:sleep_epsilon:d 920:sleep_timeout:d =936:user_index2:i
        =944:companion_id:i 952:linear_damping:d 960:angular_damping:d =968:use_gyro_term:b
        976:max_applied_impulse:d 984:max_coordinate_velocity:d =992:has_self_collision:b
        =993:pos_updated:b =996:dof_count:i =1000:pos_var_cnt:i =1004:use_rk4:b
        =1005:use_global_velocities:b 1006:internal_needs_joint_feedback:b
        =1007:kinematic_calculate_velocity:b 56:base_pos_interpolate:v 120:base_quat_interpolate:d4
    """,
    "links": """
        0:mass:d 8:inertia_local:v =40:parent:i =48:zero_rot_parent_to_this:d4 =80:d_vector:v
        =112:e_vector:v 144:abs_frame_tot_velocity:v2 208:abs_frame_loc_velocity:v2
        664:cached_rot_parent_to_this:d4 696:cached_r_vector:v
        728:cached_rot_parent_to_this_interpolate:d4 760:cached_r_vector_interpolate:v
        792:applied_force:v 824:applied_torque:v 856:applied_constraint_force:v
        888:applied_constraint_torque:v 920:joint_pos:d7 1032:joint_torque:d6 =1088:flags:i
        =1100:joint_type:i 1112:cached_world_transform:v4 1264:joint_damping:d 1272:joint_friction:d
        1280:joint_lower_limit:d 1288:joint_upper_limit:d 1296:joint_max_force:d
        1304:joint_max_velocity:d
    """,
    "sensors": "0:reaction_forces:v2",
    "multibody vectors": "0:vector:v",
    "shapes": "=8:shape_type:i",
    "compound shapes": """
        =64:local_aabb_min:v =96:local_aabb_max:v =136:update_revision:i =144:collision_margin:d
        =152:local_scaling:v
    """,
    "multibody buffers": _NUMBER,
    "sensor links, order of colliders, order of multibodies, order of rigid bodies": _INTEGER,
    "btMultiBodyJointMotor": f"""{_CONSTRAINT}
        104:desired_velocity:d 112:desired_position:d 120:kd:d 128:kp:d 136:erp:d 144:rhs_clamp:d
    """,
    "btMultiBodyJointLimitConstraint": f"{_CONSTRAINT} 104:lower_bound:d 112:upper_bound:d",
    "btMultiBodySphericalJointMotor": f"{_SPHERICAL} 288:damping:v",
    "btMultiBodySphericalJointLimit": _SPHERICAL,
    "btMultiBodyPoint2Point": _PIVOTS,
    "btMultiBodyFixedConstraint": _FRAMES,
    "btMultiBodySliderConstraint": _FRAMES,
    "btMultiBodyGearConstraint": f"""{_FRAMES}
        376:gear_ratio:d 384:gear_aux_link:i 392:erp:d 400:relative_position_target:d
    """,
    "btGeneric6DofSpring2Constraint": f"""{_RIGID_CONSTRAINT}
        =80:frame_in_a:v4 =208:frame_in_b:v4 =2432:rotate_order:i 2440:calculated_transform_a:v4
        2568:calculated_transform_b:v4 2696:calculated_axis_angle_diff:v 2728:calculated_axis:v3
        2824:calculated_linear_diff:v 2856:fact_a:d 2864:fact_b:d 2872:has_static_body:b
        =2876:flags:i
    """,
    "btPoint2PointConstraint": f"{_RIGID_CONSTRAINT} =584:pivot_in_a:v =616:pivot_in_b:v",
    "btGearConstraint": f"{_RIGID_CONSTRAINT} 152:ratio:d",
    "linear motors": """
        0:lower_limit:v 32:upper_limit:v 64:bounce:v 96:stop_erp:v 128:stop_cfm:v 160:motor_erp:v
        192:motor_cfm:v 224:enable_motor:b3 227:servo_motor:b3 =230:enable_spring:b3
        240:servo_target:v 384:target_velocity:v 416:max_motor_force:v 448:current_limit_error:v
        480:current_limit_error_hi:v 512:current_linear_diff:v 544:current_limit:i3
    """,
    "angular motors": """
        0:lo_limit:d 8:hi_limit:d 16:bounce:d 24:stop_erp:d 32:stop_cfm:d 40:motor_erp:d
        48:motor_cfm:d 56:enable_motor:b 64:target_velocity:d 72:max_motor_force:d 80:servo_motor:b
        88:servo_target:d =96:enable_spring:b 144:current_limit_error:d 152:current_limit_error_hi:d
        160:current_position:d 168:current_limit:i
    """,
    "constraints on the server": _USER_CONSTRAINT,
    "constraints on the client": _USER_CONSTRAINT,
    "constraint rows": _NUMBER,
    "constrained bodies, order of constraints, order of rigid constraints": _INTEGER,
    "order of constraints on the server, order of constraints on the client": _INTEGER,
    "broadphase": """
        =168:prediction:d 176:stage_current:i =180:fupdates:i =184:dupdates:i =188:cupdates:i
        192:newpairs:i 196:fixedleft:i 200:updates_call:i 204:updates_done:i 208:updates_ratio:d
        216:pid:i 220:cid:i 224:gid:i =229:deferedcollide:b 230:needcleanup:b
    """,
    "proxies": """
        8:collision_filter_group:i 12:collision_filter_mask:i 16:unique_id:i 24:aabb_min:v
        56:aabb_max:v 112:stage:i
    """,
    "order of proxies": _INTEGER,
    "trees": "=16:lkhd:i =20:leaves:i 24:opath:i",
    "tree boxes": "0:volume:v2",
    "tree nodes": _INTEGER,
    # These two are structs of native/fields/contacts.cpp.
    "pairs": "0:colliders:i2 8:has_algorithm:i",
    "algorithms": "0:parts:i2 8:kind:i 12:manifold:i 16:below:i 20:revisions:i3",
    "manifolds": """
        1528:cached_points:i 1536:contact_breaking_threshold:d 1544:contact_processing_threshold:d
    """,
    "manifold colliders, predictive manifolds": _INTEGER,
    "points": """
        0:local_point_a:v 32:local_point_b:v 64:position_world_on_b:v 96:position_world_on_a:v
        128:normal_world_on_b:v 160:distance1:d 168:combined_friction:d
        176:combined_rolling_friction:d 184:combined_spinning_friction:d 192:combined_restitution:d
        200:part_id0:i 204:part_id1:i 208:index0:i 212:index1:i 224:contact_point_flags:i
        232:applied_impulse:d 240:prev_rhs:d 248:applied_impulse_lateral1:d
        256:applied_impulse_lateral2:d 264:contact_motion1:d 272:contact_motion2:d 280:contact_cfm:d
        288:contact_erp:d 296:friction_cfm:d 304:life_time:i 312:lateral_friction_dir1:v
        344:lateral_friction_dir2:v
    """,
    "server": """
        384:use_real_time_simulation:b 3312:physics_delta_time:d 3320:num_simulation_sub_steps:d
        3328:simulation_timestamp:d 3624:user_constraint_uid_generator:i
        =4304:constraint_solver_type:i
    """,
    "server options": "=4936:default_collision_margin:d 4960:use_alternative_deformable_indexing:b",
    "world": "=144:force_update_all_aabbs:b 536:gravity:v 568:local_time:d 576:fixed_time_step:d",
    "soft world": "80:gravity:v",
    "dispatch": """
        0:time_step:d 40:enable_sat_convex:b 48:allowed_ccd_penetration:d
        72:deterministic_overlapping_pairs:b
    """,
    "solver info": """
        24:time_step:d 40:num_iterations:i 64:erp:d 72:erp2:d 104:global_cfm:d 112:friction_erp:d
        120:friction_cfm:d 128:split_impulse:i 136:split_impulse_penetration_threshold:d
        152:linear_slop:d 160:warmstarting_factor:d 168:articulated_warmstarting_factor:d
        176:solver_mode:i 184:minimum_solver_batch_size:i 208:least_squares_residual_threshold:d
        216:restitution_velocity_threshold:d 224:joint_feedback_in_world_space:b
        225:joint_feedback_in_joint_frame:b 228:report_solver_analytics:i
        232:num_non_contact_inner_iterations:i
    """,
    "solver": "376:bt_seed2:u",
    "filter mode": "8:filter_mode:i",
    # What getJointInfo tells: the client's copy, from the body's load or the last syncBodyInfo.
    "joints on the client": """
        2072:joint_damping:d 2080:joint_friction:d 2088:joint_lower_limit:d 2096:joint_upper_limit:d
        2104:joint_max_force:d 2112:joint_max_velocity:d
    """,
    "collision filters": """
        0:object_unique_id_a:i 8:object_unique_id_b:i 4:link_index_a:i 12:link_index_b:i
        16:enable_collision:b
    """,
    "free body ids, order of bodies, order of drawing, free shape ids": _INTEGER,
    "free user data ids, texture count, bodies with a tree, bodies with a PD model": _INTEGER,
    "trees with a fixed base": _INTEGER,
    "tree bodies": """
        0:mass:d 8:body_mass_com:v 40:body_i_body:v3 =840:joint_type:i
        =848:parent_pos_parent_body_ref:v =880:body_t_parent_ref:v3
    """,
    "PD models": _NUMBER,
    "PD controllers": """
        0:object_unique_id:i 4:link_index:i 8:desired_position:d 16:desired_velocity:d 24:kd:d
        32:kp:d 40:max_force:d
    """,
    "PD joints": "=2052:q_index:i =2056:u_index:i",
    "saved multibodies": """
        0:base_world_position:v 32:base_world_orientation:d4 64:base_linear_velocity:v
        96:base_angular_velocity:v 168:num_links:i
    """,
    "saved multibodies in each": _INTEGER,
    "saved rigid bodies": """
        32:world_transform:v4 500:unique_id:i 600:linear_velocity:v 632:angular_velocity:v
    """,
    "saved rigid bodies in each": _INTEGER,
    "saved manifolds": """
        1504:num_cached_points:i 1520:object_type:i 1528:contact_breaking_threshold:d
        1536:contact_processing_threshold:d
    """,
    "saved manifolds in each, saved states": _INTEGER,
    "saved links": """
        512:abs_frame_tot_velocity:v2 576:abs_frame_loc_velocity:v2 652:joint_type:i
        664:joint_pos:d4 720:joint_vel:d3
    """,
    **{f"saved points {index}": _saved_point(index) for index in range(4)},
    "saved manifold proxies, command places, command words": _INTEGER,
}
