"""Turns a spec's description into a node of the tree."""

from __future__ import annotations

from simsnap.engines._kit.nodes import data_of
from simsnap.engines.mujoco.encode import LAYOUT
from simsnap.engines.mujoco.spec.tables import Description
from simsnap.model.tree import Component, Datum


def spec_node(spec: Description) -> Component:
    """A component for each table that has rows."""
    tables = (
        Component(name, "table", data_of(spec.tables[name]))
        for name in filter(spec.count, spec.tables)
    )
    return Component(
        "",
        "MjSpec",
        data=(
            Datum.of("assets", tuple((name, bytes(each)) for name, each in spec.assets.items())),
            Datum.of("override_assets", spec.override_assets),
            Datum.of("configs", spec.configs),
        ),
        components=tuple(tables),
        internal=(LAYOUT, Datum.of("obstacle", spec.obstacle)),
    )
