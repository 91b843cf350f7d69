"""Reads a spec's description from an untrusted tree."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.nodes import check_layout, require, require_within
from simsnap.engines.mujoco.spec.hidden_layout import CARRIED, offsets
from simsnap.engines.mujoco.spec.layout import default_members, kinds
from simsnap.engines.mujoco.spec.memory import CONTAINERS
from simsnap.engines.mujoco.spec.tables import Description, Table, fields, relations, table_names
from simsnap.model.tree import Node

import numpy as np

# Elements that were deleted since the last compilation may leave addresses beyond the others'.
_MOST_DELETED = 1 << 10
# A spec does not say how many numbers a delayed sensor reads. This is taken as the most.
_WIDEST_SAMPLE = 64


def read_spec(node: Node) -> Description:
    """The description in an untrusted tree. Compiling checks its values."""
    check_layout(node, "MuJoCo", 1)
    found = {component.name: component for component in node.components}
    assets, configs = node.value("assets", tuple), node.value("configs", tuple)
    require(all(_is_pair(each, bytes) for each in assets), "assets", "are not names and bytes")
    for config in configs:
        is_valid = isinstance(config, tuple) and all(_is_pair(each, str) for each in config)
        require(is_valid, "configs", "are not pairs of text")
    spec = Description(
        {name: _table(name, found.get(name)) for name in table_names()},
        dict(assets),
        node.value("override_assets", bool),
        configs,
        node.value("obstacle", str),
    )
    require(spec.count("spec") == 1, "spec", "is not one row")
    if not spec.flag("is_attached"):
        _check_relations(spec)
    return spec


def _is_pair(pair: Any, second: type) -> bool:
    return isinstance(pair, tuple) and list(map(type, pair)) == [str, second]


def _table(name: str, node: Node | None) -> Table:
    columns = {leaf.name: leaf.kind for leaf in fields(name) if not leaf.is_plugin}
    columns |= dict.fromkeys(relations(name), np.dtype(np.intc))
    table: Table = {}
    for column, kind in columns.items():
        if node and column.startswith(CARRIED) and node.get(column) is None:
            continue  # It stays as compiling leaves it.
        if isinstance(kind, str):
            table[column] = node.value(column, tuple) if node else ()
            require(all(_fits(each, kind) for each in table[column]), column, f"is no {kind}")
        elif node:
            table[column] = node.array(column, kind.base, (None, *kind.shape))
        else:
            table[column] = np.zeros(0, kind)
    require(len(set(map(len, table.values()))) == 1, name, "has columns of different lengths")
    return table


def _fits(value: Any, kind: str) -> bool:
    item = str if kind == "mjStringVec" else bytes
    return type(value) is CONTAINERS[kind] and (
        not isinstance(value, tuple) or all(type(each) is item for each in value)
    )


def _check_relations(spec: Description) -> None:
    tables = spec.tables
    require(spec.count("bodies") and spec.count("defaults"), "bodies", "lack the world")
    require(len(spec.configs) == spec.count("plugins"), "configs", "do not fit the plugins")
    for name in default_members():
        require(spec.count(name) == spec.count("defaults"), name, "does not fit the defaults")
    for name, table in tables.items():
        for column, other in relations(name).items():
            is_required = name == "wraps" or (column == "parent" and name in kinds())
            rows = table[column][1:] if name == "bodies" and is_required else table[column]
            require_within(f"{name}.{column}", rows, 0 if is_required else -1, spec.count(other))
    for name in ("bodies", "defaults"):
        require(tables[name]["parent"] < np.arange(spec.count(name)), name, "are out of order")
    outer = np.append(tables["frames"]["frame"], -1)
    for _ in range(len(outer).bit_length()):
        outer = outer[outer]
    require(outer == -1, "frames", "are inside themselves")
    samples = (tables[name].get("nsample", ()) for name in ("actuators", "sensors"))
    history = sum(2 + int(each) * _WIDEST_SAMPLE for column in samples for each in column)
    for name, columns in offsets().compiled.items():
        for column in columns.keys() & tables[name]:
            end = (
                history if column.startswith("history") else 7 * spec.count(name)
            ) + _MOST_DELETED
            require_within(f"{name}.{column}", tables[name][column], -1, end)
