"""What the native transfer asks about a capture, because the capture does not say."""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import Any

from simsnap.capture._native import Capture, Twins, fingerprint
from simsnap.capture.adapter import NeedsTree
from simsnap.capture.buffers import address_of
from simsnap.capture.object_graph import ObjectGraph
from simsnap.capture.tree import sharing
from simsnap.capture.tree.module_constants import ModuleConstants, user_modules

import numpy as np

_MOST_REMEMBERED = 64
_constant_ids: dict[tuple[int, ...], frozenset[int]] = {}


class TransferRules:
    """The answers for a restore into another instance. A copy has others for the last three."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self._engine_arrays: dict[str, Any] = {}
        #: The ids of what modules and classes hold. It may have some too many.
        self.constant_ids = self._find_constant_ids()

    def is_address(self, number: int) -> bool:
        """Whether an integer may be a handle to an engine's part."""
        return number in self.graph.parts

    def engine_view(self, index: int, partner: Any, twins: Twins) -> np.ndarray:
        """For an array over an engine's memory: the same view of the twin's."""
        entry = self.graph.entries[index]
        placement = self._placements.get(entry.path)
        if placement is None or placement.within != sharing.ENGINE:
            raise NeedsTree("an array over foreign memory")
        if placement.owner not in self._engine_arrays:
            owner: Any = next(each for each in self.graph.entries if each.path == placement.owner)
            self._engine_arrays[placement.owner] = owner.rule.adapter.arrays(twins[owner.obj])
        memory = self._engine_arrays[placement.owner][placement.name]
        view = sharing.view_in(memory, entry.state.contents, placement)
        view.flags.writeable = placement.writeable
        is_same = partner is not None and address_of(partner) == address_of(view)
        return (
            partner if is_same and partner.__array_interface__ == view.__array_interface__ else view
        )

    def is_shared(self, obj: Any) -> bool:
        """For what a module or a class holds: whether it is its own twin."""
        raise NeedsTree("the saved run holds a constant where this one does not")

    def stand_in(self, value: Any) -> Any:
        """What takes the place of something that the snapshot leaves out."""
        raise NeedsTree("something that is left out has no counterpart")

    def blank(self, obj: Any) -> Any:
        """A new instance of a native class whose hooks give it its state."""
        raise NeedsTree("a native object has no counterpart")

    @functools.cached_property
    def graph(self) -> ObjectGraph:
        return ObjectGraph(self.capture)

    @functools.cached_property
    def _placements(self) -> dict[str, sharing.Placement]:
        return sharing.placements(self.graph, ModuleConstants())

    def _find_constant_ids(self) -> frozenset[int]:
        """Searching the modules takes far longer than a transfer, so the answer is kept."""
        script, others = _namespaces(user_modules())
        key = (
            self.capture.fingerprint_of_rules(),
            fingerprint(script, True),
            fingerprint(others, False),
        )
        if key not in _constant_ids:
            if len(_constant_ids) >= _MOST_REMEMBERED:
                _constant_ids.clear()
            graph = ObjectGraph(self.capture, complete=False)
            _constant_ids[key] = ModuleConstants(graph).named_ids()
        return _constant_ids[key]


@functools.lru_cache(maxsize=1)
def _namespaces(modules: tuple[str, ...]) -> tuple[list[dict[str, Any]], ...]:
    """The variables of the script, and those of the user's other modules."""
    others = [name for name in modules if name not in ("__main__", "__mp_main__")]
    return tuple(
        [vars(module) for name in names if type(module := sys.modules.get(name)) is ModuleType]
        for names in (["__main__"], others)
    )
