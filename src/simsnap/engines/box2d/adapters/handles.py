"""Proxies that point into a world: bodies, fixtures, joints, contacts and their members."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import damaged, data_of, find_link
from simsnap.engines.box2d import _native, address_map
from simsnap.engines.box2d.compat import GATE
from simsnap.engines.box2d.decode import check_version
from simsnap.engines.box2d.encode import VERSIONED
from simsnap.model.errors import UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Link, Node

import Box2D

_TARGET, _DESTROYED = "target", "destroyed"


class ProxyAdapter(Adapter):
    """For any of the binding's classes."""

    hidden = frozenset({"this"})
    fixed = False

    def engine(self, obj: Any, state: Any) -> Engine:
        return GATE.engine()


class HandleAdapter(ProxyAdapter):
    """A handle has no state. In the tree it is a link, or marked as destroyed."""

    owner = staticmethod(_native.owner)

    def __init__(self, stock: type) -> None:
        self.stock = stock

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        address = _native.address(obj)
        world = saved_world(address, writer)
        if world is None and self.owner(obj) is not None:
            raise UnsupportedError(
                f"this {self.stock.__name__} belongs to a b2World that was excluded; exclude it too"
            )
        exists = world and world.knows(obj) and world.has(address, self.stock.__name__)
        link = writer.link(_TARGET, address) if exists else None
        internal = data_of({**VERSIONED, _DESTROYED: not link})
        return Component("", self.stock.__name__, links=(link,) if link else (), internal=internal)

    def check(self, obj: Any, node: Node) -> None:
        check_version(node)
        if not is_handle(node):
            raise damaged(f"this {self.stock.__name__} points nowhere")

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        link = None if _destroyed(node) else find_link(node, _TARGET)
        address = follow(link, self.stock, loader) if link else 0
        # A proxy is never pointed elsewhere, since its address is its hash.
        if type(obj) is self.stock and _native.address(obj) == address:
            return obj
        return _native.proxy(self.stock, address)

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        return _native.transfer_proxy(self.stock, twin, obj, twins)


def is_handle(node: Node) -> bool:
    """Whether `HandleAdapter` described it."""
    destroyed = _destroyed(node)
    return destroyed is True or (destroyed is False and find_link(node, _TARGET) is not None)


def _destroyed(node: Node) -> Any:
    """Among the data, an attribute of the user's could have that name."""
    return next((each.value for each in node.internal if each.name == _DESTROYED), None)


def saved_world(address: int, writer: Writer) -> address_map.SavedWorld | None:
    """The world that has `address`, as it was saved. None if it is gone or was left out."""
    if (world := _native.world_at(address)) is None:
        return None
    try:
        state = writer.state_of(world)
    except KeyError:
        return None
    return address_map.saved(world, state[0])


def follow(link: Link, cls: type, loader: Loader) -> int:
    """The address that an untrusted link leads to, which must be that of a `cls`."""
    owner, address = loader.follow(link)
    if isinstance(owner, Box2D.b2World) and owner.thisown:
        fits = address_map.loaded[owner].has(address, cls.__name__)
    else:
        fits = cls is Box2D.b2Shape and isinstance(owner, cls)
    if not fits:
        raise damaged(f"the link {link.name!r} does not lead to a {cls.__name__}")
    return address
