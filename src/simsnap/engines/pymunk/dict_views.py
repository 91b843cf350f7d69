"""Pymunk 7 hands out views of its own dicts, such as `Space.bodies` and `Body.shapes`.

If the simulation holds a view, the general walk captures the dict behind it. A link from the
dict's owner then makes both share one dict again after a restore from a tree.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from simsnap.capture.adapter import Loader, NeedsTree, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import damaged
from simsnap.engines.pymunk.variant import CHIPMUNK
from simsnap.model.tree import Link, Node

import pymunk

_SHAPES, _CONSTRAINTS = operator.attrgetter("_shapes"), operator.attrgetter("_constraints.data")


def encode_views(obj: Any, writer: Writer) -> tuple[Link, ...]:
    """Links to those of a space's or a body's dicts that were captured."""
    links = (writer.link_to(name, vars(holder)[key]) for name, holder, key in _dicts(obj))
    return tuple(filter(None, links))


def decode_views(obj: Any, node: Node, loader: Loader) -> None:
    """Give an emptied space or body the dicts that its node links to."""
    links = {link.name: link for link in node.links}
    for name, holder, key in _dicts(obj):
        if name in links:
            if type(shared := loader.linked(links[name])) is not dict:
                raise damaged(f"{name!r} is not a dict")
            vars(holder)[key] = shared


def transfer_views(owners: Sequence[Any], twins: Twins) -> None:
    """The same for the twins of a space, or of bodies."""
    if CHIPMUNK or not owners:
        return
    # There is seldom a view of a body's dicts, and this finds that out at a tenth of the cost.
    dicts = itertools.chain(map(_SHAPES, owners), map(_CONSTRAINTS, owners))
    if isinstance(owners[0], pymunk.Body) and not any(map(twins.__contains__, dicts)):
        return
    for owner in owners:
        for (_, holder, key), (_, twin, _) in zip(_dicts(owner), _dicts(twins[owner]), strict=True):
            if (viewed := vars(holder)[key]) in twins and twins[viewed] is not vars(twin)[key]:
                if twins.partner_of(viewed) is not None:
                    raise NeedsTree("the instance has a view of something else at that place")
                vars(twin)[key] = twins[viewed]


def _dicts(obj: Any) -> tuple[tuple[str, Any, str], ...]:
    if CHIPMUNK:
        return ()
    shapes = ("viewed shapes", obj, "_shapes")
    if isinstance(obj, pymunk.Body):
        return shapes, ("viewed constraints", obj._constraints, "data")
    return shapes, ("viewed constraints", obj, "_constraints"), ("viewed bodies", obj, "_bodies")
