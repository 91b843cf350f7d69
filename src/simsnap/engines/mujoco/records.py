"""Structs of plain values, to and from the tree."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from simsnap.model.errors import FormatError
from simsnap.model.tree import Component, Datum, Node

import numpy as np

_LAYOUT = 1
LAYOUT = Datum.of("layout", _LAYOUT)


def names(dtype: np.dtype[Any]) -> tuple[str, ...]:
    """A struct's fields, in order; none for any other dtype."""
    return dtype.names or ()


@functools.cache
def counts(dtype: np.dtype[np.void]) -> tuple[str, ...]:
    """The fields that count something."""
    return tuple(name for name in names(dtype) if name[0] == "n" and dtype[name].kind == "i")


def counted(record: np.void) -> dict[str, int]:
    """Their values."""
    return {name: int(record[name]) for name in counts(record.dtype)}


def check_layout(node: Node) -> None:
    """Raise unless this version of simsnap can read the node."""
    if (found := node.value("layout", int)) != _LAYOUT:
        raise FormatError(f"MuJoCo layout {found} is not known; upgrade simsnap")


def part(node: Node, name: str) -> Component:
    """The component that has to be there."""
    for component in node.components:
        if component.name == name:
            return component
    raise FormatError(f"{node.classname} lacks the component {name!r}")


def field_data(record: np.void | np.ndarray, fields: Iterable[str]) -> tuple[Datum, ...]:
    """Fields of a struct, or columns of an array of structs."""
    values = {name: record[name] for name in fields}
    return tuple(
        Datum.of(name, value.copy() if value.ndim else value.item())
        for name, value in values.items()
    )


def read_fields(node: Node, record: np.void | np.ndarray, fields: Iterable[str]) -> None:
    """Fill what `field_data` took from `record`."""
    for name in fields:
        current = record[name]
        if current.ndim:
            record[name] = node.array(name, current.dtype, current.shape)
            continue
        value = node.value(name, type(current.item()))
        if current.dtype.kind in "iu":
            limits = np.iinfo(current.dtype)
            require_within(name, value, limits.min, limits.max + 1)
        record[name] = value


def record_node(name: str, classname: str, record: np.void | np.ndarray) -> Component:
    """A whole struct, or an array of structs by column. Inner structs are sub-components."""
    inner = [field for field in names(record.dtype) if names(record.dtype[field])]
    return Component(
        name,
        classname,
        data=field_data(record, (field for field in names(record.dtype) if field not in inner)),
        components=tuple(record_node(field, classname, record[field]) for field in inner),
    )


def read_record(node: Node, record: np.void | np.ndarray) -> None:
    """Fill `record` from what `record_node` gave."""
    for field in names(record.dtype):
        if names(record.dtype[field]):
            read_record(part(node, field), record[field])
        else:
            read_fields(node, record, [field])


def require(holds: object, name: str, fault: str) -> None:
    """Raise unless `holds` is true throughout."""
    if not np.all(np.asarray(holds)):
        raise FormatError(f"{name} {fault}; the snapshot is damaged, so use another copy")


def require_within(name: str, values: object, low: int, end: object) -> None:
    """Raise unless all values are at least `low` and below `end`."""
    array = np.asarray(values)
    require((array >= low) & (array < np.asarray(end)), name, "is out of range")
