"""The private fields of PyODE's objects, and how to make one around an existing ODE object."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from simsnap.engines._kit.memory import read_word, write_word
from simsnap.engines.ode import _native
from simsnap.engines.ode.compat import confirmed, gate_for, pyode_library
from simsnap.engines.ode.layout.common import GEOMS, SPACES
from simsnap.engines.ode.layout.joints import FEEDBACK_SIZE, JOINT_IN_GROUP, JOINTS
from simsnap.engines.ode.layout.objects import layouts
from simsnap.engines.ode.library import FIRST_USE, Library
from simsnap.model.errors import UnsupportedError

pyode: Any = sys.modules["ode"]

HANDLE = 16
_SPACE_HANDLE = 56
_FEEDBACK = 32
_JOINT_FLAGS = layouts()["ball"]["flags"].offset


class Shape(NamedTuple):
    """One of PyODE's classes: its size, and the offsets of the Python objects in it."""

    size: int
    offsets: dict[str, int]


_GEOM = {"space": 24, "body": 32, "attributes": 40}
# Subclasses come before their bases.
_SHAPES = {
    "World": Shape(24, {}),
    "Body": Shape(48, {"world": 24, "attributes": 32}),
    "JointGroup": Shape(32, {"joints": 24}),
    "Joint": Shape(64, {"world": 24, "body1": 40, "body2": 48, "attributes": 56}),
    "SpaceBase": Shape(64, _GEOM),
    "GeomTransform": Shape(64, {**_GEOM, "inner": 56}),
    "GeomHeightfield": Shape(64, {**_GEOM, "data": 56}),
    "GeomTriMesh": Shape(64, {**_GEOM, "data": 56}),
    "GeomObject": Shape(56, _GEOM),
    "HeightfieldData": Shape(32, {"source": 24}),
    "TriMeshData": Shape(40, {}),
    "Mass": Shape(152, {}),
    "Contact": Shape(264, {}),
}
_CLASS_BY_KIND = {
    "body": "Body",
    "group": "JointGroup",
    **{kind: f"Geom{kind.title()}" for kind in GEOMS},
    **{kind: f"{kind.title()}Joint" for kind in JOINTS},
    "trimesh": "GeomTriMesh",
    "simple_space": "SimpleSpace",
    "hash_space": "HashSpace",
    "sweep_space": "SAPSpace",
    "quadtree_space": "QuadTreeSpace",
    "angular_motor": "AMotor",
    "linear_motor": "LMotor",
    "plane2d": "Plane2DJoint",
    "trimesh_data": "TriMeshData",
    "heightfield_data": "HeightfieldData",
}

_offsets: dict[type, dict[str, int]] = {}
#: Wrappers that a restore brought back and that the user does not hold, by world and address.
orphans: dict[int, dict[int, Any]] = {}
_copies_with_orphans: list[Any] = []


def note_copy(world: Any) -> None:
    if _native.handle_of(world) in orphans:
        _copies_with_orphans.append(world)


def release_dropped_copies() -> None:
    """A copy's orphans would keep its world alive for ever."""
    with FIRST_USE:
        for index in reversed(range(len(_copies_with_orphans))):
            home = _native.handle_of(_copies_with_orphans[index])
            bodies = sum(isinstance(each, pyode.Body) for each in orphans.get(home, {}).values())
            # Each body refers to the world, and so do the list and this call.
            if sys.getrefcount(_copies_with_orphans[index]) <= bodies + 2:
                del _copies_with_orphans[index]
                orphans.pop(home, None)


def family(cls: type) -> str | None:
    """The name of the class of PyODE's that decides how `cls` is laid out."""
    return next((name for name in _SHAPES if issubclass(cls, getattr(pyode, name))), None)


def offsets(cls: type) -> dict[str, int]:
    if cls in _offsets:
        return _offsets[cls]
    name = family(cls) or ""
    if getattr(pyode, name).__basicsize__ != _SHAPES[name].size:
        raise _unknown(f"its {name} has another size")
    return _offsets.setdefault(cls, _SHAPES[name].offsets)


@functools.cache
def class_for(kind: str) -> type | None:
    """The class that stands for a kind of object, if PyODE has one that works."""
    cls: type | None = getattr(pyode, _CLASS_BY_KIND.get(kind, ""), None)
    # Built without trimeshes, PyODE has empty classes in their place.
    shape = _SHAPES.get(family(cls) or "") if cls else None
    return cls if cls and shape and cls.__basicsize__ == shape.size else None


def owns_object(wrapper: object) -> bool:
    owners = (pyode.Body, pyode.GeomObject, pyode.Joint, pyode.World, pyode.JointGroup)
    return isinstance(wrapper, (*owners, pyode.HeightfieldData, pyode.TriMeshData))


def kind_of(wrapper: object) -> str:
    """Of a geom, a joint group or mesh data."""
    if isinstance(wrapper, pyode.GeomObject):
        return GEOMS[_native.class_of_geom(wrapper)]
    if isinstance(wrapper, pyode.JointGroup):
        return "group"
    return "trimesh_data" if isinstance(wrapper, pyode.TriMeshData) else "heightfield_data"


def is_grouped(wrapper: object) -> bool:
    """Whether it is a joint in a group, or one whose group was emptied."""
    if not isinstance(wrapper, pyode.Joint):
        return False
    joint = _native.handle_of(wrapper)
    return not joint or bool(read_word(joint + _JOINT_FLAGS) & JOINT_IN_GROUP)


def fields_of(wrapper: object) -> dict[str, Any]:
    return _native.read_fields(wrapper, offsets(type(wrapper)))


def set_fields(wrapper: object, values: dict[str, Any]) -> None:
    _native.write_fields(wrapper, offsets(type(wrapper)), values)


def set_handle(wrapper: object, address: int) -> None:
    write_word(id(wrapper) + HANDLE, address)


def by_address(addresses: Iterable[int]) -> dict[int, Any]:
    """The wrappers of these bodies and geoms, and of the geoms' mesh data."""
    known = pyode._geom_c2py_lut.data
    found = {at: each for at in addresses if at in known and (each := known[at]()) is not None}
    meshes = [each for each in found.values() if "data" in offsets(type(each))]
    return found | {
        _native.handle_of(data): data for data in (fields_of(m)["data"] for m in meshes)
    }


def wrap(cls: type, kind: str, address: int) -> Any:
    """A new object that owns the ODE object, or none for an address of 0."""
    wrapper: Any = _native.allocate(cls)
    set_fields(wrapper, dict.fromkeys(offsets(cls)) | {"attributes": {}, "joints": []})
    set_handle(wrapper, address)
    if kind in SPACES:
        write_word(id(wrapper) + _SPACE_HANDLE, address)
    if kind == "body" or kind in GEOMS:
        pyode._geom_c2py_lut[address] = wrapper
    return wrapper


def feedback_of(joint: object) -> bytes | None:
    buffer = read_word(id(joint) + _FEEDBACK)
    return ctypes.string_at(buffer, FEEDBACK_SIZE) if buffer else None


def set_feedback(joint: Any, contents: bytes | None) -> None:
    """Also tells the ODE joint, which may have been restored without its pointer."""
    pyode.Joint.setFeedback(joint, contents is not None)
    if contents is not None:
        buffer = read_word(id(joint) + _FEEDBACK)
        ctypes.memmove(buffer, contents, FEEDBACK_SIZE)
        library().call("dJointSetFeedback", _native.handle_of(joint), buffer)


def disown(joint: Any) -> None:
    """Part a wrapper from its joint in a group, as emptying the group does."""
    pyode.Joint.setFeedback(joint, False)
    set_handle(joint, 0)


def disown_joints(group: object) -> None:
    for joint in fields_of(group)["joints"]:
        disown(joint)
    set_fields(group, {"joints": []})


@functools.cache
def moved_callback() -> int:
    """The C function through which PyODE calls a body's moved callback."""
    body = pyode.Body(pyode.World())
    body.setMovedCallback(None)
    return int(library().view("body", _native.handle_of(body), "moved_callback"))


def find_groups(wanted: Container[int] = ()) -> dict[int, Any]:
    """Every joint group's address, with its wrapper if that is `wanted`.

    Slow, but finds the groups that the simulation does not hold, such as globals.
    """
    return _native.find_wrappers(pyode.JointGroup, wanted)


def watch_from_import() -> None:
    """Know each world from its start. A build that needs a self-check waits for the first save."""
    with contextlib.suppress(UnsupportedError):
        gate = gate_for(pyode_library())
        if gate.version in gate.tested:
            library()


@functools.cache
def library() -> Library:
    """PyODE's library, once the layouts of both are confirmed."""
    with FIRST_USE:
        return _hooked()


@functools.cache
def _hooked() -> Library:
    found = confirmed(pyode_library())
    try:
        _check_layout(found)
    except (AttributeError, TypeError) as error:
        raise _unknown(f"its classes are others ({error})") from None
    _native.watch_pyode(found.native, pyode)
    _native.watch_kinds(found.native, pyode.__file__)
    return found


def _unknown(reason: str) -> UnsupportedError:
    return UnsupportedError(
        f"this is a build of PyODE that simsnap does not know: {reason}; use Py3ODE 1.2.0.dev15"
    )


def _check_layout(found: Library) -> None:
    world, space, group = pyode.World(), pyode.SimpleSpace(), pyode.JointGroup()
    first, second, transform = pyode.Body(world), pyode.Body(world), pyode.GeomTransform(space)
    joint, inner = pyode.BallJoint(world, group), pyode.GeomSphere()
    joint.attach(first, second)
    joint.setFeedback(True)
    transform.setBody(first)
    transform.setGeom(inner)
    expected = (
        (first, {"world": world}),
        (joint, {"world": world, "body1": first, "body2": second}),
        (transform, {"space": space, "body": first, "inner": inner}),
        (transform, {"attributes": transform.attribs}),
    )
    for wrapper, values in expected:
        places = offsets(type(wrapper))
        if any(read_word(id(wrapper) + places[name]) != id(each) for name, each in values.items()):
            raise _unknown(f"the fields of its {type(wrapper).__name__} have moved")
    handle = _native.handle_of
    confirmations = (
        found.call("dBodyGetWorld", handle(first)) == handle(world),
        found.call("dJointGetFeedback", handle(joint)) == read_word(id(joint) + _FEEDBACK),
        read_word(id(space) + _SPACE_HANDLE) == handle(space) == space._id(),
        fields_of(group)["joints"] == [joint],
        by_address([handle(first)]) == {handle(first): first},
    )
    joint.setFeedback(False)
    group.empty()
    if not all(confirmations):
        raise _unknown("its handles have moved")
