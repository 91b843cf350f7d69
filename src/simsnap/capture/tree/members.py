"""How a Python object's members stand in its node, and reading them back.

They follow whatever an adapter put in the node's data, links, components and children. For each
group of members, the internal datum `python:GROUP` has one letter per member that tells which of
those four it is in, so that their order survives.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from simsnap.capture.error_paths import located
from simsnap.capture.exclusion import PROCESSES, WORKERS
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
_LETTERS = {Datum: "d", Link: "l", Component: "c", Node: "n"}
_NOTE_OF_GROUP = {group: f"python:{group}" for group in GROUPS}


def with_members(
    node: Node, name: str, classname: str, groups: dict[str, list[Item]], notes: dict[str, Any]
) -> Node:
    """`node` under these names, with the members added, and `notes` as internal data."""
    fields: dict[str, list[Any]] = {
        "d": [*node.data],
        "l": [*node.links],
        "c": [*node.components],
        "n": [*node.children],
    }
    internal = [*node.internal]
    for group in groups if len(groups) < 2 else sorted(groups, key=GROUPS.index):
        letters = ""
        for item in groups[group]:
            letter = _LETTERS.get(type(item)) or _letter(item)
            fields[letter].append(item)
            letters += letter
        internal.append(Datum(_NOTE_OF_GROUP[group], "str", letters))
    for key, value in notes.items():
        internal.append(Datum.of(key, value))
    data, links, components, children = map(tuple, fields.values())
    return type(node)(name, classname, data, links, components, children, tuple(internal))


def _letter(item: Item) -> str:
    return next(letter for cls, letter in _LETTERS.items() if isinstance(item, cls))


def note(node: Node, name: str, kind: type, default: Any) -> Any:
    """An internal datum of the walk's own."""
    return _checked({datum.name: datum.value for datum in node.internal}, name, kind, default)


def _checked(notes: dict[str, Any], name: str, kind: type, default: Any) -> Any:
    value = notes.get(name, default)
    if value is not default and not isinstance(value, kind):
        raise FormatError(f"{name} cannot be a {type(value).__name__}")
    return value


@dataclass(slots=True, eq=False)
class SavedMember:
    group: str
    key: Any
    path: str
    item: Item
    #: The object that it is, if it is one rather than a value or a link.
    saved: Saved | None = None


@dataclass(slots=True, eq=False)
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
                pending += [member.saved for member in saved.members.values() if member.saved]
        self.root = self.objects["/"]

    def target(self, member: SavedMember) -> Saved | None:
        """The object that a member is or links to; None if it is a value."""
        if isinstance(member.item, Link):
            return self.linked(member.item, member.path) if member.item.type == OBJECT else None
        return member.saved

    def excluded_paths(self) -> list[str]:
        """The places that the save left out, in this process and in workers."""
        here = [
            member.path
            for saved in self.objects.values()
            for member in saved.members.values()
            if isinstance(member.item, Datum) and member.item.type == EXCLUDED
        ]
        return here + [
            f"{paths.join(saved.path, WORKERS)}{path}.{name}"
            for saved in self.objects.values()
            for child in getattr(saved.item, "children", ())
            if child.classname == PROCESSES
            for path, node in paths.walk(child)
            for name, leaf in paths.leaves(node).items()
            if leaf.type == EXCLUDED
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
    notes = {datum.name: datum.value for datum in node.internal}
    orders = {
        group: _checked(notes, name, str, None)
        for group, name in _NOTE_OF_GROUP.items()
        if notes.get(name) is not None
    }
    forms = [form for form in orders if form in (SEQUENCE, MAPPING, PAIRS)]
    if len(forms) > 1 or len(orders.get(PAIRS, "")) % 2:
        raise FormatError("its items are neither a sequence nor a mapping")
    saved.form = forms[0] if forms else None
    letters = "".join(orders.values())
    queues: dict[str, Iterator[Item]] = {}
    for letter in set(letters):
        items = getattr(node, _FIELDS[letter]) if letter in _FIELDS else ()
        if (count := letters.count(letter)) > len(items):
            raise FormatError(f"it lists {count} members of kind {letter!r} but has {len(items)}")
        queues[letter] = iter(items[len(items) - count :])
    keys = _checked(notes, KEYS, tuple, None)
    if keys is not None and len(keys) != len(orders.get(MAPPING, "")):
        raise FormatError(f"it has {len(keys)} keys for another number of values")
    found = [next(queues[letter]) for letter in letters]
    names = [item.name for item in found]
    groups = [group for group, order in orders.items() for _ in order]
    # A mapping's members come first.
    all_keys = names if keys is None else [*keys, *names[len(keys) :]]
    for segment, group, key, item in zip(
        paths.segments(names), groups, all_keys, found, strict=True
    ):
        if isinstance(item, Node):
            path, is_object = paths.join(saved.path, segment), True
        else:
            path, is_object = (
                f"{saved.path}.{segment}",
                item.type in OBJECT_DATA and isinstance(item, Datum),
            )
        below = _saved(path, item) if is_object else None
        saved.members[segment] = SavedMember(group, key, path, item, below)
    # A user's attribute must not hide an adapter's internal datum of the same name.
    if not notes.keys().isdisjoint(names):
        hiding = {id(item) for item in found if item.name in notes}
        saved.item = replace(node, data=tuple(d for d in node.data if id(d) not in hiding))
