"""Builds the tree of a capture."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from simsnap.capture import _native, class_layout, constants
from simsnap.capture._native import Capture, Kind
from simsnap.capture.buffers import Buffers
from simsnap.capture.code_identity import class_digest
from simsnap.capture.error_paths import located
from simsnap.capture.naming import is_nameless, name_of
from simsnap.capture.object_graph import DEEP, MAPPING, Entry, Excluded, Member, ObjectGraph
from simsnap.capture.tree import members, namespaces, sharing
from simsnap.capture.tree.members import Item
from simsnap.capture.tree.module_constants import ModuleConstants
from simsnap.model import paths
from simsnap.model.errors import UnsupportedError
from simsnap.model.gc_pause import collection_paused
from simsnap.model.snapshot import Origin
from simsnap.model.tree import EXCLUDED, LEFT_ALONE, Datum, Link, Node
from simsnap.platform import environment

import numpy as np

# Copying a smaller array costs little beside the rest of a tree.
_LEFT_UNREAD_FROM = 1 << 22
_EMPTY = Node("", "")
_PLAIN_BASES = (object, tuple, list, dict)


@collection_paused()
def write_tree(capture: Capture, *, for_file: bool = False) -> tuple[Node, Origin, bool]:
    """The tree, where it was taken, and whether it is whole.

    With `for_file`, large arrays of numbers are left unread.
    """
    graph = ObjectGraph(capture)
    writer = _TreeWriter(graph, for_file)
    return writer.root(), origin_of(graph), writer.is_whole


def origin_of(graph: ObjectGraph, *, live: bool = False) -> Origin:
    """The platform, floating-point mode and engines of a capture."""
    engines = dict.fromkeys(
        ask(entry.obj, None if live else entry.state)
        for entry in graph.placed()
        if entry.adapted and (ask := entry.rule.overridden("engine"))
    )
    return Origin(
        float_mode=_native.describe_float_mode(graph.capture.float_mode),
        engines=tuple(filter(None, engines)),
        **environment.describe(),
    )


def _refuse_arrays_of_handles(graph: ObjectGraph) -> None:
    # Small numbers that an engine uses as ids could stand in any array by chance.
    addresses = [address for address in graph.parts if address >= 1 << 24]
    for entry in graph.placed() if addresses else ():
        array = entry.state.contents if entry.is_array else None
        is_wide = array is not None and array.dtype.kind in "iu" and array.dtype.itemsize == 8
        if array is not None and is_wide and np.isin(array.read(), addresses).any():
            raise UnsupportedError(
                "an array of native handles means nothing to another process; keep them in a list",
                entry.path,
            )


def _namesake_classes(graph: ObjectGraph) -> Iterator[tuple[str, str]]:
    """The path and digest of each class, or instance of one, that its name does not identify."""
    digests: dict[int, str | None] = {}

    def digest(cls: type) -> str | None:
        if id(cls) not in digests:
            is_plain = is_nameless(cls) and class_layout.native_base(cls) in _PLAIN_BASES
            digests[id(cls)] = class_digest(cls) if is_plain else None
        return digests[id(cls)]

    for entry in graph.placed():
        cls: Any = entry.obj if issubclass(entry.rule.cls, type) else entry.rule.cls
        if type(cls).__hash__ is not None and (found := digest(cls)):
            yield entry.path, found
        for segment, member in entry.members.items():
            is_class = type(member.value) is type and id(member.value) not in graph.by_id
            if is_class and (found := digest(member.value)):
                yield f"{entry.path}.{segment}", found


class _TreeWriter:
    def __init__(self, graph: ObjectGraph, for_file: bool) -> None:
        self._graph = graph
        self._for_file = for_file
        self.is_whole = True

    def root(self) -> Node:
        graph = self._graph
        _refuse_arrays_of_handles(graph)
        module_constants = ModuleConstants(graph)
        notes = {
            members.ARRAYS: tuple(map(tuple, sharing.placements(graph, module_constants).values())),
            members.NAMESPACES: namespaces.describe(graph, module_constants),
            members.CLASSES: tuple(_namesake_classes(graph)),
            members.HOMES: tuple(
                (entry.path, home)
                for entry in graph.placed()
                if (home := module_constants.of(entry.obj))
            ),
        }
        deep: list[Item] = [self._node(entry, name) for name, entry in graph.deep.items()]
        root = self._node(graph.root, None)
        notes = {name: rows for name, rows in notes.items() if rows}
        groups = {DEEP: deep} if deep else {}
        return members.with_members(root, root.name, root.classname, groups, notes)

    def state_of(self, obj: object) -> Any:
        return self._graph.by_id[id(obj)].state

    def attributes_of(self, obj: object) -> dict[str, Any]:
        saved = self._graph.by_id[id(obj)].attributes
        values = (each.value if type(each) is Excluded else each for each in saved[1::2])
        return dict(zip(saved[::2], values, strict=True))

    def link(self, name: str, address: int) -> Link | None:
        if address in self._graph.parts:
            owner, part = self._graph.parts[address]
            return None if part is None else Link(name, members.PART, paths.join(owner.path, part))
        if address and (found := self._buffers.around(address)):
            return Link(name, members.BUFFER, f"{found[0].path}+{found[1]}")
        return None

    def link_to(self, name: str, obj: object) -> Link | None:
        entry = self._graph.by_id.get(id(obj))
        return Link(name, members.OBJECT, entry.path) if entry and entry.path else None

    def objects(self) -> list[Any]:
        return [entry.obj for entry in self._graph.entries]

    def is_destroyed(self, address: int) -> bool:
        return address in self._graph.parts and self._graph.parts[address][1] is None

    def view_of_objects(self, array: np.ndarray) -> tuple[Any, ...]:
        """Where an array of objects lies in memory that it shares; empty if it shares none."""
        return tuple(self._views_of_objects.get(id(array), ()))

    @functools.cached_property
    def _views_of_objects(self) -> dict[int, Any]:
        return sharing.views_of_objects(self._graph)

    @functools.cached_property
    def _buffers(self) -> Buffers:
        return Buffers(self._graph)

    def _node(self, entry: Entry, name: str | None) -> Node:
        try:
            own = self._described(entry)
            groups: dict[str, list[Item]] = {entry.form: []} if entry.form else {}
            for member in entry.members.values():
                groups.setdefault(member.group, []).append(self._member(entry, member))
        except Exception as error:
            raise located(error, entry.path, "describing")  # noqa: B904
        notes: dict[str, Any] = {}
        if own.classname not in ("", entry.classname):
            notes[members.CLASS] = entry.classname
        if entry.form == MAPPING and any(type(key) is not str for key in entry.items[::2]):
            notes[members.KEYS] = entry.items[::2]
        if entry.rule.kind in (Kind.SET, Kind.FROZENSET):
            notes[members.SET_LAYOUT] = entry.state
        name = own.name or "root" if name is None else name
        return members.with_members(own, name, own.classname or entry.classname, groups, notes)

    def _described(self, entry: Entry) -> Node:
        if entry.is_array:
            return Node("", "", (self._array("array", entry),))
        if entry.rule.adapter is None:
            return _EMPTY
        return entry.rule.adapter.describe(entry.obj, entry.state, self)

    def _member(self, parent: Entry, member: Member) -> Item:
        name, value = member.name, member.value
        if self._graph.is_value(value):
            return Datum(name, type(value).__name__, value)
        entry = self._graph.by_id.get(id(value))
        if entry is None:
            return self._uncaptured(name, value)
        if entry.met_as is not member or entry.depth != parent.depth + 1:
            return Link(name, members.OBJECT, entry.path)
        if not entry.is_datum:
            return self._node(entry, name)
        return self._array(name, entry) if entry.is_array else Datum(name, "list", entry.items)

    def _array(self, name: str, entry: Entry) -> Datum:
        array = entry.state.contents
        if self._for_file and array.nbytes >= _LEFT_UNREAD_FROM and array.dtype.kind in "biufc":
            self.is_whole = False
            return Datum(name, np.ndarray.__name__, array)
        return Datum.of(name, array.read())

    def _uncaptured(self, name: str, value: Any) -> Item:
        if type(value) is Excluded:
            return Datum(name, EXCLUDED, name_of(type(value.value)))
        if type(value) is int:
            if value not in self._graph.parts:
                return self._id_link(name, value)
            return self.link(name, value) or Datum(name, members.DESTROYED, 0)
        kind = _native.rule_for(value).kind
        if kind == Kind.ATOM:
            return constants.describe(name, value)
        return Datum(name, LEFT_ALONE if kind == Kind.ALONE else EXCLUDED, name_of(type(value)))

    def _id_link(self, name: str, value: int) -> Link:
        path = self._graph.by_id[value].path
        if not path:
            raise UnsupportedError(f"{name!r} is the id() of a tuple, which a tree cannot keep")
        return Link(name, members.ID, path)
