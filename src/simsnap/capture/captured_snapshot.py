"""The snapshot that `simsnap.save` returns."""

from __future__ import annotations

import weakref
from collections import deque
from typing import Any

from simsnap.capture import seeding
from simsnap.capture._native import Capture
from simsnap.model.snapshot import Origin, Snapshot
from simsnap.model.tree import Node

# A tree shares no memory with other snapshots, so only the last few decoded are kept.
_KEPT_TREES = 4
_decoded_lately: deque[weakref.ref[CapturedSnapshot]] = deque()


class CapturedSnapshot(Snapshot):
    """A snapshot of live objects. Its tree is built when someone reads it."""

    __slots__ = ("_capture", "_exclude", "_found_generators", "_sim")

    def __init__(self, sim: Any, capture: Capture, exclude: tuple[str | type, ...]) -> None:
        self._sim = sim
        self._capture = capture
        self._exclude = exclude

    def _decoded(self, *, for_file: bool = False) -> tuple[Node, Origin]:
        contents: tuple[Node, Origin] | None = getattr(self, "_contents", None)
        if contents is not None:
            return contents
        from simsnap.capture.tree.writer import write_tree

        root, origin, is_whole = write_tree(self._capture, for_file=for_file)
        if is_whole:
            self._contents = root, origin
            _decoded_lately.append(weakref.ref(self))
            if len(_decoded_lately) > _KEPT_TREES and (oldest := _decoded_lately.popleft()()):
                oldest._contents = None  # type: ignore[assignment]
        return root, origin

    def _has_parts_of(self, sim: Any) -> bool:
        """Whether `sim` is the saved container written out again, as `[env, agent]` is."""
        if type(self._sim) is not type(sim) or type(sim) not in (dict, list, tuple) or not sim:
            return False
        items = [each for pair in sim.items() for each in pair] if type(sim) is dict else sim
        return self._capture.root_holds(tuple(items))

    def _generators(self) -> list[seeding.Generator]:
        """Kept, since a planner seeds one snapshot many times."""
        if not hasattr(self, "_found_generators"):
            self._found_generators = seeding.generators_in(self._capture)
        return self._found_generators
