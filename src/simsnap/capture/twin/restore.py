"""Restores a capture into another instance, in the plain cases, without building its tree."""

from __future__ import annotations

from collections import Counter
from typing import Any

from simsnap.capture import _native, exclusion
from simsnap.capture._native import Capture, Kind, Twins
from simsnap.capture.adapter import NeedsTree
from simsnap.capture.class_layout import is_frozen
from simsnap.capture.error_paths import program_variables
from simsnap.capture.live.walk import capture_graph
from simsnap.capture.twin.own_classes import made_classes
from simsnap.capture.twin.rules import TransferRules


class IntoTwin:
    """A method of restoring; see `capture/restore.py`. Its every failure is a `NeedsTree`."""

    def __init__(self, sim: Any, capture: Capture, exclude: tuple[str | type, ...]) -> None:
        self._sim, self._capture, self.exclude = sim, capture.expanded(), exclude

    def check(self) -> None:
        if self._capture.float_mode != _native.float_mode():
            raise NeedsTree("another floating-point mode")
        try:
            self._twins = Twins(self._capture, TransferRules(self._capture))
            # The backup is taken first, since it also describes the simulation to the matching.
            self._backup = capture_graph(self._sim, exclusion.find_again(self._sim, self.exclude))
            self._twins.match(live := self._backup.expanded())
        except Exception as error:
            raise NeedsTree(str(error)) from error
        if (classes := made_classes(self._capture)) and not classes <= made_classes(live):
            raise NeedsTree("each instance has classes of its own")
        if held := self._twins.held_outside(live):
            self._check_holders(held)

    def back_up(self) -> list[Capture]:
        return [self._backup]

    def write(self) -> None:
        try:
            root = self._twins.write()
        except Exception as error:
            raise NeedsTree(str(error)) from error
        if root is not self._sim:
            raise NeedsTree("the root cannot be changed in place")

    def _check_holders(self, held: list[tuple[Any, int]]) -> None:
        """What may be in a log must not be written to; `tree/outside_holders.py` can tell."""
        values = (value for variables in program_variables() for value in variables.values())
        variables = Counter(map(id, values))
        root = self._sim
        parts = root.values() if type(root) is dict else root if type(root) in (list, tuple) else ()
        passed = set(map(id, parts))
        for obj, count in held:
            kind = _native.rule_for(obj).kind
            if kind == Kind.ARRAY and _is_over_foreign_memory(obj):
                continue
            is_live_part = count <= variables[id(obj)] or (
                kind == Kind.OBJECT and id(obj) in passed
            )
            is_value = kind == Kind.ARRAY or is_frozen(type(obj))
            if is_value or not is_live_part:
                raise NeedsTree(f"the program holds a {type(obj).__name__} outside the simulation")


def _is_over_foreign_memory(array: Any) -> bool:
    """A transfer never writes through such an array. If the memory is an engine's, that does."""
    while hasattr(array, "base") and array.base is not None:
        array = array.base
    return not hasattr(array, "base")
