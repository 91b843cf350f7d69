"""Worlds, bodies, geoms, spaces and mesh data."""

from __future__ import annotations

from simsnap.engines._kit.fields import Field, consecutive, integer, pointers
from simsnap.engines._kit.records import Layout
from simsnap.engines.ode.layout import common
from simsnap.engines.ode.layout.common import Reference, Shown, UserPointer, numbers, vector
from simsnap.engines.ode.layout.joints import JOINT_LAYOUTS

import numpy as np


def _auto_disable(offset: int) -> dict[str, Field]:
    return {
        "idle_time": Field(offset),
        "idle_steps": integer(offset + 8),
        "sample_count": integer(offset + 12, range(1 << 20)),
        **numbers(offset + 16, "idle_speed_squared idle_spin_squared"),
    }


_DAMPING = "linear_damping angular_damping damped_speed_squared damped_spin_squared max_spin"


# On threads for the islands, for stepping one, and for its solver. Only later releases have the
# last two; these are their defaults.
_THREAD_LIMITS = (0, 0, 1)


def all_thread_limits(limits: np.ndarray) -> np.ndarray:
    """Each world's three limits, so that its tree is the same on every release."""
    whole = np.full((len(limits), len(_THREAD_LIMITS)), _THREAD_LIMITS, np.uint32)
    whole[:, : limits.shape[1]] = limits[:, : len(_THREAD_LIMITS)]
    return whole


def world_layout(extra: int) -> Layout:
    """`extra` is the size of the thread limits that later releases add."""
    return Layout(
        "World",
        240 + extra,
        {
            "gravity": vector(64, Shown),
            **numbers(96, "erp cfm"),
            **_auto_disable(112),
            "body_flags": integer(144, range(512)),
            "thread_limits": Field(148, "u4", (1 + extra // 4,)),
            "iterations": integer(160 + extra),
            **numbers(168 + extra, f"relaxation max_correction surface_layer {_DAMPING}"),
            "user_data": UserPointer(232 + extra),
        },
        structure={
            **pointers(bodies=40, joints=48, working_memory=152 + extra),
            "body_count": integer(56),
            "joint_count": integer(60),
        },
    )


BODY_DISABLED = 4
_BODY = Layout(
    "Body",
    752,
    {
        **common.IN_WORLD,
        "flags": integer(56, range(512)),
        "mass": Field(72),
        "mass_centre": vector(80),
        "inertia": common.vectors(112, 3),
        "inverse_inertia": common.vectors(208, 3),
        "inverse_mass": Field(304),
        "position": vector(312, Shown),
        "rotation": common.vectors(344, 3),
        "orientation": Shown(440, shape=(4,)),
        "linear_velocity": vector(472, Shown),
        "angular_velocity": vector(504, Shown),
        **common.vector_run(536, "force torque finite_axis"),
        **_auto_disable(632),
        "idle_time_left": Field(664),
        "idle_steps_left": integer(672),
        "next_sample": integer(696, range(1 << 20)),
        "samples_full": integer(700, range(2)),
        "moved_callback": UserPointer(704),
        **numbers(712, _DAMPING),
    },
    structure={**common.LISTED, **pointers(joints=48, geoms=64), "samples": Field(680, "u8", (2,))},
)

GEOM_DIRTY, GEOM_POSE_STALE, GEOM_BOUNDS_STALE, GEOM_PLACEABLE, GEOM_ENABLED = 1, 2, 4, 8, 16
#: A position and a rotation, which a geom holds outside itself.
POSE = Layout("Pose", 128, {"position": vector(0), "rotation": common.vectors(32, 3)})


def _geom(classname: str, size: int, own: dict[str, Field], **structure: Field) -> Layout:
    fields = {
        "flags": integer(12, range(1 << 19)),
        "user_data": UserPointer(16),
        "body": Reference(24, to=("body",)),
        "space": Reference(88, to=common.SPACES),
        "bounds": Field(96, shape=(6,)),
        "category_bits": Field(144, "u8"),
        "collide_bits": Field(152, "u8"),
    }
    links = pointers(next_on_body=32, pose=40, offset=48, next=56, next_filed=72, filed_in=80)
    return Layout(classname, size, fields | own, structure=links | structure)


def _space(classname: str, size: int, own: dict[str, Field], **structure: Field) -> Layout:
    fields = {"cleanup": integer(176, range(2)), "sublevel": integer(180)}
    return _geom(classname, size, fields | own, **pointers(first=168), **structure)


def _list(name: str, offset: int) -> dict[str, Field]:
    """One of ODE's growing arrays."""
    return {
        f"{name}_size": integer(offset),
        f"{name}_capacity": integer(offset + 4),
        **pointers(**{name: offset + 8}),
    }


_TRIMESH_CALLBACKS = "triangle_callback array_callback ray_callback merge_callback"
_LEVELS = range(-1024, 1024)
_GEOMS = {
    "sphere": _geom("Sphere", 168, numbers(160, "radius")),
    "box": _geom("Box", 192, {"lengths": vector(160)}),
    "capsule": _geom("Capsule", 176, numbers(160, "radius length")),
    "cylinder": _geom("Cylinder", 176, numbers(160, "radius length")),
    "plane": _geom("Plane", 192, {"normal": vector(160), "distance": Field(184)}),
    "ray": _geom("Ray", 168, numbers(160, "length")),
    "convex": _geom(
        "Convex",
        256,
        {},
        **pointers(planes=160, points=168, polygons=176, edges=248),
        counts=Field(184, "u4", (3,)),
    ),
    "transform": _geom(
        "GeomTransform",
        304,
        {
            "inner": Reference(160, to=common.GEOMS[: -len(common.SPACES)]),
            "cleanup": integer(168),
            "info": integer(172),
            "inner_position": vector(176),
            "inner_rotation": common.vectors(208, 3),
        },
    ),
    "trimesh": _geom(
        "TriMesh",
        384,
        {
            **consecutive(UserPointer(160), _TRIMESH_CALLBACKS),
            "data": Reference(192, to=("trimesh_data",)),
            "coherence": Field(200, "u1", (3,), allowed=range(2)),
            "sphere_merging": integer(204, range(3)),
            "last_transform": Field(208, shape=(16,)),
        },
        **_list("sphere_caches", 336) | _list("box_caches", 352),
    ),
    "heightfield": _geom("Heightfield", 240, {"data": Reference(160, to=("heightfield_data",))}),
    "simple_space": _space("SimpleSpace", 208, {}),
    "hash_space": _space("HashSpace", 216, {"levels": Field(204, "i4", (2,), allowed=_LEVELS)}),
    "sweep_space": _space(
        "SweepAndPruneSpace",
        344,
        {"axes": Field(272, "i4", (3,), allowed=(0, 2, 4))},
        **_list("dirty", 208) | _list("clean", 224),
        **pointers(rank_capacity=304, rank_count=312, rank_buffer=328, ranks=336),
        ranks_valid=Field(320, "u1"),
    ),
    "quadtree_space": _space(
        "QuadTreeSpace", 272, {}, **pointers(cells=208), **_list("dirty", 216)
    ),
}
CELL = Layout(
    "Cell",
    64,
    {"bounds": Field(0, shape=(4,))},
    structure={**pointers(first=32, parent=48), "count": integer(40)},
)

_TRIMESH_DATA = Layout(
    "TriMeshData",
    248,
    {"centre": vector(168), "extents": vector(200)},
    structure={
        **pointers(vertices=0, triangles=16, tree=96, users_edge_flags=232, own_edge_flags=240),
        "angles": Field(48, "u8", (2,)),
        "vertex_stride": integer(8),
        "vertex_count": integer(12),
        "triangle_count": integer(24),
        "triangle_stride": integer(28),
        "single": Field(32, "u1"),
    },
)
_HEIGHTFIELD_DATA = Layout(
    "HeightfieldData",
    1120,
    {
        **numbers(0, "width depth"),
        "derived_sizes": Field(16, shape=(7,)),
        **numbers(72, "lowest highest thickness scale offset"),
        "sample_counts": Field(112, "i4", (2,), allowed=range(1 << 15)),
        "wraps": integer(124),
        "sample_type": integer(128, range(5)),
        "user_data": UserPointer(144),
        "height_callback": UserPointer(1112),
    },
    structure=pointers(heights=136),
)


def layouts(world_extra: int = 0) -> dict[str, Layout]:
    """Every kind of object, in the order of `Kind` in layout.hpp."""
    return {
        "world": world_layout(world_extra),
        "body": _BODY,
        "group": Layout("JointGroup", 40),
        **JOINT_LAYOUTS,
        **_GEOMS,
        "trimesh_data": _TRIMESH_DATA,
        "heightfield_data": _HEIGHTFIELD_DATA,
    }


KINDS = tuple(layouts())
CODES = {kind: code for code, kind in enumerate(KINDS)}
