"""Turns a series of snapshots into the records that `assets/store.js` reads.

A record is a 32-bit length, that much JSON, then a body. A `names` record adds fields (places in
the tree), formats (types and shapes) and tables (the names of an array's rows), numbered as they
come. A `frame` record's body holds what changed since the frame before: field numbers, format
numbers, then the values.
"""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from simsnap.model import paths
from simsnap.model.snapshot import Snapshot
from simsnap.model.tree import Component, Datum, Link
from simsnap.viewer.element_names import Names, namer
from simsnap.viewer.origin import origin_lines
from simsnap.viewer.values import columns, encode, from_sofa_text

import numpy as np
import xxhash

# A longer value is followed by its digest, so that it can be compared even when abridged.
_ABRIDGED_BYTES = 256
_DRAWN = frozenset(
    ["position", "vertices", "vertPosIdx", "triangles", "quads", "edges", "tetrahedra", "hexahedra"]
)
_ABSENT = 0
_NO_PARENT = -1

# The owner's name for the type, what `encode` gives, and the number of its table of names.
_Value = tuple[str, str, tuple[int, ...], bytes, int]


@dataclass(frozen=True)
class Frame:
    """A snapshot on the timeline. `parent` is the position of the frame that it follows from."""

    snapshot: Snapshot
    step: int | None = None
    label: str = ""
    parent: int | None = None
    remarks: tuple[str, ...] = ()
    #: What a live page asks for it by.
    id: int | None = None


class Recorder:
    """Remembers the last frame, and the numbers given to fields and formats."""

    def __init__(self) -> None:
        self._fields: dict[tuple[int, str, str], int] = {}
        self._formats: dict[tuple[Any, ...], int] = {(): _ABSENT}
        self._new_fields: list[tuple[int, str, str]] = []
        self._new_formats: list[tuple[Any, ...]] = []
        self._tables: dict[Names, int] = {(): _ABSENT}
        self._new_tables: list[Names] = []
        self._drawn: set[int] = set()
        self._last: dict[int, _Value] = {}

    def record(self, frame: Frame, room: int, *, passing: bool = False) -> tuple[bytes, bytes]:
        """The `names` record, empty if nothing is new, and the `frame` record.

        The largest values are abridged until the values fit in `room` bytes. A `passing` frame
        gives way to the next one, so that one is not recorded against it.
        """
        values = dict(self._values(frame.snapshot))
        changed = {
            field: value for field, value in values.items() if self._last.get(field) != value
        }
        abridged = self._to_abridge(changed, room)
        gone = [field for field in self._last if field not in values]
        formats, contents = [], []
        for field, (kind, code, shape, whole, table) in changed.items():
            kept = whole[:_ABRIDGED_BYTES] if field in abridged else whole
            seal = xxhash.xxh3_64_digest(whole) if len(whole) > _ABRIDGED_BYTES else b""
            key = (kind, code, shape, len(whole), len(kept), len(seal), table)
            formats.append(_number(key, self._formats, self._new_formats))
            contents += [kept, seal]
        # Steps between field numbers compress far better than the numbers do.
        numbers = [*np.diff([0, *changed, *gone]).tolist(), *formats, *[_ABSENT] * len(gone)]
        header = {
            "id": frame.id,
            "step": frame.step,
            "label": frame.label,
            "parent": frame.parent,
            "remarks": frame.remarks,
            "engines": [f"{each.name} {each.version}" for each in frame.snapshot.origin.engines],
            "origin": origin_lines(frame.snapshot.origin),
            "passing": passing,
            "changes": len(changed) + len(gone),
        }
        if not passing:
            self._last = values
        body = b"".join([np.array(numbers, "<i4").tobytes(), *contents])
        return self._names(), _record({"frame": header}, body)

    def _values(self, snapshot: Snapshot) -> Iterator[tuple[int, _Value]]:
        is_foreign = not snapshot.origin.platform
        pending = [(_NO_PARENT, "", snapshot.root)]
        while pending:
            parent, segment, node = pending.pop()
            kind = "component" if isinstance(node, Component) else "node"
            owner = self._field(parent, segment, kind)
            leaves, branches = paths.leaves(node), paths.branches(node)
            order = "/".join([*leaves, *branches]).encode("utf-8", "surrogatepass")
            yield owner, (node.classname, "order", (), xxhash.xxh3_64_digest(order), _ABSENT)
            names_of = namer(snapshot.root, node)
            readable = len(node.data) + len(node.links)
            for position, (name, leaf) in enumerate(leaves.items()):
                kind = _kind(leaf) if position < readable else "internal"
                whole = from_sofa_text(leaf.type, leaf.value) if is_foreign else leaf.value
                names = names_of(name, whole) if names_of and kind == "datum" else ()
                table = _number(names, self._tables, self._new_tables)
                for column, value in columns(name, whole):
                    yield self._field(owner, column, kind), (leaf.type, *encode(value), table)
            pending += [(owner, name, branch) for name, branch in reversed(branches.items())]

    def _field(self, parent: int, segment: str, kind: str) -> int:
        key = (parent, segment, kind)
        if key not in self._fields:
            if segment in _DRAWN:
                self._drawn.add(len(self._fields))
            self._fields[key] = len(self._fields)
            self._new_fields.append(key)
        return self._fields[key]

    def _to_abridge(self, changed: dict[int, _Value], room: int) -> set[int]:
        """The fewest values that make room, those that the scene needs last."""
        sizes = {field: len(value[3]) for field, value in changed.items()}
        excess = sum(sizes.values()) - room
        long = [field for field, size in sizes.items() if size > _ABRIDGED_BYTES]
        chosen = set()
        for field in sorted(long, key=lambda field: (field in self._drawn, -sizes[field])):
            if excess <= 0:
                break
            chosen.add(field)
            excess -= sizes[field] - _ABRIDGED_BYTES
        return chosen

    def _names(self) -> bytes:
        names = {
            "fields": self._new_fields,
            "formats": self._new_formats,
            "tables": self._new_tables,
        }
        self._new_fields, self._new_formats, self._new_tables = [], [], []
        return _record({"names": names}) if any(names.values()) else b""


def status_record(status: dict[str, Any]) -> bytes:
    """What a live page shows beside the frames."""
    return _record({"status": status})


def _number(key: Any, numbers: dict[Any, int], new: list[Any]) -> int:
    if key not in numbers:
        numbers[key] = len(numbers)
        new.append(key)
    return numbers[key]


def _kind(leaf: Datum | Link) -> str:
    return "link" if isinstance(leaf, Link) else "datum"


def _record(header: dict[str, Any], body: bytes = b"") -> bytes:
    text = json.dumps({**header, "length": len(body)}, separators=(",", ":")).encode()
    return struct.pack("<I", len(text)) + text + body
