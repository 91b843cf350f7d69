"""Reads a model's table from an untrusted tree. Compiling the model checks its values."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.nodes import check_layout, component, require
from simsnap.engines.dm_control.document import Row, Table
from simsnap.engines.dm_control.rebuild import CLASSES
from simsnap.model.tree import Node


def read_table(node: Node) -> Table:
    check_layout(node, "PyMJCF", 1)
    elements = component(node, "elements")
    columns = [elements.value(name, tuple) for name in Row._fields]
    count = len(columns[0])
    require(count and {*map(len, columns)} == {count}, "elements", "has columns of other lengths")
    rows = tuple(map(Row, *columns))
    for index, row in enumerate(rows):
        is_placed = type(row.parent) is int and (
            0 <= row.parent < index if index else row.parent == -1
        )
        require(is_placed, "elements.parent")
        is_known = type(row.tag) is type(row.classname) is str and (
            row.classname in CLASSES or not index
        )
        require(is_known, "elements.classname", "is not a class of element")
        require(_are_named(row.values, 1, (str, int, float)), "elements.values", "are not values")
        require(_are_links(row.links, 1, count), "elements.links", "lead nowhere")
    names = node.value("names", tuple)
    require(_are_links(names, 2, count), "names", "lead nowhere")
    return Table(rows, names, node.value("revision", int))


def _are_named(entries: Any, names: int, kinds: tuple[type, ...]) -> bool:
    """Whether each entry is so many strings, and then a value of one of the `kinds`."""
    return type(entries) is tuple and all(
        type(each) is tuple and [*map(type, each[:-1])] == [str] * names and type(each[-1]) in kinds
        for each in entries
    )


def _are_links(entries: Any, names: int, rows: int) -> bool:
    return _are_named(entries, names, (str, int)) and all(
        type(each[-1]) is str or 0 <= each[-1] < rows for each in entries
    )
