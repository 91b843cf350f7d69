"""A capture seen from Python: each object with its named members and its path."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from simsnap.capture import constants
from simsnap.capture._native import Capture, Kind
from simsnap.capture.naming import name_of
from simsnap.capture.rules import Rule
from simsnap.model import paths
from simsnap.model.unread import UnreadArray

import numpy as np

# The groups that an object's members come in.
SEQUENCE, MAPPING, PAIRS, ATTRIBUTES, HOOK, DEEP, IMPLIED = GROUPS = (
    "sequence",
    "mapping",
    "pairs",  # a mapping whose keys are objects: key and value in turn
    "attributes",
    "hook",
    "deep",  # the root's share of objects that would otherwise stand too deep
    "implied",  # the root's too: what the code uses although the simulation does not hold it
)
_ARRAY = Kind.ARRAY
_SEQUENCES = (Kind.TUPLE, Kind.LIST, Kind.SET, Kind.FROZENSET)
_ALWAYS_VALUES = frozenset({float, str, bool, type(None)})
_DEEPEST_OBJECT = 40
_DEEPEST_VALUE = 12
# Smaller integers are never taken for addresses: Linux maps nothing below this.
_LOWEST_ADDRESS = 1 << 16
_LOWEST_ID = 1 << 32


@dataclass(frozen=True, slots=True)
class Excluded:
    """Stands where the user asked for a place to be left out."""

    value: Any


@dataclass(slots=True, eq=False)
class Member:
    group: str
    name: str
    key: Any
    value: Any


class ArrayState(NamedTuple):
    """The state of an entry that `is_array`."""

    contents: UnreadArray
    address: int
    strides: tuple[int, ...]
    writeable: bool


@dataclass(eq=False)
class Entry:
    """One captured object."""

    capture: Capture
    index: int
    obj: Any
    rule: Rule
    items: tuple[Any, ...]
    keyed: bool
    attributes: tuple[Any, ...]
    hook: tuple[Any, ...]
    adapted: bool
    #: Its `__dict__`, if it has one.
    namespace: dict[Any, Any] | None
    path: str = ""
    depth: int = 0
    #: Where the walk first met it.
    parent: Entry | None = None
    met_as: Member | None = None
    #: Written as one datum, as an array or a list of numbers is.
    is_datum: bool = False
    #: The group that its items are in, if it has or could have any.
    form: str | None = None
    members: dict[str, Member] = field(default_factory=dict)

    @functools.cached_property
    def state(self) -> Any:
        state = self.capture.state(self.index)
        if not self.is_array:
            return state
        dtype, shape, *place = state
        fill = functools.partial(self.capture.fill_array, self.index)
        return ArrayState(UnreadArray(dtype, shape, fill), *place)

    @property
    def classname(self) -> str:
        return name_of(self.obj) if self.rule.classname == "module" else self.rule.classname

    @property
    def is_array(self) -> bool:
        return not self.adapted and self.rule.kind is _ARRAY


class ObjectGraph:
    """The entries of a capture in the order of the walk, the root first."""

    def __init__(self, capture: Capture, *, complete: bool = True) -> None:
        self.capture = capture = capture.expanded()
        self.entries = [Entry(capture, i, *row) for i, row in enumerate(capture.entries(Excluded))]
        self.by_id = {id(entry.obj): entry for entry in self.entries}
        #: Native parts by address: the owner, and the path below it or None if destroyed.
        self.parts: dict[int, tuple[Entry, str | None]] = {}
        for entry in self.entries if complete else ():
            if entry.adapted and (addresses := entry.rule.overridden("addresses")):
                for address, part in addresses(entry.obj, entry.state).items():
                    if part is not None or address not in self.parts:
                        self.parts[address] = (entry, part)
        self.deep: dict[str, Entry] = {}
        self._place_all()

    @property
    def root(self) -> Entry:
        return self.entries[0]

    def placed(self) -> Iterator[Entry]:
        """The entries that stand in the tree: all but the tuples that are written as values."""
        return (entry for entry in self.entries if entry.path)

    @functools.cached_property
    def places(self) -> dict[Entry, list[tuple[Entry, Member]]]:
        """For each entry, every member that it is, with the entry that has the member."""
        found: dict[Entry, list[tuple[Entry, Member]]] = {entry: [] for entry in self.entries}
        for entry in self.entries:
            for member in entry.members.values():
                if (held := self.by_id.get(id(member.value))) is not None:
                    found[held].append((entry, member))
        return found

    def is_value(self, value: Any, depth: int = 0) -> bool:
        """Whether a datum can hold `value` as it is."""
        cls = type(value)
        if cls in _ALWAYS_VALUES:
            return True
        if cls is int:
            is_address = value >= _LOWEST_ADDRESS and value in self.parts
            return not (is_address or (value >= _LOWEST_ID and value in self.by_id))
        if cls is tuple:
            return depth < _DEEPEST_VALUE and (
                _ALWAYS_VALUES.issuperset(map(type, value))
                or all(self.is_value(item, depth + 1) for item in value)
            )
        return constants.is_scalar_class(cls)

    def _place_all(self) -> None:
        if not self.entries:
            return
        self.root.path = "/"
        # Objects moved up for depth name their members later than the walk met them.
        pending = [self.root]
        for entry in pending:
            if entry.is_datum:
                continue
            members = self._members(entry)
            names = paths.segments([member.name for member in members])
            entry.members = dict(zip(names, members, strict=True))
            for segment, member in entry.members.items():
                child = self.by_id.get(id(member.value))
                if child is not None and not child.path and not self.is_value(child.obj):
                    self._place(child, entry, segment, member)
                    pending.append(child)

    def _place(self, child: Entry, parent: Entry, segment: str, member: Member) -> None:
        child.parent, child.met_as = parent, member
        child.is_datum = (child.is_array and child.rule.cls is np.ndarray) or (
            child.rule.cls is list and self.is_value(child.items)
        )
        child.depth = parent.depth + 1
        if child.is_datum:
            child.path = f"{parent.path}.{segment}"
        elif child.depth <= _DEEPEST_OBJECT:
            child.path = paths.join(parent.path, segment)
        else:
            name = f"python:deep {len(self.deep)}"
            self.deep[name] = child
            child.path, child.depth = f"/{name}", 1

    def _members(self, entry: Entry) -> list[Member]:
        items, attributes = entry.items, entry.attributes
        members = []
        if not entry.keyed:
            if items or entry.rule.kind in _SEQUENCES:
                entry.form = SEQUENCE
                members = [Member(SEQUENCE, str(at), at, item) for at, item in enumerate(items)]
        elif self.is_value(items[::2]):
            entry.form = MAPPING
            members = [Member(MAPPING, key_name(key), key, value) for key, value in _pairs(items)]
        else:
            entry.form = PAIRS
            for index, (key, value) in enumerate(_pairs(items)):
                members.append(Member(PAIRS, f"key {index}", None, key))
                members.append(Member(PAIRS, f"value {index}", key, value))
        if attributes:
            members += [Member(ATTRIBUTES, str(key), key, each) for key, each in _pairs(attributes)]
        if entry.hook:
            members.append(Member(HOOK, "internal_state", None, entry.hook[0]))
        if entry.index == 0:
            implied = _pairs(self.capture.implied())
            members += [Member(IMPLIED, name, None, value) for name, value in implied]
        return members


def _pairs(items: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    return zip(items[::2], items[1::2], strict=True)


def key_name(key: Any) -> str:
    """What a mapping's key is called in paths."""
    return key if type(key) is str else str(key)
