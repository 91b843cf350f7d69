"""Where each value lies in ODE 0.16's objects, and what a file may hold there."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

#: In the tree, an index into all objects, or -1. In memory, a pointer.
REFERENCE = "reference"
#: A pointer to something of the user's, or a number that the user stored in its place.
FOREIGN = "foreign"


@dataclass(frozen=True)
class Field:
    offset: int
    type: str = "f8"
    shape: tuple[int, ...] = ()
    #: Vectors and matrix rows are padded to four numbers, and the padding is never set.
    strides: tuple[int, ...] | None = None
    #: The values that ODE can run with, where it indexes or branches on them.
    allowed: range | tuple[int, ...] | None = None
    #: The kinds that a reference may lead to.
    targets: tuple[str, ...] = ()
    #: Shown on each object in the tree; the others are columns of one table.
    shown: bool = False

    @property
    def dtype(self) -> np.dtype:
        return np.dtype("u8" if self.type in (REFERENCE, FOREIGN) else self.type)

    def view(self, rows: np.ndarray) -> np.ndarray:
        """This field of every object, in place in their bytes."""
        if not len(rows):
            return np.empty((0, *self.shape), self.dtype)
        inner = self.strides or np.empty(self.shape, self.dtype).strides
        shape, strides = (len(rows), *self.shape), (rows.shape[1], *inner)
        return np.ndarray(shape, self.dtype, rows.data, self.offset, strides)


@dataclass(frozen=True)
class Layout:
    """One kind of object. `fields` are its state; `hidden` are links and counts to be derived."""

    classname: str
    size: int
    fields: dict[str, Field] = field(default_factory=dict)
    hidden: dict[str, Field] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Field:
        return self.fields.get(name) or self.hidden[name]


def _vector(offset: int, shown: bool = False) -> Field:
    return Field(offset, shape=(3,), shown=shown)


def _vectors(offset: int, count: int) -> Field:
    return Field(offset, shape=(count, 3), strides=(32, 8))


def _vector_run(offset: int, names: str) -> dict[str, Field]:
    """Consecutive vectors and quaternions."""
    return {
        name: Field(offset + 32 * index, shape=(4 if "rotation" in name else 3,))
        for index, name in enumerate(names.split())
    }


def _numbers(offset: int, names: str) -> dict[str, Field]:
    return {name: Field(offset + 8 * index) for index, name in enumerate(names.split())}


def _integer(offset: int, allowed: range | tuple[int, ...] | None = None) -> Field:
    return Field(offset, "i4", allowed=allowed)


def _pointers(**offsets: int) -> dict[str, Field]:
    return {name: Field(offset, "u8") for name, offset in offsets.items()}


def _reference(offset: int, targets: Iterable[str]) -> Field:
    return Field(offset, REFERENCE, targets=tuple(targets))


def _auto_disable(offset: int) -> dict[str, Field]:
    return {
        "idle_time": Field(offset),
        "idle_steps": _integer(offset + 8),
        "sample_count": _integer(offset + 12, range(1 << 20)),
        **_numbers(offset + 16, "idle_speed_squared idle_spin_squared"),
    }


_DAMPING = "linear_damping angular_damping damped_speed_squared damped_spin_squared max_spin"
_MOTOR = "velocity max_force low_stop high_stop fudge cfm stop_erp stop_cfm bounce"


def _motors(offset: int, *names: str) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for index, motor in enumerate(names):
        start = offset + 88 * index
        own = _numbers(start, _MOTOR)
        own |= {name: replace(own[name], shown=True) for name in ("velocity", "max_force")}
        own |= {"at_stop": _integer(start + 72, range(3)), "past_stop": Field(start + 80)}
        fields |= {f"{motor}_{name}": each for name, each in own.items()}
    return fields


def world_layout(extra: int) -> Layout:
    """`extra` is the size of the thread limits that later releases add."""
    return Layout(
        "World",
        240 + extra,
        {
            "gravity": _vector(64, shown=True),
            **_numbers(96, "erp cfm"),
            **_auto_disable(112),
            "body_flags": _integer(144, range(512)),
            "thread_limits": Field(148, "u4", (1 + extra // 4,)),
            "iterations": _integer(160 + extra),
            **_numbers(168 + extra, f"relaxation max_correction surface_layer {_DAMPING}"),
            "user_data": Field(232 + extra, FOREIGN),
        },
        {
            **_pointers(bodies=40, joints=48, working_memory=152 + extra),
            "body_count": _integer(56),
            "joint_count": _integer(60),
        },
    )


BODY_DISABLED = 4
_IN_WORLD = {"world": _reference(8, ["world"]), "user_data": Field(40, FOREIGN)}
_LISTED = _pointers(next=16, link_to_me=24)
_BODY = Layout(
    "Body",
    752,
    {
        **_IN_WORLD,
        "flags": _integer(56, range(512)),
        "mass": Field(72),
        "mass_centre": _vector(80),
        "inertia": _vectors(112, 3),
        "inverse_inertia": _vectors(208, 3),
        "inverse_mass": Field(304),
        "position": _vector(312, shown=True),
        "rotation": _vectors(344, 3),
        "orientation": Field(440, shape=(4,), shown=True),
        "linear_velocity": _vector(472, shown=True),
        "angular_velocity": _vector(504, shown=True),
        **_vector_run(536, "force torque finite_axis"),
        **_auto_disable(632),
        "idle_time_left": Field(664),
        "idle_steps_left": _integer(672),
        "next_sample": _integer(696, range(1 << 20)),
        "samples_full": _integer(700, range(2)),
        "moved_callback": Field(704, FOREIGN),
        **_numbers(712, _DAMPING),
    },
    {**_LISTED, **_pointers(joints=48, geoms=64), "samples": Field(680, "u8", (2,))},
)

SHAPES = ("sphere", "box", "capsule", "cylinder", "plane", "ray", "convex")
SHAPES_WITH_PARTS = ("transform", "trimesh", "heightfield")
SPACES = ("simple_space", "hash_space", "sweep_space", "quadtree_space")
GEOMS = (*SHAPES, *SHAPES_WITH_PARTS, *SPACES)
MESH_DATA = ("trimesh_data", "heightfield_data")

ARENA_SIZE, ARENA_HEADER = 16384, 16
FEEDBACK_SIZE = 128
JOINT_IN_GROUP, JOINT_NEEDS_TWO_BODIES = 1, 4
#: Each of a joint's two ends is a node of this size in the list of the other end's body.
FIRST_END, END_SIZE = 56, 24


def _joint(classname: str, size: int, *groups: dict[str, Field]) -> Layout:
    fields = {
        **_IN_WORLD,
        "flags": _integer(48, range(16)),
        "bodies": Field(64, REFERENCE, (2,), (END_SIZE,), targets=("body",)),
        "feedback": Field(104, FOREIGN),
        "warm_start": Field(112, shape=(6,)),
    }
    for group in groups:
        fields |= group
    return Layout(classname, size, fields, {**_LISTED, "ends": Field(72, "u8", (2,), (END_SIZE,))})


_SURFACE = "mu mu2 rho rho2 rho_n bounce bounce_velocity soft_erp soft_cfm motion1 motion2 motion_n"
#: Where a contact joint holds its `dContact`.
CONTACT_OFFSET = 168
CONTACT = {
    "mode": _integer(168),
    **_numbers(176, f"{_SURFACE} slip1 slip2"),
    "position": _vector(288, shown=True),
    "normal": _vector(320, shown=True),
    "depth": Field(352, shown=True),
    "geoms": Field(360, REFERENCE, (2,), targets=GEOMS),
    "sides": Field(376, "i4", (2,)),
    "friction_direction": _vector(384),
}
_AXLES = "anchor1 anchor2 axis1 axis2"
_UNIVERSAL = _vector_run(160, f"{_AXLES} rotation1 rotation2") | _motors(352, "motor1", "motor2")
_DISTANCE = _vector_run(160, "anchor1 anchor2") | _numbers(224, "erp cfm distance")
_THREE_MOTORS = ("motor1", "motor2", "motor3")
# In the order of dJointType. The class name completes the name of ODE's function dJointCreate.
_JOINTS = {
    "ball": _joint("Ball", 240, _vector_run(160, "anchor1 anchor2"), _numbers(224, "erp cfm")),
    "hinge": _joint("Hinge", 408, _vector_run(160, f"{_AXLES} rotation"), _motors(320, "motor1")),
    "slider": _joint(
        "Slider", 344, _vector_run(160, "axis1 rotation offset"), _motors(256, "motor1")
    ),
    "contact": _joint("Contact", 416, CONTACT),
    "universal": _joint("Universal", 528, _UNIVERSAL),
    "hinge2": _joint(
        "Hinge2",
        624,
        _vector_run(160, _AXLES),
        _numbers(288, "rest_cosine rest_sine"),
        {"references": _vectors(304, 4)},
        _motors(432, "motor1", "motor2"),
        _numbers(608, "suspension_erp suspension_cfm"),
    ),
    "fixed": _joint("Fixed", 240, _vector_run(160, "rotation offset"), _numbers(224, "erp cfm")),
    "null": _joint("Null", 160),
    "angular_motor": _joint(
        "AMotor",
        720,
        {
            "mode": _integer(160, range(2)),
            "axis_count": _integer(164, range(4)),
            "frames": Field(168, "i4", (3,), allowed=range(3)),
            "axes": _vectors(184, 3),
            "references": _vectors(280, 2),
            "angles": _vector(344, shown=True),
        },
        _motors(368, *_THREE_MOTORS),
    ),
    "linear_motor": _joint(
        "LMotor",
        536,
        {
            "axis_count": _integer(160, range(4)),
            "frames": Field(164, "i4", (3,), allowed=range(3)),
            "axes": _vectors(176, 3),
        },
        _motors(272, *_THREE_MOTORS),
    ),
    "plane2d": _joint("Plane2D", 440, _motors(176, *_THREE_MOTORS)),
    "prismatic_rotoide": _joint(
        "PR",
        528,
        _vector_run(160, "anchor2 axis1 axis2 slide_axis rotation offset"),
        _motors(352, "motor2", "motor1"),
    ),
    "prismatic_universal": _joint(
        "PU", 648, _UNIVERSAL, _vector_run(528, "slide_axis"), _motors(560, "motor3")
    ),
    "piston": _joint(
        "Piston",
        496,
        _vector_run(160, "axis1 axis2 rotation anchor1 anchor2"),
        _motors(320, "motor1", "motor2"),
    ),
    "distance": _joint("DBall", 248, _DISTANCE),
    "double_hinge": _joint("DHinge", 312, _DISTANCE, _vector_run(248, "axis1 axis2")),
    "transmission": _joint(
        "Transmission",
        616,
        {"mode": _integer(160, range(3)), "needs_update": _integer(164, range(2))},
        {"contacts": _vectors(168, 2), "references": _vectors(360, 6)},
        _vector_run(232, "axis1 axis2 anchor1 anchor2"),
        _numbers(552, "phase1 phase2 radius1 radius2 backlash ratio erp cfm"),
    ),
}
JOINTS = tuple(_JOINTS)

GEOM_DIRTY, GEOM_POSE_STALE, GEOM_BOUNDS_STALE, GEOM_PLACEABLE, GEOM_ENABLED = 1, 2, 4, 8, 16
#: A position and a rotation, which a geom holds outside itself.
POSE = Layout("Pose", 128, {"position": _vector(0), "rotation": _vectors(32, 3)})


def _geom(
    classname: str, size: int, own: dict[str, Field], hidden: dict[str, Field] | None = None
) -> Layout:
    fields = {
        "flags": _integer(12, range(1 << 19)),
        "user_data": Field(16, FOREIGN),
        "body": _reference(24, ["body"]),
        "space": _reference(88, SPACES),
        "bounds": Field(96, shape=(6,)),
        "category_bits": Field(144, "u8"),
        "collide_bits": Field(152, "u8"),
    }
    links = _pointers(next_on_body=32, pose=40, offset=48, next=56, next_filed=72, filed_in=80)
    return Layout(classname, size, fields | own, links | (hidden or {}))


def _space(
    classname: str, size: int, own: dict[str, Field], hidden: dict[str, Field] | None = None
) -> Layout:
    fields = {"cleanup": _integer(176, range(2)), "sublevel": _integer(180)}
    return _geom(classname, size, fields | own, _pointers(first=168) | (hidden or {}))


def _list(name: str, offset: int) -> dict[str, Field]:
    """One of ODE's growing arrays."""
    return {
        f"{name}_size": _integer(offset),
        f"{name}_capacity": _integer(offset + 4),
        **_pointers(**{name: offset + 8}),
    }


_LEVELS = range(-1024, 1024)
_GEOMS = {
    "sphere": _geom("Sphere", 168, _numbers(160, "radius")),
    "box": _geom("Box", 192, {"lengths": _vector(160)}),
    "capsule": _geom("Capsule", 176, _numbers(160, "radius length")),
    "cylinder": _geom("Cylinder", 176, _numbers(160, "radius length")),
    "plane": _geom("Plane", 192, {"normal": _vector(160), "distance": Field(184)}),
    "ray": _geom("Ray", 168, _numbers(160, "length")),
    "convex": _geom(
        "Convex",
        256,
        {},
        _pointers(planes=160, points=168, polygons=176, edges=248)
        | {"counts": Field(184, "u4", (3,))},
    ),
    "transform": _geom(
        "GeomTransform",
        304,
        {
            "inner": _reference(160, GEOMS[: -len(SPACES)]),
            "cleanup": _integer(168),
            "info": _integer(172),
            "inner_position": _vector(176),
            "inner_rotation": _vectors(208, 3),
        },
    ),
    "trimesh": _geom(
        "TriMesh",
        384,
        {
            **{
                f"{name}_callback": Field(160 + 8 * index, FOREIGN)
                for index, name in enumerate(("triangle", "array", "ray", "merge"))
            },
            "data": _reference(192, ["trimesh_data"]),
            "coherence": Field(200, "u1", (3,), allowed=range(2)),
            "sphere_merging": _integer(204, range(3)),
            "last_transform": Field(208, shape=(16,)),
        },
        _list("sphere_caches", 336) | _list("box_caches", 352),
    ),
    "heightfield": _geom("Heightfield", 240, {"data": _reference(160, ["heightfield_data"])}),
    "simple_space": _space("SimpleSpace", 208, {}),
    "hash_space": _space("HashSpace", 216, {"levels": Field(204, "i4", (2,), allowed=_LEVELS)}),
    "sweep_space": _space(
        "SweepAndPruneSpace",
        344,
        {"axes": Field(272, "i4", (3,), allowed=(0, 2, 4))},
        {
            **_list("dirty", 208),
            **_list("clean", 224),
            **_pointers(rank_capacity=304, rank_count=312, rank_buffer=328, ranks=336),
            "ranks_valid": Field(320, "u1"),
        },
    ),
    "quadtree_space": _space("QuadTreeSpace", 272, {}, _pointers(cells=208) | _list("dirty", 216)),
}
CELL = Layout(
    "Cell",
    64,
    {"bounds": Field(0, shape=(4,))},
    {**_pointers(first=32, parent=48), "count": _integer(40)},
)

_TRIMESH_DATA = Layout(
    "TriMeshData",
    248,
    {"centre": _vector(168), "extents": _vector(200)},
    {
        **_pointers(vertices=0, triangles=16, tree=96, users_edge_flags=232, own_edge_flags=240),
        "angles": Field(48, "u8", (2,)),
        "vertex_stride": _integer(8),
        "vertex_count": _integer(12),
        "triangle_count": _integer(24),
        "triangle_stride": _integer(28),
        "single": Field(32, "u1"),
    },
)
_HEIGHTFIELD_DATA = Layout(
    "HeightfieldData",
    1120,
    {
        **_numbers(0, "width depth"),
        "derived_sizes": Field(16, shape=(7,)),
        **_numbers(72, "lowest highest thickness scale offset"),
        "sample_counts": Field(112, "i4", (2,), allowed=range(1 << 15)),
        "wraps": _integer(124),
        "sample_type": _integer(128, range(5)),
        "user_data": Field(144, FOREIGN),
        "height_callback": Field(1112, FOREIGN),
    },
    _pointers(heights=136),
)


def layouts(world_extra: int = 0) -> dict[str, Layout]:
    """Every kind of object, in the order of `Kind` in layout.hpp."""
    return {
        "world": world_layout(world_extra),
        "body": _BODY,
        "group": Layout("JointGroup", 40),
        **_JOINTS,
        **_GEOMS,
        "trimesh_data": _TRIMESH_DATA,
        "heightfield_data": _HEIGHTFIELD_DATA,
    }


KINDS = tuple(layouts())
CODES = {kind: code for code, kind in enumerate(KINDS)}
