"""Tells SOFA's members of a root from the Python objects, which follow them in each list."""

from __future__ import annotations

import dataclasses

from simsnap.engines._kit.nodes import data_of
from simsnap.model.tree import Node

_COUNTS = "own members"
_KINDS = ("data", "links", "components", "children")


def marked(root: Node) -> Node:
    """With a note of how many members it has."""
    counts = tuple(len(getattr(root, kind)) for kind in _KINDS)
    return dataclasses.replace(root, internal=data_of({_COUNTS: counts}) + root.internal)


def is_marked(root: Node) -> bool:
    """Whether it went through `marked`."""
    return any(datum.name == _COUNTS for datum in root.internal)


def own_part(root: Node) -> Node:
    """Without the members that came after `marked`."""
    counts = zip(_KINDS, root.value(_COUNTS, tuple), strict=True)
    return dataclasses.replace(root, **{kind: getattr(root, kind)[:n] for kind, n in counts})
