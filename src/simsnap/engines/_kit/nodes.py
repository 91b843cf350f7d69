"""Writes an engine's nodes, and reads those of a file, in which nothing is trusted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from simsnap.model.errors import FormatError
from simsnap.model.tree import Component, Datum, Link, Node

import numpy as np


def data_of(values: Mapping[str, Any]) -> tuple[Datum, ...]:
    """A datum for each value. Arrays are made read-only, not copied."""
    return tuple([Datum.of(name, value) for name, value in values.items()])


def damaged(cause: str) -> FormatError:
    """The error for a tree that contradicts itself, or that the engine could not safely run."""
    return FormatError(f"{cause}; the snapshot is damaged, so use another")


def require(holds: Any, name: str, fault: str = "is out of range") -> None:
    """Raise unless `holds`, which may be an array or a list, is true throughout."""
    if not (holds if isinstance(holds, int) else np.asarray(holds).all()):
        raise damaged(f"{name} {fault}")


def require_within(name: str, values: Any, low: Any, end: Any) -> None:
    """Raise unless all values are at least `low` and less than `end`."""
    if not isinstance(values, int):
        values = np.asarray(values)
    require((values >= low) & (values < end), name)


def index(node: Node, name: str, count: int) -> int:
    """The datum of that name, which must be an index into `count` items."""
    value: int = node.value(name, int)
    require(0 <= value < count, name, f"must be at least 0 and less than {count}")
    return value


def component(node: Node, name: str) -> Component:
    """The component of that name, which must be there."""
    for each in node.components:
        if each.name == name:
            return each
    raise damaged(f"{node.classname} lacks the component {name!r}")


def find_link(node: Node, name: str) -> Link | None:
    return next((link for link in node.links if link.name == name), None)


def internal_first(node: Node) -> Node:
    """The node's data, in an order in which no attribute of the user's hides an internal datum."""
    return Node(node.name, node.classname, node.internal + node.data)


def check_layout(node: Node, engine: str, *known: int) -> int:
    """The node's datum `layout`, which says how it was written and must be one of `known`."""
    found: int = internal_first(node).value("layout", int)
    if found not in known:
        raise FormatError(
            f"{engine}'s state has layout {brief(found)}, and this simsnap reads "
            f"{' and '.join(map(str, known))}; upgrade simsnap"
        )
    return found


def brief(value: Any) -> str:
    """An untrusted value, short enough for a message."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    return "too large" if isinstance(value, int) and abs(value) > 2**64 else repr(value)[:40]
