"""Pymunk 7 hands out views of its own dicts, such as `Space.bodies` and `Body.shapes`.

If the simulation holds a view, the general walk captures the dict behind it. A link from the
dict's owner then makes both share one dict again after a restore from a tree.
"""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Loader, Writer
from simsnap.engines._kit.nodes import damaged
from simsnap.engines.pymunk.variant import CHIPMUNK
from simsnap.model.tree import Link, Node

import pymunk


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


def _dicts(obj: Any) -> tuple[tuple[str, Any, str], ...]:
    if CHIPMUNK:
        return ()
    shapes = ("viewed shapes", obj, "_shapes")
    if isinstance(obj, pymunk.Body):
        return shapes, ("viewed constraints", obj._constraints, "data")
    return shapes, ("viewed constraints", obj, "_constraints"), ("viewed bodies", obj, "_bodies")
