"""Confirms the layouts on a loaded library: sets values by its API and finds them in memory."""

from __future__ import annotations

import ctypes
from contextlib import ExitStack
from typing import Any

from simsnap.engines._kit.gate import Unconfirmed
from simsnap.engines._kit.memory import live_bytes, read_word
from simsnap.engines.ode import _native, creation
from simsnap.engines.ode.layout.common import SPACES
from simsnap.engines.ode.layout.joints import CONTACT, CONTACT_OFFSET, JOINTS
from simsnap.engines.ode.library import Library

import numpy as np

_VELOCITY, _MAX_FORCE, _NEXT_MOTOR = 2, 5, 0x100
_EDGE_FLAGS, _FACE_ANGLES = 1, 2
_TETRAHEDRON = np.array([[0, 0, 0], [2, 0, 0], [0, 4, 0], [0, 0, 6]], np.float64)
_FACES = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]], np.uint32)

# A setter, its arguments, and the field where they must then be.
_WORLD = (
    ("Gravity", (1.0, 2.0, 3.0), "gravity"),
    ("CFM", (0.25,), "cfm"),
    ("AutoDisableAverageSamplesCount", (3,), "sample_count"),
    ("QuickStepNumIterations", (7,), "iterations"),
    ("ContactSurfaceLayer", (0.5,), "surface_layer"),
    ("MaxAngularSpeed", (9.0,), "max_spin"),
    ("Data", (11,), "user_data"),
)
_BODY = (
    ("Position", (1.0, 2.0, 3.0), "position"),
    ("LinearVel", (4.0, 5.0, 6.0), "linear_velocity"),
    ("AngularVel", (7.0, 8.0, 9.0), "angular_velocity"),
    ("Torque", (3.0, 2.0, 1.0), "torque"),
    ("AutoDisableSteps", (13,), "idle_steps"),
    ("AutoDisableTime", (1.5,), "idle_time"),
    ("AutoDisableAverageSamplesCount", (5,), "sample_count"),
    ("MovedCallback", (8,), "moved_callback"),
    ("MaxAngularSpeed", (4.0,), "max_spin"),
    ("Data", (12,), "user_data"),
)


def check(library: Library) -> None:
    """Uses a world of its own, and neither steps nor draws on the random seed."""
    with ExitStack() as cleanup:
        probe = _Probe(library, cleanup)
        world = probe.make("world", "dWorldDestroy", library.call("dWorldCreate"))
        probe.setters("world", world, "dWorldSet", _WORLD)
        first, second = probe.body(world), probe.body(world)
        for kind in JOINTS:
            probe.joint(kind, world, first, second)
        for kind in SPACES:
            probe.space(kind, first)
        probe.shapes()
        probe.heightfield()
        library.angle_stores = [probe.trimesh(method) for method in range(3)]
    vtables = (int.from_bytes(store[:8], "little") for store in library.angle_stores)
    library.native.angle_widths = dict(zip(vtables, (1, 1, 2), strict=True))


class _Probe:
    def __init__(self, library: Library, cleanup: ExitStack) -> None:
        self.library = library
        self.call = library.call
        self.cleanup = cleanup

    def make(self, kind: str, destructor: str, address: int) -> int:
        """The size is checked first, as that makes it safe to read the fields."""
        self.cleanup.callback(self.call, destructor, address)
        status, expected = _native.block_status(address), self.library.layouts[kind].size
        if status is None or status[1] != expected:
            found = status[1] if status else "an unknown number of"
            raise Unconfirmed(f"its {kind} takes {found} bytes, not {expected}")
        return address

    def expect(self, kind: str, address: int, **values: Any) -> None:
        for name, value in values.items():
            if not np.array_equal(self.library.view(kind, address, name).ravel(), np.ravel(value)):
                raise Unconfirmed(f"the {name} of its {kind} is not where expected")

    def setters(self, kind: str, address: int, prefix: str, table: Any) -> None:
        for setter, arguments, name in table:
            self.call(prefix + setter, address, *arguments)
            self.expect(kind, address, **{name: arguments})

    def body(self, world: int) -> int:
        body = self.make("body", "dBodyDestroy", self.call("dBodyCreate", world))
        self.setters("body", body, "dBodySet", _BODY)
        self.call("dBodyEnable", body)
        self.expect("body", body, idle_steps_left=13, idle_time_left=1.5, next_sample=0)
        self.expect("body", body, orientation=[1, 0, 0, 0], rotation=np.eye(3), inverse_mass=1)
        self.expect("body", body, world=world)
        self.expect("world", world, bodies=body, working_memory=0)
        return body

    def joint(self, kind: str, world: int, first: int, second: int) -> None:
        layout = self.library.layouts[kind]
        contact = np.arange(31, dtype=np.float64)
        joint = self.call(f"dJointCreate{layout.classname}", world, 0, contact)
        self.make(kind, "dJointDestroy", joint)
        self.call("dJointAttach", joint, first, second)
        self.call("dJointSetFeedback", joint, 16)
        self.expect(kind, joint, bodies=[first, second], feedback=16, warm_start=np.zeros(6))
        self.expect("world", world, joints=joint)
        if kind == "contact":
            self.expect(kind, joint, depth=contact[(CONTACT["depth"].offset - CONTACT_OFFSET) // 8])
        for index in range(3):
            if f"motor{index + 1}_velocity" in layout.data:
                self._motor(kind, joint, index)
        if kind == "angular_motor":
            self.call("dJointSetAMotorNumAxes", joint, 2)
            self.call("dJointSetAMotorAngle", joint, 1, 0.5)
            self.expect(kind, joint, axis_count=2, angles=[0, 0.5, 0])
        elif kind == "transmission":
            self.call("dJointSetTransmissionBacklash", joint, 0.5)
            self.expect(kind, joint, backlash=0.5, needs_update=1)
        elif kind in ("ball", "hinge", "universal", "hinge2", "piston"):
            self.call(f"dJointSet{layout.classname}Anchor", joint, 2.0, 4.0, 6.0)
            self.expect(kind, joint, anchor1=[1, 2, 3], anchor2=[1, 2, 3])

    def _motor(self, kind: str, joint: int, index: int) -> None:
        if kind == "plane2d":
            setter, shift = f"dJointSetPlane2D{('X', 'Y', 'Angle')[index]}Param", 0
        else:
            setter = f"dJointSet{self.library.layouts[kind].classname}Param"
            shift = index * _NEXT_MOTOR
        for name, parameter in (("velocity", _VELOCITY), ("max_force", _MAX_FORCE)):
            value = 10.0 * parameter + index
            self.call(setter, joint, parameter + shift, value)
            self.expect(kind, joint, **{f"motor{index + 1}_{name}": value})

    def space(self, kind: str, body: int) -> None:
        space = self.make(kind, "dSpaceDestroy", creation.blank(self.library, kind, depth=1))
        geom = self.make("sphere", "dGeomDestroy", self.call("dCreateSphere", space, 0.5))
        self.call("dGeomSetBody", geom, body)
        self.call("dGeomSetCollideBits", geom, 5)
        self.call("dSpaceSetSublevel", space, 3)
        pose = self.call("dBodyGetPosition", body)
        self.expect("sphere", geom, radius=0.5, body=body, space=space, collide_bits=5, pose=pose)
        self.expect("body", body, geoms=geom)
        self.expect(kind, space, first=geom, cleanup=1, sublevel=3)
        if kind == "hash_space":
            self.expect(kind, space, levels=[-3, 10])
        elif kind == "sweep_space":
            self.expect(kind, space, dirty_size=1, clean_size=0, axes=[0, 2, 4])
        elif kind == "quadtree_space":
            self.expect(kind, space, dirty_size=1)

    def shapes(self) -> None:
        faces = _FACES.ctypes.data
        for kind, sizes, fields in (
            ("box", (1.0, 2.0, 3.0), {"lengths": [1, 2, 3]}),
            ("capsule", (1.0, 2.0), {"radius": 1, "length": 2}),
            ("cylinder", (1.0, 2.0), {"radius": 1, "length": 2}),
            ("plane", (0.0, 1.0, 0.0, 2.0), {"normal": [0, 1, 0], "distance": 2}),
            ("ray", (2.0,), {"length": 2}),
            ("transform", (), {"inner": 0, "inner_rotation": np.eye(3)}),
            ("convex", (_TETRAHEDRON, 0, _TETRAHEDRON, 0, _FACES), {"polygons": faces}),
        ):
            geom = self.call(f"dCreate{self.library.layouts[kind].classname}", 0, *sizes)
            self.expect(kind, self.make(kind, "dGeomDestroy", geom), **fields)

    def heightfield(self) -> None:
        kind, data = "heightfield_data", self.call("dGeomHeightfieldDataCreate")
        self.make(kind, "dGeomHeightfieldDataDestroy", data)
        sizes = (5.0, 6.0, 3, 4, 2.0, 0.0, 1.0, 1)
        self.call("dGeomHeightfieldDataBuildDouble", data, _TETRAHEDRON, 0, *sizes)
        self.expect(kind, data, depth=6, sample_counts=[3, 4], sample_type=4, highest=12, wraps=1)
        self.expect(kind, data, heights=_TETRAHEDRON.ctypes.data)
        geom = self.make("heightfield", "dGeomDestroy", self.call("dCreateHeightfield", 0, data, 1))
        self.expect("heightfield", geom, data=data)

    def trimesh(self, angle_method: int) -> bytes:
        """Gives the vtables of the store for face angles."""
        kind, data = "trimesh_data", self.call("dGeomTriMeshDataCreate")
        self.make(kind, "dGeomTriMeshDataDestroy", data)
        self.call("dGeomTriMeshDataBuildDouble", data, _TETRAHEDRON, 24, 4, _FACES, 12, 12)
        extras = np.array([0, angle_method], np.int64)
        self.call("dGeomTriMeshDataPreprocess2", data, _EDGE_FLAGS | _FACE_ANGLES, extras)
        edge_flags = self.call("dGeomTriMeshDataGet2", data, 1, ctypes.byref(ctypes.c_size_t()))
        self.expect(kind, data, vertex_count=4, triangle_stride=12, extents=[1, 2, 3], single=0)
        self.expect(kind, data, own_edge_flags=edge_flags)
        tree = int(self.library.view(kind, data, "tree"))
        if (
            live_bytes(tree + 8, 4).view(np.uint32)[0] != 3
            or read_word(read_word(tree + 16) - 8) != 3
        ):
            raise Unconfirmed("its trimesh's tree is not laid out as expected")
        geom = self.make("trimesh", "dGeomDestroy", self.call("dCreateTriMesh", 0, data, 0, 8, 0))
        self.call("dGeomTriMeshEnableTC", geom, 1, 1)
        self.expect("trimesh", geom, data=data, array_callback=8, coherence=[0, 1, 0])
        return live_bytes(int(self.library.view(kind, data, "angles")[0]), 16).tobytes()
