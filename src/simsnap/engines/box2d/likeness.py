"""Tells a snapshot of another scene from one of a run that has since changed its bodies.

A run may destroy any body, and a build may draw its sizes at random, so this goes by the oldest
bodies alone and refuses only worlds that differ in several ways at once.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import takewhile
from typing import NamedTuple

from simsnap.capture.adapter import Unlike
from simsnap.engines.box2d.contents import Contents
from simsnap.engines.box2d.shapes import Shape

import numpy as np


class _Body(NamedTuple):
    #: Its first leaf in the broad phase. Worlds number these alike until one is destroyed.
    leaf: int
    is_static: bool
    shapes: frozenset[str]
    joints: frozenset[str]


def require_alike(saved: Contents, live: Contents) -> None:
    """Raise Unlike if the code that built `live` hardly built `saved`."""
    theirs, ours = _bodies(saved), _bodies(live)
    pairs = list(takewhile(lambda two: two[0].leaf == two[1].leaf, zip(theirs, ours, strict=False)))
    if not pairs or pairs[0][0].leaf != 0:
        return
    moving = [(one, other) for one, other in pairs if not (one.is_static or other.is_static)]
    if len(pairs) > 1 and _all_have_other_shapes(pairs):
        difference = "each of their oldest bodies has another kind of shape"
    elif moving and _all_have_other_shapes(moving) and _differ_in_gravity(saved, live):
        difference = "their gravity differs, and so do the shapes of all their oldest moving bodies"
    elif _has_foreign_kind(pairs, theirs, ours) and _sizes(saved).isdisjoint(_sizes(live)):
        difference = "they have no shape in common, and their oldest bodies are of other kinds"
    else:
        return
    raise Unlike(f"the saved b2World seems to be of another scene than this one: {difference}")


def _bodies(contents: Contents) -> list[_Body]:
    """Those that are in the broad phase, oldest first."""
    joints = defaultdict(set)
    for joint in contents.joints:
        for index in joint.bodies:
            joints[index].add(joint.record.layout.classname)
    return [
        _Body(
            int(body.fixtures[0].proxies["node"][0]),
            body.record["type"] == "static",
            frozenset(fixture.shape.record.layout.classname for fixture in body.fixtures),
            frozenset(joints[index]),
        )
        for index, body in enumerate(contents.bodies)
        if body.fixtures and len(body.fixtures[0].proxies)
    ]


def _all_have_other_shapes(pairs: list[tuple[_Body, _Body]]) -> bool:
    return all(one.shapes.isdisjoint(other.shapes) for one, other in pairs)


def _differ_in_gravity(saved: Contents, live: Contents) -> bool:
    return not np.array_equal(saved.header["gravity"], live.header["gravity"])


def _has_foreign_kind(
    pairs: list[tuple[_Body, _Body]], theirs: list[_Body], ours: list[_Body]
) -> bool:
    """Whether one of the paired bodies is of a kind that the other world lacks altogether."""
    in_both = {body[1:] for body in theirs} & {body[1:] for body in ours}
    return any(body[1:] not in in_both for pair in pairs for body in pair)


def _sizes(contents: Contents) -> set[bytes]:
    return {_size(fixture.shape) for fixture in contents.fixtures()}


def _size(shape: Shape) -> bytes:
    names = shape.record.layout.fields.keys() & {"radius", "vertex1", "vertex2", "vertices"}
    return b"".join(shape.record[name].tobytes() for name in sorted(names)) + shape.chain.tobytes()
