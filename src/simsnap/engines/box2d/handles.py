"""Proxies that point into a world: bodies, fixtures, joints, contacts and their members."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Loader, Writer
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.binding import ProxyAdapter
from simsnap.engines.box2d.directory import Decoded, decoded, loaded
from simsnap.engines.box2d.records import VERSIONED, check_version, damaged
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Component, Datum, Link, Node

import Box2D

_TARGET = "target"


class HandleAdapter(ProxyAdapter):
    """A handle has no state. In the tree it is a link, or marked as destroyed."""

    def __init__(self, stock: type) -> None:
        self.stock = stock

    def owner(self, obj: Any) -> Any:
        return None if _native.is_retired(obj) else _native.owner(obj)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        link = None
        if (world := saved_world(obj, writer)) and id(obj) not in world.retired_ids:
            address = _native.address(obj)
            if world.directory.has(address, self.stock.__name__):
                link = writer.link(_TARGET, address)
        return Component(
            "",
            self.stock.__name__,
            data=() if link else (Datum.of("destroyed", True),),
            links=(link,) if link else (),
            internal=tuple(Datum.of(*each) for each in VERSIONED.items()),
        )

    def check(self, obj: Any, node: Node) -> None:
        check_version(node)
        if not is_handle(node):
            raise damaged(f"this {self.stock.__name__} points nowhere")

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        link = find_link(node, _TARGET)
        address = follow(link, self.stock, loader) if link else 0
        # A proxy is never pointed elsewhere, since its address is its hash.
        if type(obj) is self.stock and _native.address(obj) == address:
            return obj
        return _native.proxy(self.stock, address)


def is_handle(node: Node) -> bool:
    """Whether `HandleAdapter` described it."""
    return find_link(node, _TARGET) is not None or node.get("destroyed") is True


def find_link(node: Node, name: str) -> Link | None:
    return next((link for link in node.links if link.name == name), None)


def saved_state(proxy: Any, writer: Writer) -> _native.State | None:
    """The saved state of the world that `proxy` points into. None if that world is gone."""
    if (world := _native.owner(proxy)) is None:
        return None
    try:
        state: _native.State = writer.state_of(world)[0]
    except KeyError:
        if _native.is_retired(proxy):
            return None
        raise UnsupportedError(
            f"this {type(proxy).__name__} is part of a b2World that is not in the simulation; "
            "put the world in it too"
        ) from None
    return state


def saved_world(proxy: Any, writer: Writer) -> Decoded | None:
    state = saved_state(proxy, writer)
    return None if state is None else decoded(_native.owner(proxy), state)


def follow(link: Link, cls: type, loader: Loader) -> int:
    """The address that an untrusted link leads to, which must be that of a `cls`."""
    owner, address = loader.follow(link)
    if isinstance(owner, Box2D.b2World) and owner.thisown:
        fits = loaded[owner].has(address, cls.__name__)
    else:
        fits = cls is Box2D.b2Shape and isinstance(owner, cls)
    if not fits:
        raise damaged(f"the link {link.name!r} does not lead to a {cls.__name__}")
    return address
