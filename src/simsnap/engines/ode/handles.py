"""ODE through raw handles: ctypes pointers, or plain integers."""

from __future__ import annotations

import ctypes
import functools
import operator
from collections.abc import Iterable
from typing import Any

from simsnap.engines.ode import _native, ownership
from simsnap.engines.ode.compat import confirmed
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.layout.common import GEOMS, SPACES
from simsnap.engines.ode.layout.objects import CODES
from simsnap.engines.ode.library import class_of, is_mapped
from simsnap.model.errors import SnapshotError

_GEOM_CLASSES = frozenset(
    f"dx{name}"
    for name in (
        *("Sphere", "Box", "Capsule", "Cylinder", "Plane", "Ray", "Convex", "GeomTransform"),
        *("TriMesh", "Heightfield", "SimpleSpace", "HashSpace", "SAPSpace", "QuadTreeSpace"),
    )
)
_refusal = functools.partial(SnapshotError, path="Handles")


class Handles:
    """Names an ODE world with its spaces and joint groups. Make it once the scene is built.

    ODE cannot list a world's spaces, so keep one of these anywhere in the simulation. Each handle
    is a ctypes pointer or an integer. PyODE's objects need no `Handles`.

    Args:
        world: The world.
        spaces: Its outermost spaces. Those inside other spaces need not be named.
        contact_groups: Its joint groups.
        geoms: Integer handles of geoms that are in no space and on no body, such as a ray.

    Raises:
        SnapshotError: A handle is not a live object of its kind, or the build of ODE is unknown.

    Examples:
        >>> import simsnap
        >>> import odepy
        >>> _ = odepy.dInitODE()
        >>> world, space = odepy.dWorldCreate(), odepy.dHashSpaceCreate(None)
        >>> sim = {"ode": simsnap.ode.Handles(world, spaces=[space])}
        >>> simsnap.restore(sim, simsnap.save(sim))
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
        file, classname = class_of(address_in(world, "world"))
        if classname != "dxWorld":
            raise _refusal(f"world={world!r} is not a live ODE world")
        self._library = confirmed(file)
        roots = [(address_in(world, "world"), "world")]
        roots += [self._space(each) for each in self.spaces]
        roots += [self._group(each) for each in self.contact_groups]
        self._scene = _native.Scene(self._library.native, False)
        self._scene.set_roots([(address, CODES[kind]) for address, kind in roots])
        #: Where the objects of the tree that was last loaded are, by path.
        self._loaded: dict[str, int] = {}
        #: Handles of destroyed objects, whose memory ODE has since used for something else.
        self._stale: set[int] = set()
        for geom in self.geoms:
            if not (kind := self._geom_kind(address := address_in(geom, "geoms"))):
                raise _refusal(f"{geom!r} in geoms is not a live ODE geom")
            self._scene.add_stray(address, CODES[kind])
        state = self._scene.save()
        for identity, (address, _, _) in enumerate(state.objects()):
            _native.set_identity(address, identity)
        inventory = Inventory(self._library, state)
        ownership.claim(self, inventory.numbers)
        built = inventory.addresses
        #: How many of each kind were built. The run may change them, so this tells scenes apart.
        self._census = tuple((kind, len(built[kind])) for kind in built if kind != "contact")

    def _space(self, handle: Any) -> tuple[int, str]:
        address = address_in(handle, "spaces")
        if (kind := self._geom_kind(address)) not in SPACES:
            raise _refusal(f"{handle!r} in spaces is not a live ODE space")
        return address, kind

    def _group(self, handle: Any) -> tuple[int, str]:
        address = address_in(handle, "contact_groups")
        alive, size = _native.block_status(address) or (True, 0)
        fits = size in (0, self._library.layouts["group"].size)
        is_group = fits and pointee(handle) in ("", "dxJointGroup")
        if not (alive and is_group and is_mapped(address)) or class_of(address)[1]:
            raise _refusal(f"{handle!r} in contact_groups is not a live ODE joint group")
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
        raise _refusal(f"{name} takes a list of handles: {name}=[...]")
    return tuple(handles)


def address_in(handle: Any, name: str) -> int:
    if isinstance(handle, ctypes._Pointer | ctypes.c_void_p):
        return ctypes.cast(handle, ctypes.c_void_p).value or 0
    try:
        address: int = operator.index(handle)
    except TypeError:
        raise _refusal(
            f"{name} takes ctypes pointers or integers, not a {type(handle).__name__}; "
            "PyODE's objects need no Handles"
        ) from None
    return address if 0 <= address < 1 << 63 else 0


def pointee(handle: Any) -> str:
    name = handle._type_.__name__ if isinstance(handle, ctypes._Pointer) else ""
    return name if name.startswith("dx") else ""
