"""How a Python object's members stand in its node, and reading them back.

They follow whatever an adapter put in the node's data, links, components and children. For each
group of members, the internal datum `python:GROUP` has one letter per member that tells which of
those four it is in, so that their order survives.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from simsnap.capture.error_paths import located
from simsnap.capture.former_names import current_name
from simsnap.capture.object_graph import ATTRIBUTES, GROUPS, MAPPING, PAIRS, SEQUENCE
from simsnap.model import paths
from simsnap.model.errors import FormatError
from simsnap.model.tree import EXCLUDED, Component, Datum, Link, Node

# The types of links.
OBJECT, ID, PART, BUFFER = "object", "id", "part", "buffer"
# The types of data that are objects with an identity, not mere values.
OBJECT_DATA = ("list", "ndarray")
DESTROYED = "destroyed handle"
CLASS, KEYS, SET_LAYOUT = "python:class", "python:keys", "python:set layout"
ARRAYS, HOMES = "python:arrays", "python:homes"
NAMESPACES, CLASSES = "python:namespaces", "python:classes"

Item = Datum | Link | Node
_FIELDS = {"d": "data", "l": "links", "c": "components", "n": "children"}


def with_members(node: Node, groups: dict[str, list[Item]], notes: dict[str, Any]) -> Node:
    """`node` with the members added, and `notes` as internal data."""
    added: dict[str, list[Item]] = {letter: [] for letter in _FIELDS}
    internal = list(node.internal)
    for group in GROUPS:
        if group in groups:
            letters = "".join(map(_letter, groups[group]))
            for letter, item in zip(letters, groups[group], strict=True):
                added[letter].append(item)
            internal.append(Datum.of(f"python:{group}", letters))
    internal += (Datum.of(name, value) for name, value in notes.items())
    fields: dict[str, Any] = {
        name: (*getattr(node, name), *added[letter]) for letter, name in _FIELDS.items()
    }
    return replace(node, internal=tuple(internal), **fields)


def _letter(item: Item) -> str:
    if isinstance(item, Node):
        return "c" if isinstance(item, Component) else "n"
    return "d" if isinstance(item, Datum) else "l"


def note(node: Node, name: str, kind: type, default: Any) -> Any:
    """An internal datum of the walk's own."""
    value = next((datum.value for datum in reversed(node.internal) if datum.name == name), default)
    if value is not default and not isinstance(value, kind):
        raise FormatError(f"{name} cannot be a {type(value).__name__}")
    return value


class SavedMember(NamedTuple):
    group: str
    key: Any
    path: str
    item: Item


@dataclass(eq=False)
class Saved:
    """An object in a tree."""

    path: str
    item: Node | Datum
    classname: str
    form: str | None = None
    members: dict[str, SavedMember] = field(default_factory=dict)

    @property
    def node(self) -> Node:
        if not isinstance(self.item, Node):
            raise FormatError(f"a datum cannot stand for a {self.classname}", self.path)
        return self.item

    def group(self, group: str | None) -> list[tuple[str, SavedMember]]:
        return [(name, member) for name, member in self.members.items() if member.group == group]


class SavedTree:
    """The Python objects in a tree, by path, parents first."""

    def __init__(self, root: Node) -> None:
        self.objects: dict[str, Saved] = {}
        pending = [_saved("/", root)]
        for saved in pending:
            self.objects[saved.path] = saved
            if isinstance(saved.item, Node):
                try:
                    _read_members(saved, saved.item)
                except FormatError as error:
                    raise located(error, saved.path, "reading") from None
                pending += (
                    _saved(member.path, member.item)
                    for member in saved.members.values()
                    if isinstance(member.item, Node)
                    or (isinstance(member.item, Datum) and member.item.type in OBJECT_DATA)
                )
        self.root = self.objects["/"]

    def target(self, member: SavedMember) -> Saved | None:
        """The object that a member is or links to; None if it is a value."""
        if isinstance(member.item, Link):
            return self.linked(member.item, member.path) if member.item.type == OBJECT else None
        return self.objects.get(member.path)

    def excluded_paths(self) -> list[str]:
        """The places that the save left out."""
        return [
            member.path
            for saved in self.objects.values()
            for member in saved.members.values()
            if isinstance(member.item, Datum) and member.item.type == EXCLUDED
        ]

    def attribute_holding(self, saved: Saved) -> tuple[Saved | None, str]:
        """The object under which `saved` stands, and its name there if it is an attribute."""
        above = saved.path.rpartition("/" if isinstance(saved.item, Node) else ".")[0]
        holder = self.objects.get(above or "/")
        found = holder.group(ATTRIBUTES) if holder else []
        return holder, next((str(each.key) for _, each in found if each.path == saved.path), "")

    def linked(self, link: Link, at: str | None = None) -> Saved:
        """The object at the end of a link."""
        if link.value not in self.objects:
            raise FormatError(f"the link {link.name!r} leads to nothing at {link.value!r}", at)
        return self.objects[link.value]


def _saved(path: str, item: Any) -> Saved:
    if isinstance(item, Datum):
        return Saved(path, item, "list" if item.type == "list" else "numpy:ndarray")
    return Saved(path, item, current_name(note(item, CLASS, str, item.classname)))


def _read_members(saved: Saved, node: Node) -> None:
    orders = {group: note(node, f"python:{group}", str, None) for group in GROUPS}
    forms = [form for form in (SEQUENCE, MAPPING, PAIRS) if orders[form] is not None]
    if len(forms) > 1 or len(orders[PAIRS] or "") % 2:
        raise FormatError("its items are neither a sequence nor a mapping")
    saved.form = forms[0] if forms else None
    counts = Counter("".join(order or "" for order in orders.values()))
    queues: dict[str, Iterator[Item]] = {}
    for letter, count in counts.items():
        items = getattr(node, _FIELDS[letter]) if letter in _FIELDS else ()
        if count > len(items):
            raise FormatError(f"it lists {count} members of kind {letter!r} but has {len(items)}")
        queues[letter] = iter(items[len(items) - count :])
    members = [
        (group, next(queues[letter])) for group, order in orders.items() for letter in order or ""
    ]
    keys = note(node, KEYS, tuple, None)
    if keys is not None and len(keys) != len(orders[MAPPING] or ""):
        raise FormatError(f"it has {len(keys)} keys for another number of values")
    segments = paths.segments(item.name for _, item in members)
    for index, (segment, (group, item)) in enumerate(zip(segments, members, strict=True)):
        is_node = isinstance(item, Node)
        path = paths.join(saved.path, segment) if is_node else f"{saved.path}.{segment}"
        key = keys[index] if keys is not None and group == MAPPING else item.name
        saved.members[segment] = SavedMember(group, key, path, item)
    # A user's attribute must not hide an adapter's internal datum of the same name.
    internal = {datum.name for datum in node.internal}
    hiding = {id(item) for _, item in members if item.name in internal}
    if hiding:
        saved.item = replace(node, data=tuple(d for d in node.data if id(d) not in hiding))
