"""What the adapters share in writing a node and in reading an untrusted one."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Loader
from simsnap.model.errors import FormatError
from simsnap.model.tree import Datum, Node

#: Goes up whenever the meaning of anything that the adapters describe changes.
_LAYOUT = 1


def versioned(*internal: Datum) -> tuple[Datum, ...]:
    """Internal data, headed by the version of their layout."""
    return (Datum.of("layout", _LAYOUT), *internal)


def require_layout(node: Node) -> None:
    """Refuse a node that a later simsnap wrote."""
    if (layout := node.value("layout", int)) != _LAYOUT:
        raise FormatError(
            f"has layout {layout} for Pymunk, but this simsnap reads {_LAYOUT}; upgrade simsnap"
        )


def damaged(cause: str) -> FormatError:
    """The error for a node that contradicts itself."""
    return FormatError(f"{cause}; the snapshot is damaged, so use another")


def reference(loader: Loader, node: Node, name: str, cls: type, *, optional: bool = False) -> Any:
    """The node's reference of that name, which must be a `cls`."""
    try:
        found = loader.reference(node, name)
    except KeyError:
        found = None
    if isinstance(found, cls) or (optional and found is None):
        return found
    raise damaged(f"{name!r} is a {type(found).__name__}, expected a {cls.__name__}")
