"""An ALEState that the user took with `cloneState`. It never changes."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines.ale.cloned_state import serialized
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Component, Datum, Node


class ClonedAdapter(Adapter):
    """From a tree it is only compared, never made. Instances in one process share it."""

    fixed = False

    def describe(self, obj: Any, state: None, writer: Writer) -> Node:
        return Component("", "ALEState", internal=(Datum.of("serialized", serialized(obj)),))

    def check(self, obj: Any, node: Node) -> None:
        if obj is None or serialized(obj) != node.value("serialized", bytes):
            raise MismatchError(
                "an ALEState cannot come from a file, since ALE reads it with no bounds checks; "
                "exclude this path"
            )

    def blank(self, obj: Any) -> Any:
        return obj

    def transfer(self, twin: Any, obj: Any, state: None, twins: Twins) -> Any:
        return obj
