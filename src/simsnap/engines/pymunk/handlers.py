"""Collision handlers. Their callbacks are plain attributes; their space answers for the rest."""

from __future__ import annotations

import struct
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.engines.pymunk import fields, layout
from simsnap.engines.pymunk.listing import WILDCARD
from simsnap.engines.pymunk.records import Record
from simsnap.engines.pymunk.tree import reference
from simsnap.model.tree import Component, Node

import pymunk
from pymunk._chipmunk_cffi import ffi

CLASSNAME = "cpCollisionHandler"


class HandlerAdapter(Adapter):
    hidden = frozenset({"_userData", "_handler", "_space"})
    fixed = False

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # Always a new one: the one that was here may still serve a space outside the snapshot.
        handler: Any = object.__new__(cls)
        handler._userData = ffi.new_handle(handler)
        return handler


class PublicHandlerAdapter(HandlerAdapter):
    """Pymunk 6 hands its handlers to the user, who may hold one and not its space."""

    def save(self, obj: Any) -> tuple[None, References]:
        return None, {"space": obj._space}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        space = reference(loader, node, "space", pymunk.Space)
        if getattr(obj, "_space", None) is space:
            return obj
        handler = super().load(obj, cls, node, loader)
        handler._space, handler._handler = space, ffi.new(f"{CLASSNAME} *")
        return handler


def encode_handler(words: list[int]) -> Component:
    record = _record(*words[:2])
    values = record.decode(struct.pack("7Q", *words))
    data, internal = (record.data(values, internal=each) for each in (False, True))
    return Component("collision types", CLASSNAME, data, internal=internal)


def decode_handler(node: Node, handler: Any) -> list[int]:
    """The engine's structure, as words."""
    types = struct.unpack_from("2Q", fields.HANDLER.encode(node))
    handle = 0 if layout.CLOSURES else fields.address_of(handler._userData)
    return [*struct.unpack("6Q", _record(*types).encode(node)), handle]


def _record(type_a: int, type_b: int) -> Record:
    is_wildcard = (type_a == WILDCARD) != (type_b == WILDCARD)
    return fields.WILDCARD_HANDLER if is_wildcard else fields.HANDLER
