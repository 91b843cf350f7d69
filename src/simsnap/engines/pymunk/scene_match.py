"""Tells, where that can be told, that a tree is of another scene than the space that it is for.

A run may create and destroy anything, and a reset may make a new space with random contents. So
other sizes or counts of shapes prove nothing. The engine numbers shapes as they are added, and
what counts is that those with the same numbers are of other kinds.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from simsnap.capture.adapter import Unlike
from simsnap.engines._kit.records import Record
from simsnap.engines.pymunk.decode import own_data
from simsnap.engines.pymunk.layout import SHAPES
from simsnap.engines.pymunk.roster import Roster, history_of
from simsnap.engines.pymunk.saved_state import SpaceState
from simsnap.model.errors import FormatError
from simsnap.model.tree import Node

import numpy as np

_FEWEST_SHAPES, _MOST_SHAPES = 2, 32  # A single shape is too little to go by.


class _Shape(NamedTuple):
    number: int
    kind: str
    is_static: bool
    size: float
    material: tuple[float, float]

    @classmethod
    def of(cls, kind: str, values: Record, is_static: bool) -> _Shape:
        size = math.dist(values["a"], values["b"]) if kind == "segment" else values["area"]
        material = values["friction"], values["elasticity"]
        return cls(values["_hashid"], kind, is_static, size, material)

    @property
    def sort(self) -> str:
        return f"static {self.kind}" if self.is_static else self.kind


def require_alike(
    live: SpaceState, node: Node, referenced: Mapping[str, Any], is_root: bool
) -> None:
    """Raise Unlike if the space in `node` is hardly one that the live one's code made."""
    try:
        saved = _saved_shapes(node, referenced)
    except FormatError:
        return  # The check of the shape's own node names the fault and its path.
    if pairs := _unlike_pairs(saved, node.value("gravity", tuple), live, is_root):
        theirs, ours = map(_listed, zip(*pairs, strict=True))
        raise Unlike(
            f"the oldest shapes of the saved space are {theirs}, but those of this one are {ours}; "
            "this seems to be a snapshot of another scene"
        )


def may_be_unlike(saved: SpaceState, space: Any) -> bool:
    """True wherever `require_alike` could refuse the tree of a snapshot in memory."""
    live = history_of(space).roster() or Roster(space)
    oldest = saved.roster.names["shape_names"][:_MOST_SHAPES]
    theirs, ours = saved.roster.numbered, live.numbered
    if all(type(theirs[name]) is type(ours[name]) for name in oldest if name in ours):
        return False
    tables = saved.tables()
    shapes, gravity = _live_shapes(saved, tables), tables["settings"]["gravity"]
    return bool(_unlike_pairs(shapes, gravity, SpaceState.of(space), is_root=True))


def _unlike_pairs(
    saved: list[_Shape], gravity: Any, live: SpaceState, is_root: bool
) -> list[tuple[_Shape, _Shape]]:
    """The shapes with the same numbers if they speak of another scene, and else none."""
    tables = live.tables()
    built = _live_shapes(live, tables)
    by_number = {shape.number: shape for shape in built}
    pairs = [(each, by_number[each.number]) for each in saved if each.number in by_number]
    if len(pairs) < _FEWEST_SHAPES or not _are_other_kinds(pairs):
        return []
    # No reset can replace the root, so the shapes of a fresh build were in the saved space too.
    if is_root and not tables["counters"]["stamp"]:
        return pairs
    has_material = gravity == tables["settings"]["gravity"] and _share(saved, built, "material")
    return [] if has_material or _share(saved, built, "size") else pairs


def _static_shapes(static_bodies: np.ndarray, body_shapes: np.ndarray) -> set[int]:
    return set(body_shapes[np.isin(body_shapes[:, 0], static_bodies), 1].tolist())


def _saved_shapes(node: Node, referenced: Mapping[str, Any]) -> list[_Shape]:
    static = _static_shapes(
        node.array("static_bodies", np.int32, (None, 1)),
        node.array("body_shapes", np.int32, (None, 2)),
    )
    shapes = []
    for at, name in enumerate(node.value("shape_names", tuple)[:_MOST_SHAPES]):
        if not isinstance(found := referenced.get(name), Node):
            continue
        found = own_data(found)
        if (kind := found.value("shape", str)) in SHAPES:
            shapes.append(_Shape.of(kind, SHAPES[kind].layout.parse(found), at in static))
    return shapes


def _live_shapes(live: SpaceState, tables: dict[str, np.ndarray]) -> list[_Shape]:
    static = _static_shapes(tables["static_bodies"], tables["body_shapes"])
    packed = {id(obj): values for obj, values, _ in live.contents()}
    oldest = itertools.product(enumerate(live.roster.members.shapes[:_MOST_SHAPES]), SHAPES.items())
    return [
        _Shape.of(name, Record(kind.layout, packed[id(shape)]), at in static)
        for (at, shape), (name, kind) in oldest
        if isinstance(shape, kind.base) and id(shape) in packed
    ]


def _are_other_kinds(pairs: list[tuple[_Shape, _Shape]]) -> bool:
    """Each side has a kind that the other lacks, or scenery stands where the other has a body."""
    theirs, ours = ({shape.kind for shape in side} for side in zip(*pairs, strict=True))
    first, second = pairs[0]
    is_swapped = first.kind != second.kind and first.is_static != second.is_static
    return is_swapped or not (theirs <= ours or ours <= theirs)


def _share(first: list[_Shape], second: list[_Shape], trait: str) -> bool:
    theirs, ours = (
        {(each.sort, getattr(each, trait)) for each in side} for side in (first, second)
    )
    return not theirs.isdisjoint(ours)


def _listed(shapes: Iterable[_Shape]) -> str:
    return " and ".join(dict.fromkeys(f"{shape.sort}s" for shape in shapes))
