"""An ALEState that the user took with `cloneState`. It never changes."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Writer
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Component, Datum, Node


def serialized(cloned: Any) -> bytes:
    """`serialize()` fails before ALE 0.12, where it takes the bytes for text."""
    state: bytes | tuple[bytes] = cloned.__getstate__()
    return state if isinstance(state, bytes) else state[0]


class ClonedAdapter(Adapter):
    """From a tree it is only compared, never made."""

    fixed = False

    def describe(self, obj: Any, state: None, writer: Writer) -> Node:
        return Component("", "ALEState", internal=(Datum.of("serialized", serialized(obj)),))

    def check(self, obj: Any, node: Node) -> None:
        if obj is None or serialized(obj) != node.value("serialized", bytes):
            raise MismatchError(
                "an ALEState cannot come from a file, since ALE reads it with no bounds checks; "
                "exclude this path"
            )
