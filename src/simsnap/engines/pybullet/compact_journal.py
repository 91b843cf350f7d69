"""Shortens the calls that built a connection's world to those that still matter."""

from __future__ import annotations

import bisect
import dataclasses
from collections.abc import Container, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from simsnap.engines.pybullet.call_effects import BUILDING, REPLAYED
from simsnap.engines.pybullet.journal_records import (
    BODIES,
    CARRIED,
    COUNTERS,
    NEXT_CONSTRAINT,
    SETTINGS,
    SKIPPED,
    Call,
    ids_in,
    own_record,
    read_calls,
)
from simsnap.engines.pybullet.model_files import ModelFile

# What decides the files that a load caches, the textures that it adds and the shapes that it uses.
_SOURCE = (
    *("fileName", "sdfFileName", "mjcfFileName", "flags"),
    *("baseCollisionShapeIndex", "linkCollisionShapeIndices"),
    *("baseVisualShapeIndex", "linkVisualShapeIndices"),
)
_HEIGHTFIELD = "replaceHeightfieldIndex", "numHeightfieldRows", "numHeightfieldColumns"
_USER_DATA = "bodyUniqueId", "key", "linkIndex", "visualShapeIndex"


def shorten(
    building: bytes, files: Iterable[ModelFile], constraints: Container[int]
) -> tuple[bytes, tuple[ModelFile, ...]]:
    """The calls that build the same world, with the files at their new positions.

    `constraints` are the ids of those that still exist. Shortening the result changes nothing.
    """
    shortener = _Shortener(building, constraints)
    for call in read_calls(building, REPLAYED):
        shortener.add(call)
    calls, old_starts, new_starts = bytearray(), [], []
    for entry in _merge_skipped(_not_superseded(shortener.entries)):
        if entry.start is not None:
            old_starts.append(entry.start)
            new_starts.append(len(calls))
        calls += entry.record
    new_starts.append(len(calls))
    moved = {}
    for file in files:
        position = new_starts[bisect.bisect_left(old_starts, file.position)]
        moved[position, file.path] = dataclasses.replace(file, position=position)
    return bytes(calls), tuple(moved.values())


@dataclass
class _Entry:
    record: bytes
    start: int | None = None  # In the building calls, if it is a call of PyBullet's.
    #: A later entry with this key takes its place, unless one without a key stands between.
    key: Hashable = None
    #: For loads that are left out: the textures that they repeated, and the counter of names.
    skipped: tuple[list[int], int] | None = None


@dataclass
class _Load:
    entry: _Entry
    source: Hashable
    textures: range
    names: int
    bodies_left: int
    removals: list[_Entry] = field(default_factory=list)
    #: A call on one of its bodies changed more than that body.
    must_stay: bool = False


@dataclass
class _Body:
    load: _Load
    changes: dict[Hashable, _Entry] = field(default_factory=dict)
    user_data: set[Hashable] = field(default_factory=set)


class _Shortener:
    """An entry whose record is emptied is left out."""

    def __init__(self, building: bytes, constraints: Container[int]) -> None:
        self.entries: list[_Entry] = []
        self._building, self._constraints = building, constraints
        self._bodies: dict[int, _Body] = {}
        # The first removed load of each source stays, with all that it leaves in the connection.
        self._first_removed: dict[Hashable, _Load] = {}
        self._texture_count, self._search_path = 0, ""
        self._made: Call | None = None
        self._counters = b""

    def add(self, call: Call) -> None:
        entry = _Entry(self._building[call.start : call.end])
        arguments = call.arguments
        if call.function == BODIES:
            self._made = call
            return
        if call.function == COUNTERS:
            self._counters = entry.record
            return
        if call.function == SETTINGS:
            entry.key, self._search_path = SETTINGS, arguments["search_path"]
        elif call.function == CARRIED:
            self._texture_count = arguments["textures"]
        elif call.function == SKIPPED:
            entry.skipped, entry.key = (ids_in(arguments["textures"]), arguments["names"]), object()
            self._texture_count += len(entry.skipped[0])
        else:
            entry.start = call.start
            self._add_call(call, entry)
        self.entries.append(entry)

    def _add_call(self, call: Call, entry: _Entry) -> None:
        arguments = call.arguments
        number = int(arguments.get("bodyUniqueId", arguments.get("objectUniqueId", -1)))
        body = self._bodies.get(number)
        if self._made:
            self._add_load(self._made, call, entry)
            self._made = None
        elif call.name == "createConstraint":
            exists = type(call.outcome) is int and call.outcome in self._constraints
            entry.record = (
                own_record(NEXT_CONSTRAINT, call.outcome) + entry.record if exists else b""
            )
        elif call.name == "loadTexture" and type(call.outcome) is int:
            self._texture_count = call.outcome + 1
        elif call.name == "setPhysicsEngineParameter":
            entry.key = _values(call, BUILDING[call.name])
        elif int(arguments.get("replaceHeightfieldIndex", -1)) >= 0 and call.outcome is not False:
            entry.key = _values(call, _HEIGHTFIELD)
        elif call.name == "removeUserData":
            for each in self._bodies.values():
                each.user_data.clear()
        elif body and call.name == "removeBody":
            self._remove(self._bodies.pop(number), entry)
        elif body:
            _change(body, call, entry)
        elif number != -1 or call.name == "removeBody":
            entry.record = b""

    def _add_load(self, made: Call, call: Call, entry: _Entry) -> None:
        entry.record = self._counters + self._building[made.start : call.end]
        entry.start, self._counters = made.start - len(self._counters), b""
        numbers = ids_in(made.arguments["ids"])
        textures = range(self._texture_count, made.arguments["textures"])
        self._texture_count = textures.stop
        source = _values(call, _SOURCE), self._search_path, len(textures)
        load = _Load(entry, source, textures, made.arguments["names"], len(numbers))
        load.must_stay = call.name == "loadBullet"
        self._bodies |= {number: _Body(load) for number in numbers}

    def _remove(self, body: _Body, removal: _Entry) -> None:
        for change in body.changes.values():
            change.record = b""
        load = body.load
        load.removals.append(removal)
        load.bodies_left -= 1
        if load.bodies_left:
            return
        first = self._first_removed.get(load.source)
        # A texture must exist before it is repeated.
        if not first or first.textures.stop > load.textures.start:
            self._first_removed[load.source] = load
            return
        if load.must_stay:
            return
        for entry in load.removals:
            entry.record = b""
        load.entry.skipped = list(first.textures), load.names
        load.entry.start, load.entry.key = None, object()


def _change(body: _Body, call: Call, entry: _Entry) -> None:
    arguments = call.arguments
    if call.name in ("changeVisualShape", "resetVisualShapeData"):
        sets_texture = int(arguments.get("textureUniqueId", -2)) >= -1
        key = _values(call, ("linkIndex", "shapeIndex")), call.argument_set, sets_texture
        if key in body.changes:
            body.changes[key].record = b""
        body.changes[key], entry.key = entry, object()
    elif call.name == "changeDynamics" and float(arguments.get("collisionMargin", -1)) < 0:
        # The first limit of a joint may add a constraint. Its bounds are fields. With some other
        # arguments, PyBullet applies the call to the base instead.
        lower, upper = arguments.get("jointLowerLimit", 1), arguments.get("jointUpperLimit", -1)
        joint = int(arguments["linkIndex"]), call.argument_set
        if not float(lower) <= float(upper) or body.changes.setdefault(joint, entry) is not entry:
            entry.record = b""
    else:
        body.load.must_stay = True
        if call.name == "addUserData":
            # The first value gets the id.
            name = _values(call, _USER_DATA)
            entry.key = name if name in body.user_data else None
            body.user_data.add(name)


def _values(call: Call, keywords: Iterable[str]) -> str:
    given: list[Any] = [call.arguments.get(keyword) for keyword in keywords]
    return ascii((call.name, given))


def _not_superseded(entries: list[_Entry]) -> list[_Entry]:
    kept, later_keys = [], set[Hashable]()
    for entry in reversed(entries):
        if entry.record and entry.key not in later_keys:
            kept.append(entry)
            if entry.key is None:
                later_keys.clear()
            else:
                later_keys.add(entry.key)
    return kept[::-1]


def _merge_skipped(entries: list[_Entry]) -> Iterator[_Entry]:
    """One record for all the loads left out between two calls."""
    textures: list[int] = []
    names = None
    for entry in (*entries, _Entry(b"", start=-1)):
        if entry.skipped:
            textures += entry.skipped[0]
            names = entry.skipped[1]
            continue
        if entry.start is not None and names is not None:
            yield _Entry(own_record(SKIPPED, textures, names))
            textures, names = [], None
        if entry.record:
            yield entry
