"""The adapter for `Handles`. Those for PyODE's objects are in `pyode`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from simsnap.capture._native import forget_vouched
from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.capture.tree_access import Copying
from simsnap.engines.ode import _native, address_map, ownership, pairing
from simsnap.engines.ode.compat import gate_for
from simsnap.engines.ode.copying import Copy, callbacks
from simsnap.engines.ode.decode import Tables
from simsnap.engines.ode.encode import describe
from simsnap.engines.ode.handles import Handles, address_in, pointee
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.layout.common import GEOMS, MESH_DATA, SPACES
from simsnap.engines.ode.layout.joints import JOINTS
from simsnap.engines.ode.layout.objects import CODES
from simsnap.engines.ode.rebuild import Rebuild
from simsnap.engines.ode.validate import validated
from simsnap.model.errors import MismatchError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Datum, Node

import numpy as np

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
        return dict.fromkeys(obj._stale) | address_map.paths(Inventory(obj._library, state))

    def locate(self, obj: Handles, part: str) -> int:
        return address_map.locate(obj._library, obj._loaded, part)

    def adopt(self, obj: Handles, pointer: Any) -> bool:
        address, library = address_in(pointer, "pointer"), obj._library
        status, kinds = _native.block_status(address), _KINDS_BY_POINTEE.get(pointee(pointer), ())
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
        tables = validated(obj._library, node)
        pointers = pairing.linked_pointers(tables, loader)
        if copying := loader.copying:
            addresses = _copy(obj, copying.original(node), tables, pointers, copying)
        else:
            addresses = _rebuild(obj, tables, pointers)
        obj._loaded = dict(zip(tables.paths(), addresses, strict=True))
        codes = [CODES[kind] for kind in tables.kinds]
        obj._scene.set_roots([(addresses[n], codes[n]) if n >= 0 else (0, 0) for n in tables.roots])
        obj._scene.set_strays(list(zip(addresses, codes, strict=True)))
        return obj

    def blank(self, obj: Handles) -> Handles:
        ownership.destroy_dropped()
        twin = object.__new__(type(obj))
        twin._library, twin._census, twin._stale = obj._library, obj._census, set()
        twin._scene = _native.Scene(obj._library.native, False)
        return twin

    def reseed(self, obj: Handles, seed: np.random.SeedSequence) -> None:
        if world := address_in(obj.world, "world"):
            obj._library.reseed(world, seed)


def _rebuild(obj: Handles, tables: Tables, pointers: pairing.Pointers) -> list[int]:
    now = Inventory(obj._library, obj._scene.save())
    if len(tables.roots) != len(now.state.roots):
        raise MismatchError(
            f"the snapshot names {len(tables.roots) - 1} spaces and contact groups, and these "
            f"Handles name {len(now.state.roots) - 1}; this is a snapshot of another simulation"
        )
    pairs = zip(tables.roots, now.state.roots, strict=True)
    anchors = {number: address for number, address in pairs if number >= 0 and address}
    return Rebuild(tables, now, anchors, pointers).run()


def _copy(
    obj: Handles, original: Handles, tables: Tables, pointers: pairing.Pointers, copying: Copying
) -> list[int]:
    saved = Inventory(obj._library, original._scene.save())
    pointers |= callbacks(tables, saved, copying)
    copy: Copy = copying.notes.setdefault(obj._library, Copy())
    addresses = copy.make(tables, saved, pointers, copying, None)
    ownership.own(obj, obj._library, dict(zip(addresses, tables.kinds, strict=True)))
    return addresses
