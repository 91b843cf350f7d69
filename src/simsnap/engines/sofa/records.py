"""A scene's fields, as the bridge lists them and as a tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from simsnap.engines.sofa import wire
from simsnap.engines.sofa.wire import Value
from simsnap.engines.sofa.worker import Worker
from simsnap.model import paths
from simsnap.model.tree import Component, Datum, Link, Node

#: Each layout has more internal fields than the one before. Layout 1 also has no jump, and every
#: edit even where it restores directly.
LAYOUT = 3
# The type of the internal data that the bridge gives, beside which the root has the adapter's.
INTERNAL = "internal"


class Field(NamedTuple):
    """A Data, or a piece of internal state."""

    name: str
    type: str
    value: Value


class Record(NamedTuple):
    """A node, component or slave. `parent` is an index into the list of records."""

    parent: int
    is_node: bool
    name: str
    classname: str
    data: list[Field]
    internal: list[Field]
    links: list[Link]


def fetch(worker: Worker, *, shown: bool, layout: int = LAYOUT) -> list[Record]:
    """The fields now. `shown` adds what only people read: Links, and unknown types as text."""
    return parse(worker.call("save fields", layout, shown))


def parse(reply: bytes) -> list[Record]:
    """The fields in the bridge's reply."""
    return [
        Record(
            wire.number(parent),
            bool(wire.number(is_node)),
            wire.text(name),
            wire.text(classname),
            [
                Field(wire.text(name), wire.text(kind), Value.from_parts(*value))
                for name, kind, *value in wire.groups(data, 5)
            ],
            [
                Field(wire.text(name), INTERNAL, Value.from_parts(*value))
                for name, *value in wire.groups(internal, 4)
            ],
            [Link(*map(wire.text, link)) for link in wire.groups(links, 3)],
        )
        for parent, is_node, name, classname, data, internal, links in wire.groups(reply, 7)
    ]


def pack(records: Sequence[Record], layout: int = LAYOUT) -> bytes:
    """The fields, as the bridge loads them."""

    def packed(fields: list[Field]) -> bytes:
        return wire.pack(part for field in fields for part in (field.name, *field.value))

    parts = ((each.classname, packed(each.data), packed(each.internal)) for each in records)
    return wire.pack([layout, *(part for record in parts for part in record)])


def send(worker: Worker, records: Sequence[Record]) -> None:
    """Write the fields into the scene. If this is refused, the scene is left half written."""
    worker.call("load fields", pack(records))


def paths_of(objects: Sequence[tuple[int, str]]) -> list[str]:
    """The path of each object, given its parent's index and its name."""
    below: list[list[int]] = [[] for _ in objects]
    for index, (parent, _) in enumerate(objects[1:], 1):
        below[parent].append(index)
    found = ["/"] * len(objects)
    for parent, indices in enumerate(below):
        for index, name in zip(
            indices, paths.segments(objects[i][1] for i in indices), strict=True
        ):
            found[index] = paths.join(found[parent], name)
    return found


def by_path(records: Sequence[Record]) -> dict[str, Record]:
    """The records, each under its path."""
    found = paths_of([(record.parent, record.name) for record in records])
    return dict(zip(found, records, strict=True))


def first_difference(wanted: Sequence[Record], found: Sequence[Record]) -> str | None:
    """The path of a Data or internal field that `found` lacks or has otherwise."""
    for (path, one), other in zip(by_path(wanted).items(), found, strict=False):
        ours, theirs = one.data + one.internal, other.data + other.internal
        if (one.parent, one.classname, len(ours)) != (other.parent, other.classname, len(theirs)):
            return path
        for field, value in zip(ours, (field.value for field in theirs), strict=True):
            if value.dtype != wire.SHOWN and value.content != field.value.content:
                return f"{path}.{field.name}"
    return None if len(wanted) == len(found) else "/"


def to_tree(records: Sequence[Record]) -> Node:
    """The root node."""

    def data(fields: list[Field]) -> tuple[Datum, ...]:
        return tuple(Datum(name, kind, value.decoded()) for name, kind, value in fields)

    below: list[list[Node]] = [[] for _ in records]
    for index, record in reversed(list(enumerate(records))):
        parts = below[index][::-1]
        node = (Node if record.is_node else Component)(
            record.name,
            record.classname,
            data(record.data),
            tuple(record.links),
            tuple(part for part in parts if isinstance(part, Component)),
            tuple(part for part in parts if not isinstance(part, Component)),
            data(record.internal),
        )
        below[record.parent].append(node)
    return node


def from_tree(root: Node) -> list[Record]:
    """The reverse of `to_tree`."""

    def fields(data: tuple[Datum, ...]) -> list[Field]:
        return [Field(datum.name, datum.type, Value.of(datum.value)) for datum in data]

    return [
        Record(
            parent,
            not isinstance(node, Component),
            node.name,
            node.classname,
            fields(node.data),
            fields(tuple(datum for datum in node.internal if datum.type == INTERNAL)),
            list(node.links),
        )
        for parent, node in _parents_first(root)
    ]


def _parents_first(root: Node) -> Iterator[tuple[int, Node]]:
    pending = [(-1, root)]
    index = 0
    while pending:
        parent, node = pending.pop()
        yield parent, node
        pending.extend((index, each) for each in reversed(node.components + node.children))
        index += 1
