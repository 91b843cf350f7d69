"""Turns a model's table into a node of the tree, with a datum for each column."""

from __future__ import annotations

from simsnap.engines._kit.nodes import data_of
from simsnap.engines.dm_control.document import Row, Table
from simsnap.model.tree import Component


def table_node(table: Table) -> Component:
    columns = dict(zip(Row._fields, zip(*table.rows, strict=True), strict=True))
    elements = Component("elements", "table", data_of(columns))
    internal = data_of({"layout": 1, "names": table.names, "revision": table.revision})
    return Component("", "", components=(elements,), internal=internal)
