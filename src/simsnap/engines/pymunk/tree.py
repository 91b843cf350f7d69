"""What the adapters share in writing a node and in reading an untrusted one."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Loader
from simsnap.engines.pymunk.compat import GATE
from simsnap.model.errors import FormatError
from simsnap.model.tree import Datum, Node

#: Goes up whenever the meaning of anything that the adapters describe changes.
_LAYOUT = 1

ENGINE = GATE.engine()


def versioned(*internal: Datum) -> tuple[Datum, ...]:
    """Internal data, headed by the version of their layout."""
    return (Datum.of("layout", _LAYOUT), *internal)


def own_data(node: Node) -> Node:
    """The node's data, in an order in which no attribute of the user's can hide the adapter's."""
    own = Node(node.name, node.classname, node.internal + node.data)
    if (layout := own.value("layout", int)) != _LAYOUT:
        raise FormatError(
            f"has layout {layout} for Pymunk, but this simsnap reads {_LAYOUT}; upgrade simsnap"
        )
    return own


def damaged(cause: str) -> FormatError:
    """The error for a node that contradicts itself."""
    return FormatError(f"{cause}; the snapshot is damaged, so use another")


def reference(loader: Loader, node: Node, name: str, cls: type, *, optional: bool = False) -> Any:
    """The node's reference of that name, which must be a `cls`."""
    found = loader.reference(node, name)
    if isinstance(found, cls) or (optional and found is None):
        return found
    raise damaged(f"{name!r} is a {type(found).__name__}, expected a {cls.__name__}")


def numbered(references: Any, noun: str, cls: type) -> tuple[Any, ...]:
    """The references named "noun 0", "noun 1" and so on, each of which must be a `cls`."""
    found: list[Any] = []
    while (each := references.get(name := f"{noun} {len(found)}")) is not None:
        if not isinstance(each, cls):
            raise damaged(f"{name!r} is a {type(each).__name__}, expected a {cls.__name__}")
        found.append(each)
    return tuple(found)
