"""The adapters for frames and series, indexes, extension arrays, and values such as timestamps."""

from __future__ import annotations

import operator
import weakref
from dataclasses import dataclass
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.capture.builtin.base import Standard, checked_tuple
from simsnap.capture.class_layout import allocate
from simsnap.capture.error_paths import warn_inexact
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import require
from simsnap.engines.pandas import compat, decode, parts
from simsnap.engines.pandas.encode import Encoder, memory_owner
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

import pandas as pd

_PARTS = "pandas"


@dataclass(frozen=True, eq=False)
class Saved:
    parts: parts.Parts
    objects: tuple[Any, ...]


# By the id of an object, its last save. A table that has not changed since is not copied again.
_latest: weakref.WeakValueDictionary[int, Saved] = weakref.WeakValueDictionary()
# By the id of an array, the table that was last seen to lie in it.
_tables: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class _PartsAdapter(Standard):
    hidden: frozenset[str] | None = None
    holds_values = True
    yields_to_hooks = True

    def save(self, obj: Any) -> tuple[Saved, References]:
        now = self._now(obj)
        earlier = getattr(_latest.get(id(obj)), "parts", None)
        saved = _latest[id(obj)] = Saved(parts.frozen(now.parts, earlier), now.objects)
        return saved, saved.objects

    def engine(self, obj: Any, state: Any) -> Engine:
        return compat.ENGINE

    def describe(self, obj: Any, state: Saved, writer: Writer) -> Node:
        return Node("", "", children=(parts.to_node(_PARTS, state.parts, writer),))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        made = decode.decode(*self._read(node, loader))
        require(isinstance(made, cls), cls.__name__, "has the parts of something else")
        return made

    def transfer(self, twin: Any, obj: Any, state: Saved, twins: Twins) -> Any:
        """Only the tree knows whether its memory is that of one of the simulation's arrays."""
        return NotImplemented

    def _now(self, obj: Any) -> Saved:
        encoder = Encoder()
        return Saved(encoder.encode(obj), tuple(encoder.objects))

    def _read(self, node: Node, loader: Loader) -> tuple[parts.Parts, tuple[Any, ...]]:
        require(len(node.children), node.classname, "lacks its parts")
        return parts.from_node(node.children[0], loader), checked_tuple(loader.references(node))


class ValueAdapter(_PartsAdapter):
    """For what never changes."""

    def transfer(self, twin: Any, obj: Any, state: Saved, twins: Twins) -> Any:
        return obj


class IndexAdapter(_PartsAdapter):
    """Only its names can change."""

    def restore(self, obj: Any, state: Saved) -> None:
        obj.names = state.objects[state.parts["names"]]

    def transfer(self, twin: Any, obj: Any, state: Saved, twins: Twins) -> Any:
        return decode.decode(state.parts, [twins[each] for each in state.objects])


class ArrayAdapter(_PartsAdapter):
    """Its length and dtype cannot change."""

    def restore(self, obj: Any, state: Saved) -> None:
        if not _same(self._now(obj), state):
            obj[:] = decode.decode(state.parts, state.objects)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        made = super().load(obj, cls, node, loader)
        is_alike = obj is not None and (obj.shape, obj.dtype) == (made.shape, made.dtype)
        if not is_alike or isinstance(obj.dtype, pd.SparseDtype | pd.CategoricalDtype):
            return made
        obj[:] = made
        return obj


class TableAdapter(_PartsAdapter):
    """A frame or a series. The attributes of a subclass, and the user's, are left to the walk."""

    hidden = frozenset({"_mgr", "_attrs", "_flags", "_name", "_item_cache", "_cacher", "_is_copy"})
    is_data = True

    def save(self, obj: Any) -> tuple[Saved, References]:
        if not compat.copies_on_write():
            _warn_of_views(obj, self._now(obj).parts)
        return super().save(obj)

    def restore(self, obj: Any, state: Saved) -> None:
        self._fill(obj, self._now(obj), state)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        saved = Saved(*self._read(node, loader))
        table = allocate(cls) if obj is None else obj
        self._fill(table, None if obj is None or _has_links(node) else self._now(obj), saved)
        return table

    def _fill(self, table: Any, now: Saved | None, saved: Saved) -> None:
        """What is as it was stays, and so goes on sharing memory with the user's arrays."""
        if now is None or not _same(now, saved):
            decode.fill(table, saved.parts, saved.objects, _unchanged(table, now, saved))
        # The setter would copy the dict, which may not have its items yet.
        attrs = saved.objects[saved.parts["attrs"]]
        require(type(attrs) is dict, "attrs", "is no dict")
        vars(table)["_attrs"] = attrs


def _unchanged(table: Any, now: Saved | None, saved: Saved) -> dict[str, Any]:
    """A frame over each block of numbers that is as it was."""
    kept = {}
    for start, block in now.parts.get("blocks", {}).items() if now else ():
        if block["kind"] == "numbers" and parts.same(block, saved.parts["blocks"].get(start)):
            values = block["values"].values
            frame = pd.DataFrame(values, copy=False)
            if compat.copies_on_write():
                # From the table itself, so that pandas knows who else shares the memory.
                frame = table.iloc[:, int(start) : int(start) + frame.shape[1]]
                frame.index, frame.flags.allows_duplicate_labels = range(len(table)), True
            kept[start] = frame
    return kept


def _same(now: Saved, saved: Saved) -> bool:
    return parts.same(now.parts, saved.parts) and _identical(now.objects, saved.objects)


def _identical(first: Any, second: Any) -> bool:
    if type(first) is type(second) is tuple:
        is_same = len(first) == len(second)
        return is_same and (
            all(map(operator.is_, first, second)) or all(map(_identical, first, second))
        )
    return first is second or (type(first) is type(second) is str and first == second)


def _has_links(node: Node) -> bool:
    """Whether some of its memory is an array's that the snapshot holds too."""
    own = node.children[:1] if node.classname not in ("parts", "array") else node.children
    return (node.classname == "array" and bool(node.links)) or any(map(_has_links, own))


def _warn_of_views(table: Any, now: parts.Parts) -> None:
    for block in now["blocks"].values() if "blocks" in now else [now["values"]]:
        if block["kind"] == "numbers" and block["values"].values.size:
            owner = memory_owner(block["values"].values)
            if _tables.setdefault(id(owner), table) is not table:
                warn_inexact(
                    "two frames or series share memory, which a restore may undo. Keep a copy in "
                    "place of the view, or set pandas.options.mode.copy_on_write = True"
                )
