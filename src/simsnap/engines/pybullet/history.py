"""A journal as it stands in the tree."""

from __future__ import annotations

import functools
import hashlib
from dataclasses import dataclass

from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet.assets import Asset
from simsnap.engines.pybullet.calls import LONGEST_TEXT
from simsnap.model.errors import FormatError, MismatchError, UnsupportedError
from simsnap.model.tree import Component, Datum, Node

import numpy as np

_LAYOUT = 1


@dataclass(frozen=True)
class History:
    """All that a replay needs."""

    calls: bytes
    rendering: bytes
    assets: tuple[Asset, ...]
    search_path: bytes
    spans_resets: bool

    @classmethod
    def of(cls, state: _native.State) -> History:
        if state.gap:
            raise UnsupportedError(
                f"this snapshot can only be restored in place, since {state.gap}; "
                "the journal starts again at resetSimulation or on a new connection"
            )
        assets = tuple(Asset.of(*each) for each in state.files())
        return cls(state.calls(), state.rendering(), assets, state.search_path, state.spans_resets)

    @classmethod
    def from_world(cls, world: Node) -> History:
        node = next((each for each in world.components if each.name == "journal"), None)
        if node is None:
            raise FormatError("the PyBullet world has no journal; use another snapshot")
        layout = node.value("layout", int)
        if layout != _LAYOUT:
            raise MismatchError(f"the journal has layout {layout}, not {_LAYOUT}; update simsnap")
        history = cls(
            node.array("calls", np.uint8, (None,)).tobytes(),
            node.value("rendering", bytes),
            tuple(map(Asset.from_node, node.components)),
            node.value("search_path", bytes),
            node.value("spans_resets", bool),
        )
        # JSON files have no checksum of their own.
        if history.digest != node.value("sha256", str) or len(history.search_path) > LONGEST_TEXT:
            raise FormatError("PyBullet's journal is damaged; use another snapshot")
        return history

    def to_node(self) -> Component:
        internal = {
            "layout": _LAYOUT,
            "calls": np.frombuffer(self.calls, np.uint8),
            "rendering": self.rendering,
            "search_path": self.search_path,
            "spans_resets": self.spans_resets,
            "sha256": self.digest,
        }
        return Component(
            "journal",
            "Journal",
            components=tuple(asset.to_node() for asset in self.assets),
            internal=tuple(Datum.of(*each) for each in internal.items()),
        )

    @functools.cached_property
    def digest(self) -> str:
        """Of everything that the engine is given."""
        files = [(each.position, each.path, each.digest) for each in self.assets]
        digest = hashlib.sha256(ascii((len(self.calls), self.rendering, files)).encode())
        digest.update(self.calls)
        return digest.hexdigest()

    def continues(self, earlier: History) -> bool:
        """Whether this is `earlier` with more calls after it."""
        count = len(earlier.assets)
        return (
            self.calls.startswith(earlier.calls)
            and self.assets[:count] == earlier.assets
            and all(each.position >= len(earlier.calls) for each in self.assets[count:])
        )
