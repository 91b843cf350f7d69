"""A journal as it stands in the tree, with the fields that follow it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet.assets import Asset
from simsnap.engines.pybullet.calls import LONGEST_TEXT
from simsnap.engines.pybullet.fields.table import Tables
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import Component, Datum, Node

import numpy as np

# The first has only calls, and no record after `carried`. The second has no counters.
_LAYOUTS = 1, 2, 3


@dataclass(frozen=True, eq=False)
class History:
    """All that a replay needs."""

    calls: bytes
    rendering: bytes
    assets: tuple[Asset, ...]
    search_path: bytes
    spans_resets: bool
    #: If there are any, `calls` only build the world.
    fields: Tables
    #: The process-wide counters at the end. None leaves them as the calls do.
    counters: tuple[int, int] | None = None
    #: `calls` go on from a world that was built before simsnap was imported.
    starts_midway: bool = False

    @classmethod
    def of(cls, state: _native.State) -> History:
        """With every call. The state's journal must have no gap."""
        assets = tuple(Asset.of(*each) for each in state.files())
        calls, rendering = state.calls(), state.rendering()
        return cls(
            calls, rendering, assets, state.search_path, state.spans_resets, {}, state.counters
        )

    @classmethod
    def from_world(cls, world: Node) -> History:
        node = next((each for each in world.components if each.name == "journal"), None)
        if node is None:
            raise FormatError("the PyBullet world has no journal; use another snapshot")
        layout = node.value("layout", int)
        if layout not in _LAYOUTS:
            raise MismatchError(f"the journal has layout {layout}; update simsnap")
        tables = [part for part in world.components if part.name == "fields"]
        history = cls(
            node.array("calls", np.uint8, (None,)).tobytes(),
            node.value("rendering", bytes),
            tuple(map(Asset.from_node, node.components)),
            node.value("search_path", bytes),
            node.value("spans_resets", bool),
            {
                each.name: part.value(each.name, np.ndarray)
                for part in tables
                for each in part.internal
            },
            tuple(node.array("counters", np.int32, (2,)).tolist()) if layout > 2 else None,
            layout > 2 and node.value("starts_midway", bool),
        )
        # JSON files have no checksum of their own.
        if history.digest != node.value("sha256", str) or len(history.search_path) > LONGEST_TEXT:
            raise FormatError("PyBullet's journal is damaged; use another snapshot")
        return history

    def to_nodes(self) -> tuple[Component, ...]:
        internal = {
            "layout": _LAYOUTS[-1],
            "calls": np.frombuffer(self.calls, np.uint8),
            "rendering": self.rendering,
            "search_path": self.search_path,
            "spans_resets": self.spans_resets,
            "counters": np.array(self.counters, np.int32),
            "starts_midway": self.starts_midway,
            "sha256": self.digest,
        }
        journal = Component(
            "journal",
            "Journal",
            components=tuple(asset.to_node() for asset in self.assets),
            internal=tuple(Datum.of(*each) for each in internal.items()),
        )
        tables = tuple(Datum.of(*each) for each in self.fields.items())
        return (journal, Component("fields", "Fields", internal=tables)) if tables else (journal,)

    # Not a `cached_property`: in Python 3.11 it has a lock, which a forked trial may find held.
    @property
    def digest(self) -> str:
        """Of everything that the engine is given."""
        files = [(each.position, each.path, each.digest) for each in self.assets]
        digest = hashlib.sha256(ascii((len(self.calls), self.rendering, files)).encode())
        digest.update(self.calls)
        if self.counters:
            digest.update(ascii((self.counters, self.starts_midway)).encode())
        for name, table in self.fields.items():
            digest.update(ascii((name, table.dtype.str, table.shape)).encode() + table.tobytes())
        return digest.hexdigest()

    def continues(self, earlier: History) -> bool:
        """Whether this is `earlier` with more calls after it."""
        count = len(earlier.assets)
        return (
            self.calls.startswith(earlier.calls)
            and self.assets[:count] == earlier.assets
            and all(each.position >= len(earlier.calls) for each in self.assets[count:])
        )
