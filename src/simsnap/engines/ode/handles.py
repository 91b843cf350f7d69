"""ODE through raw handles: ctypes pointers, or plain integers."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from simsnap.capture._native import forget_vouched
from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.engines.ode import _native, matching, parts
from simsnap.engines.ode.compat import confirmed, gate_for
from simsnap.engines.ode.describe import describe
from simsnap.engines.ode.fields import CODES
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.joint_fields import JOINTS
from simsnap.engines.ode.layout import GEOMS, MESH_DATA, SPACES
from simsnap.engines.ode.library import class_of, is_mapped
from simsnap.engines.ode.rebuild import Rebuild
from simsnap.engines.ode.tables import Tables
from simsnap.model.errors import MismatchError, SnapshotError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Datum, Node

_KINDS_BY_POINTEE = {
    "dxWorld": ("world",),
    "dxBody": ("body",),
    "dxJoint": JOINTS,
    "dxGeom": GEOMS,
    "dxSpace": SPACES,
    "dxJointGroup": ("group",),
    "dxTriMeshData": ("trimesh_data",),
    "dxHeightfieldData": ("heightfield_data",),
}
_GEOM_CLASSES = frozenset(
    f"dx{name}"
    for name in (
        *("Sphere", "Box", "Capsule", "Cylinder", "Plane", "Ray", "Convex", "GeomTransform"),
        *("TriMesh", "Heightfield", "SimpleSpace", "HashSpace", "SAPSpace", "QuadTreeSpace"),
    )
)


class Handles:
    """Names an ODE world with its spaces and joint groups. Make it once the scene is built.

    Each handle is a ctypes pointer or an integer. Spaces inside other spaces need not be named.
    `geoms` is for integer handles of geoms in no space and on no body, such as a ray.
    """

    def __init__(
        self,
        world: Any,
        spaces: Iterable[Any] = (),
        contact_groups: Iterable[Any] = (),
        *,
        geoms: Iterable[Any] = (),
    ) -> None:
        self.world = world
        self.spaces = _several(spaces, "spaces")
        self.contact_groups = _several(contact_groups, "contact_groups")
        self.geoms = _several(geoms, "geoms")
        file, classname = class_of(_address(world, "world"))
        if classname != "dxWorld":
            raise SnapshotError(f"world={world!r} is not a live ODE world", "Handles")
        self._library = confirmed(file)
        roots = [(_address(world, "world"), "world")]
        roots += [self._space(each) for each in self.spaces]
        roots += [self._group(each) for each in self.contact_groups]
        self._scene = _native.Scene(self._library.native, False)
        self._scene.set_roots([(address, CODES[kind]) for address, kind in roots])
        #: Where the objects of the tree that was last loaded are, by path.
        self._loaded: dict[str, int] = {}
        #: Handles of destroyed objects, whose memory ODE has since used for something else.
        self._stale: set[int] = set()
        for geom in self.geoms:
            if not (kind := self._geom_kind(address := _address(geom, "geoms"))):
                raise SnapshotError(f"{geom!r} in geoms is not a live ODE geom", "Handles")
            self._scene.add_stray(address, CODES[kind])
        state = self._scene.save()
        for identity, (address, _, _) in enumerate(state.objects()):
            _native.set_identity(address, identity)
        built = Inventory(self._library, state).addresses
        #: How many of each kind were built. The run may change them, so this tells scenes apart.
        self._census = tuple((kind, len(built[kind])) for kind in built if kind != "contact")

    def _space(self, handle: Any) -> tuple[int, str]:
        address = _address(handle, "spaces")
        if (kind := self._geom_kind(address)) not in SPACES:
            raise SnapshotError(f"{handle!r} in spaces is not a live ODE space", "Handles")
        return address, kind

    def _group(self, handle: Any) -> tuple[int, str]:
        address = _address(handle, "contact_groups")
        alive, size = _native.block_status(address) or (True, 0)
        fits = size in (0, self._library.layouts["group"].size) and _pointee(handle) in (
            "",
            "dxJointGroup",
        )
        if not (alive and fits and is_mapped(address)) or class_of(address)[1]:
            raise SnapshotError(
                f"{handle!r} in contact_groups is not a live ODE joint group", "Handles"
            )
        self._library.native.add_group(address)
        return address, "group"

    def _geom_kind(self, address: int) -> str:
        status = _native.block_status(address)
        if (status and not status[0]) or class_of(address)[1] not in _GEOM_CLASSES:
            return ""
        return GEOMS[self._library.call("dGeomGetClass", address) & 0xFF]

    def __repr__(self) -> str:
        spaces, groups = len(self.spaces), len(self.contact_groups)
        return f"<simsnap.ode.Handles: a world, {spaces} spaces, {groups} contact groups>"


def _several(handles: Iterable[Any], name: str) -> tuple[Any, ...]:
    # A ctypes pointer can be iterated, without end.
    if isinstance(handles, ctypes._Pointer | ctypes.c_void_p) or not isinstance(handles, Iterable):
        raise SnapshotError(f"{name} takes a list of handles: {name}=[...]", "Handles")
    return tuple(handles)


def _address(handle: Any, name: str) -> int:
    if isinstance(handle, ctypes._Pointer | ctypes.c_void_p):
        return ctypes.cast(handle, ctypes.c_void_p).value or 0
    try:
        address: int = operator.index(handle)
    except TypeError:
        raise SnapshotError(
            f"{name} takes ctypes pointers or integers, not a {type(handle).__name__}; "
            "PyODE's objects need no Handles",
            "Handles",
        ) from None
    return address if 0 <= address < 1 << 63 else 0


def _pointee(handle: Any) -> str:
    name = handle._type_.__name__ if isinstance(handle, ctypes._Pointer) else ""
    return name if name.startswith("dx") else ""


class HandlesAdapter(Adapter):
    hidden = frozenset({"_library", "_scene", "_loaded", "_stale", "_census"})

    def save(self, obj: Handles) -> tuple[_native.State, None]:
        return obj._scene.save(), None

    def held_by(self, obj: Handles, state: _native.State, capture: Any) -> None:
        # The walk trusts an address that it has met before, but a new object may have it now.
        if state.has_strangers:
            forget_vouched()
            capture.doubtful = True

    def ready(self, obj: Handles, state: _native.State) -> None:
        obj._scene.ready(state)

    def restore(self, obj: Handles, state: _native.State) -> None:
        obj._scene.restore(state)

    def engine(self, obj: Handles, state: Any) -> Engine:
        return gate_for(obj._library.path).engine()

    def describe(self, obj: Handles, state: _native.State, writer: Writer) -> Node:
        node = describe(Inventory(obj._library, state), writer)
        return replace(node, internal=(*node.internal, Datum.of("built", obj._census)))

    def check(self, obj: Handles, node: Node) -> None:
        saved, live = dict(node.value("built", tuple)), dict(obj._census)
        for kind in saved | live:
            if saved.get(kind) != live.get(kind):
                raise MismatchError(
                    f"the saved scene was built with {saved.get(kind, 0)} of {kind} and this one "
                    f"with {live.get(kind, 0)}; this is a snapshot of another simulation"
                )

    def addresses(self, obj: Handles, state: _native.State) -> Mapping[int, str | None]:
        return dict.fromkeys(obj._stale) | parts.paths(Inventory(obj._library, state))

    def locate(self, obj: Handles, part: str) -> int:
        return parts.locate(obj._library, obj._loaded, part)

    def adopt(self, obj: Handles, pointer: Any) -> bool:
        address, library = _address(pointer, "pointer"), obj._library
        status, kinds = _native.block_status(address), _KINDS_BY_POINTEE.get(_pointee(pointer), ())
        if status and status[1] and kinds:
            if status[1] not in (library.layouts[kind].size for kind in kinds):
                obj._stale.add(address)
                return True
            # These have no vtable to know them by.
            if kinds[0] in ("group", *MESH_DATA):
                obj._scene.add_stray(address, CODES[kinds[0]])
                return True
        kind = obj._geom_kind(address)
        if not kind or library.native.world_around(address):
            return False
        obj._scene.add_stray(address, CODES[kind])
        return True

    def load(self, obj: Handles, cls: type, node: Node, loader: Loader) -> Handles:
        tables = Tables(obj._library, node)
        pointers = matching.linked_pointers(tables, loader)
        now = Inventory(obj._library, obj._scene.save())
        if len(tables.roots) != len(now.state.roots):
            raise MismatchError(
                f"the snapshot names {len(tables.roots) - 1} spaces and contact groups, and these "
                f"Handles name {len(now.state.roots) - 1}; this is a snapshot of another simulation"
            )
        pairs = zip(tables.roots, now.state.roots, strict=True)
        anchors = {number: address for number, address in pairs if number >= 0 and address}
        addresses = Rebuild(tables, now, anchors, pointers).run()
        obj._loaded = dict(zip(tables.paths(), addresses, strict=True))
        codes = [CODES[kind] for kind in tables.kinds]
        obj._scene.set_roots([(addresses[n], codes[n]) if n >= 0 else (0, 0) for n in tables.roots])
        obj._scene.set_strays(list(zip(addresses, codes, strict=True)))
        return obj
