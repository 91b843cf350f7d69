"""A PyODE `World` answers for all the ODE objects; their wrappers only point to them."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.engines.ode import _native
from simsnap.engines.ode.compat import gate_for
from simsnap.engines.ode.encode import describe
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.layout.common import GEOMS, MESH_DATA, SPACES
from simsnap.engines.ode.layout.objects import CODES
from simsnap.engines.ode.pyode import rebuild, scene_match, wrappers
from simsnap.engines.ode.pyode.rebuild import Load, classes_of
from simsnap.engines.ode.pyode.wrappers import fields_of, library, pyode, set_fields
from simsnap.engines.ode.validate import validated
from simsnap.model.errors import UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

import numpy as np

_handle = _native.handle_of


@dataclass(eq=False)
class Saved:
    """The ODE objects, and what their wrappers hold, be they in the simulation or not."""

    scene: _native.Scene
    state: _native.State
    #: The simulation's objects that have an adapter.
    inside: list[Any]
    #: Those that a world does not lead to: spaces, joint groups, loose geoms and mesh data.
    apart: list[Any]
    fields: list[tuple[Any, dict[str, Any]]]
    #: Each group with its joints: the wrapper, its handle and its feedback.
    groups: list[tuple[Any, list[tuple[Any, int, bytes | None]]]]
    #: The addresses of the world and of those in `apart` that are not another world's.
    roots: set[int]
    kinds_used: scene_match.KindsUsed
    #: The snapshot that this is a part of, once that is whole.
    capture: weakref.ref[Any] | None = None
    #: The restore from a tree for which this is the backup.
    load: Load | None = None


class _Latest(threading.local):
    """This thread's latest save of each world.

    A restore from a tree saves the simulation first, which is how `load` learns what is in it.
    """

    def __init__(self) -> None:
        self.saved: weakref.WeakValueDictionary[int, Saved] = weakref.WeakValueDictionary()
        self.loads: weakref.WeakValueDictionary[int, Load] = weakref.WeakValueDictionary()


_latest = _Latest()
_counted: dict[weakref.ref[Any], object] = {}


def is_covered(geom: object, capture: object) -> bool:
    """Whether a world in the snapshot that is being taken has this space or loose geom."""
    return any(
        _handle(geom) in saved.roots or _native.space_of(geom) in saved.roots
        for saved in _latest.saved.values()
        if saved.capture is None or saved.capture() is capture
    )


def load_of(world: object) -> Load:
    """The restore from a tree that is under way."""
    return _latest.loads[_handle(world)]


def _apart(objects: list[Any]) -> list[Any]:
    """Spaces and groups come first, so that their places are the same in another process."""
    geoms = [each for each in objects if isinstance(each, pyode.GeomObject)]
    spaces = {_handle(each): each for each in geoms if isinstance(each, pyode.SpaceBase)}
    others = (pyode.JointGroup, pyode.HeightfieldData, pyode.TriMeshData)
    return [
        *spaces.values(),
        *(each for each in objects if isinstance(each, others)),
        *(
            each
            for each in filter(_native.is_loose, geoms)
            if _handle(each) not in spaces and _native.space_of(each) not in spaces
        ),
    ]


def _saved(world: Any, apart: list[Any]) -> tuple[_native.Scene, _native.State]:
    """Leaves a gap among the roots for whatever is another world's."""
    native, own = library().native, _handle(world)
    roots = [(own, CODES["world"])]
    for each in apart:
        kind, home = wrappers.kind_of(each), 0
        if kind in GEOMS:
            home = native.world_around(_handle(each))
        elif kind == "group" and (joints := fields_of(each)["joints"]):
            home = _handle(fields_of(joints[0])["world"])
        roots.append((_handle(each), CODES[kind]) if home in (0, own) else (0, 0))
    scene = _native.Scene(native, True)
    scene.set_roots(roots)
    try:
        return scene, scene.save()
    except UnsupportedError:
        # It may have joints in a group outside the simulation. Any other refusal comes again.
        for group in wrappers.find_groups():
            native.add_group(group)
    return scene, scene.save()


def _wrappers(state: _native.State, apart: list[Any]) -> dict[int, Any]:
    """Those of the saved bodies, geoms, mesh data and groups, by address."""

    def saved(first: str, last: str) -> list[int]:
        return state.addresses(CODES[first], CODES[last])

    found = wrappers.by_address(saved("body", "body") + saved(GEOMS[0], GEOMS[-1]))
    others, known = saved("group", "group"), {_handle(each): each for each in apart}
    if not known.keys() >= set(others):
        known = wrappers.find_groups(others) | known
    others += saved(*MESH_DATA)
    return found | {address: known[address] for address in others if address in known}


def _keep_orphans(world: Any, saved: Saved) -> None:
    """A body from outside the simulation, dropped since the save, must not be dropped again."""
    wrappers.orphans.pop(_handle(world), None)
    if unheld := set(_native.only_held_by_snapshots()):
        found = {_handle(each): each for each, _ in saved.fields if id(each) in unheld}
        if found:
            wrappers.orphans[_handle(world)] = found


class WorldAdapter(Adapter):
    last = True

    def save(self, obj: Any, objects: list[Any]) -> tuple[Saved, None]:  # type: ignore[override]
        library()
        _native.withdraw_abandoned(obj)
        apart = _apart(objects)
        scene, state = _saved(obj, apart)
        held = _wrappers(state, apart).values()
        fields = [
            (each, fields_of(each)) for each in held if not isinstance(each, pyode.JointGroup)
        ]
        groups = []
        for group in (each for each in held if isinstance(each, pyode.JointGroup)):
            joints = fields_of(group)["joints"]
            fields += [(joint, fields_of(joint)) for joint in joints]
            groups.append((group, [(j, _handle(j), wrappers.feedback_of(j)) for j in joints]))
        roots, kinds_used = set(filter(None, state.roots)), _native.kinds_used(obj)
        saved = Saved(scene, state, objects, apart, fields, groups, roots, kinds_used)
        _latest.saved[_handle(obj)] = saved
        return saved, None

    def held_by(self, obj: Any, state: Saved, capture: Any) -> None:
        state.capture = weakref.ref(capture)
        if (key := weakref.ref(capture, _counted.pop)) not in _counted:
            _counted[key] = _native.count_references(capture, state)

    def ready(self, obj: Any, state: Saved) -> None:
        _native.collect_if_due(obj)
        state.scene.ready(state.state)

    def restore(self, obj: Any, state: Saved) -> None:
        if state.load:
            state.load.abandon()
        for group, _ in state.groups:
            wrappers.disown_joints(group)
        # The wrappers go first: another thread would take out a body that none holds yet.
        for wrapper, values in state.fields:
            set_fields(wrapper, values)
        for group, joints in state.groups:
            set_fields(group, {"joints": [joint for joint, _, _ in joints]})
        _keep_orphans(obj, state)
        state.scene.restore(state.state)
        for _, joints in state.groups:
            for joint, handle, feedback in joints:
                wrappers.set_handle(joint, handle)
                wrappers.set_feedback(joint, feedback)
        _native.set_kinds_used(obj, state.kinds_used)

    def engine(self, obj: Any, state: Any) -> Engine:
        return gate_for(library().path).engine()

    def addresses(self, obj: Any, state: Saved) -> Mapping[int, str | None]:
        _native.collect_soon(state.state)
        return Inventory(library(), state.state).paths()

    def describe(self, obj: Any, state: Saved, writer: Writer) -> Node:
        node = describe(Inventory(library(), state.state), writer, classes_of(state.inside))
        return replace(node, internal=node.internal + scene_match.describe(state.kinds_used))

    def check(self, obj: Any, node: Node) -> None:
        now = Inventory(library(), _latest.saved[_handle(obj)].state)
        scene_match.check(obj, now.addresses.keys() & SPACES, node)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        tables = validated(library(), node)
        if copying := loader.copying:
            original = Inventory(library(), _latest.saved[_handle(copying.original(node))].state)
            load = rebuild.copy(tables, obj, original, copying)
            _native.collect_soon(_saved(obj, [])[1])
        else:
            backup = _latest.saved[_handle(obj)]
            now = Inventory(library(), _saved(obj, backup.apart)[1])
            _native.collect_soon(now.state)
            held = _wrappers(now.state, backup.apart)
            load = backup.load = rebuild.load(tables, obj, now, backup.inside, held)
        _latest.loads[_handle(obj)] = load
        _native.set_kinds_used(obj, scene_match.read(node))
        return obj

    def locate(self, obj: Any, part: str) -> int:
        return load_of(obj).by_path[part]

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        load_of(obj).finish()

    def blank(self, obj: Any) -> Any:
        wrappers.release_dropped_copies()
        return _native.allocate(type(obj))

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        library().reseed(_handle(obj), seed)
