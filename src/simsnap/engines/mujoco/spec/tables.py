"""A spec as tables without pointers: one for each kind of element, with a column for each field."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from simsnap.engines._kit.memory import read_word
from simsnap.engines.mujoco import layout
from simsnap.engines.mujoco.spec import memory
from simsnap.engines.mujoco.spec.hidden_layout import (
    CAN_REBUILD_ATTACHED,
    OBJECT_START,
    offsets,
    origin,
)
from simsnap.engines.mujoco.spec.layout import Leaf, default_members, kinds, leaves
from simsnap.engines.mujoco.spec.memory import WORD, Ranges, call, target

import numpy as np

#: Numbers are arrays; strings and vectors are tuples of what `memory.read` gives.
Column = Any
Table = dict[str, Column]
#: By table, the address of each row's struct.
Addresses = dict[str, list[int]]

_INTEGER = np.dtype(np.intc)
_OF_MEMBER = {"parent": "bodies", "frame": "frames", "default": "defaults", "origin": "origins"}
_OTHER_STRUCTS = {"spec": "mjSpec", "origins": "mjSpec", "wraps": "mjsWrap"}


@dataclass(frozen=True, eq=False)
class Description:
    """All that a spec compiles from. `origins` are the specs whose elements were attached to it."""

    tables: Mapping[str, Table]
    assets: Mapping[str, bytes]
    override_assets: bool
    #: Each plugin instance's settings.
    configs: tuple[tuple[tuple[str, str], ...], ...]
    #: Why a spec cannot be built from this, if so.
    obstacle: str

    def count(self, table: str) -> int:
        """How many rows a table has."""
        return len(next(iter(self.tables[table].values())))

    def flag(self, name: str) -> bool:
        """One of `Offsets.flags`."""
        return name in self.tables["spec"] and bool(self.tables["spec"][name][0])


def table_names() -> tuple[str, ...]:
    """In the order in which they are built."""
    return ("spec", "origins", "defaults", *default_members(), *kinds(), "wraps")


def struct_of(table: str) -> str:
    """The C type of a table's rows."""
    if table in kinds():
        return kinds()[table].struct
    return default_members()[table][1] if table in default_members() else _OTHER_STRUCTS[table]


@functools.cache
def fields(table: str) -> tuple[Leaf, ...]:
    """A table's columns, apart from its `relations`."""
    at = offsets()
    hidden: dict[str, tuple[int, np.dtype[Any]]] = {}
    if table == "defaults":
        return (Leaf("name", at.default_name, "mjString", True),)
    if table == "spec":
        hidden = {name: (offset, np.dtype("?")) for name, offset in at.flags.items()}
        header = layout.struct("mjsElement")
        if "signature" in (header.names or ()):
            hidden["signature"] = (layout.offset(header, "signature"), header["signature"])
    hidden |= {name: (offset, _INTEGER) for name, offset in at.compiled.get(table, {}).items()}
    found = {name: Leaf(name, *place, True) for name, place in hidden.items()}
    if table in (*kinds(), "wraps"):
        found["name"] = Leaf("name", at.name, "mjString", True)
    if table == "wraps":
        found["type"] = Leaf("type", at.coefficient - WORD, _INTEGER, True)  # Before MuJoCo 3.4.
        found["coefficient"] = Leaf("coefficient", at.coefficient, np.dtype("f8"), True)
        found["side_site"] = Leaf("side_site", at.side_site, "mjString", True)
    return tuple((found | {leaf.name: leaf for leaf in leaves(struct_of(table))}).values())


def relations(table: str) -> dict[str, str]:
    """The columns that hold a row of another table, or -1, and that table."""
    found = {leaf.name: "plugins" for leaf in fields(table) if leaf.is_plugin}
    if table in kinds():
        return found | {
            name: other
            for name, other in _OF_MEMBER.items()
            if kinds()[table].in_body or name in ("default", "origin")
        }
    return found | {"defaults": {"parent": "defaults"}, "wraps": {"tendon": "tendons"}}.get(
        table, {}
    )


def location(leaf: Leaf, struct: int) -> int:
    """Where a row keeps a field; for a string or a vector, where that object is."""
    if leaf.is_hidden:
        return read_word(struct) + leaf.offset
    is_container = isinstance(leaf.kind, str) and not leaf.is_plugin
    return read_word(struct + leaf.offset) if is_container else struct + leaf.offset


def same(one: Column, other: Column) -> bool:
    """Equality of columns or of single values, in which NaN equals itself."""
    is_numeric = isinstance(one, np.ndarray | np.generic)
    return bool(one.tobytes() == other.tobytes() if is_numeric else one == other)


def difference(one: Description, other: Description) -> str | None:
    """The first column that differs."""
    for name, table in one.tables.items():
        for column, values in table.items():
            if not same(values, other.tables[name][column]):
                return f"{name}.{column}"
    names = ("assets", "override_assets", "configs", "obstacle")
    return next((name for name in names if getattr(one, name) != getattr(other, name)), None)


def configs_of(plugins: Sequence[Any]) -> tuple[tuple[tuple[str, str], ...], ...]:
    """The settings of these plugin instances."""
    return tuple(tuple(sorted(getattr(each, "config", {}).items())) for each in plugins)


class Reading:
    """One look at a live spec. `seen` is the memory that was read, each pointer before its use."""

    def __init__(self, spec: Any) -> None:
        self.seen: Ranges = []
        self.addresses: Addresses = {"spec": [spec._address]}
        self._owner = read_word(spec._address)
        self._tendons: list[int] = []
        self._find_rows(spec)
        self._rows = {
            name: {key: row for row, each in enumerate(structs) for key in (each, read_word(each))}
            for name, structs in self.addresses.items()
        }
        tables = {name: self._table(name) for name in table_names()}
        configs = configs_of(spec.plugins if self.addresses["plugins"] else ())
        self.description = Description(
            tables, dict(spec.assets), spec.override_assets, configs, self._obstacle(spec)
        )

    def _find_rows(self, spec: Any) -> None:
        at, found = offsets(), self.addresses
        # Beside this flag is the one that says that the lists are out of date.
        self.seen.append((self._owner + at.flags["copy_during_attach"], 4))
        flag = at.flags.get("is_attached")
        if flag is not None and any(self._bytes(self._owner + flag, 1)):
            # Its elements are its parent's now, and point into that, which may have been freed.
            found |= {name: [] for name in table_names() if name != "spec"}
            return
        for name in kinds():
            if at.lists:
                memory.vector_bytes(self._owner + at.lists[name], self.seen)
            found[name] = list(map(target, getattr(spec, name)))
        classes = memory.pointers_in(self._owner + at.defaults, self.seen)
        shift = call("mjs_getSpecDefault", spec._address) - classes[0]
        found["defaults"] = [each + shift for each in classes]
        for name, (offset, _) in default_members().items():
            found[name] = [read_word(each + offset) for each in found["defaults"]]
        paths = [
            memory.pointers_in(read_word(each) + at.path, self.seen) for each in found["tendons"]
        ]
        found["wraps"] = [each - OBJECT_START + at.wrap_struct for path in paths for each in path]
        self._tendons = [row for row, path in enumerate(paths) for _ in path]
        origins = dict.fromkeys(origin(read_word(each)) for name in kinds() for each in found[name])
        found["origins"] = [each for each in origins if each not in (0, spec._address)]

    def _table(self, name: str) -> Table:
        structs = self.addresses[name]
        table: Table = {}
        size = 0 if name == "defaults" else layout.struct(struct_of(name)).itemsize
        raw = np.frombuffer(b"".join(self._bytes(each, size) for each in structs), np.uint8)
        raw = raw.reshape(len(structs), size)
        if name in kinds():  # Its class, frame and origin.
            self.seen += ((read_word(each), offsets().compiler + WORD) for each in structs)
        for leaf in fields(name):
            if isinstance(leaf.kind, np.dtype):
                width = leaf.kind.itemsize
                if leaf.is_hidden:
                    numbers = b"".join(self._bytes(location(leaf, each), width) for each in structs)
                else:
                    numbers = raw[:, leaf.offset : leaf.offset + width].tobytes()
                shape = (len(structs), *leaf.kind.shape)
                table[leaf.name] = np.frombuffer(numbers, leaf.kind.base).reshape(shape)
            elif not leaf.is_plugin:
                places = (location(leaf, each) for each in structs)
                table[leaf.name] = tuple(memory.read(leaf.kind, at, self.seen) for at in places)
        for column, other in relations(name).items():
            rows = [self._rows[other].get(each, -1) for each in self._related(name, column)]
            table[column] = np.array(self._tendons if name == "wraps" else rows, _INTEGER)
        return table

    def _related(self, name: str, column: str) -> list[int]:
        """For each row, the struct or the `element` of its relative, or else any other number."""
        at, structs = offsets(), self.addresses[name]
        if name == "wraps":
            return []
        if name == "defaults":
            return [read_word(read_word(each) + at.default_parent) for each in structs]
        if column == "frame":
            return [read_word(read_word(each) + at.frame) - OBJECT_START for each in structs]
        if column == "origin":
            return [origin(read_word(each)) for each in structs]
        if column in _OF_MEMBER:
            return [call(f"mjs_get{column.title()}", read_word(each)) for each in structs]
        leaf = next(leaf for leaf in fields(name) if leaf.name == column)
        return [read_word(each + leaf.offset) for each in structs]

    def _bytes(self, address: int, size: int) -> bytes:
        self.seen.append((address, size))
        return ctypes.string_at(address, size)

    def _obstacle(self, spec: Any) -> str:
        at = offsets()
        if at.pending_keys is not None:
            ends = self._bytes(self._owner + at.pending_keys, 2 * WORD)
            is_pending = ends[:WORD] != ends[WORD:]
        else:
            flags = (read_word(key) + (at.key_is_pending or 0) for key in self.addresses["keys"])
            is_pending = any(b"".join(self._bytes(flag, 1) for flag in flags))
        if is_pending:
            return "its keyframes were waiting for a compilation; save after `recompile`"
        if self.addresses["plugins"] and not hasattr(spec.plugins[0], "config"):
            return "this MuJoCo does not show the settings of its plugins"
        if self.addresses["origins"] and not CAN_REBUILD_ATTACHED:
            return "another spec was attached to it, which takes MuJoCo 3.3.1 or later"
        return ""
