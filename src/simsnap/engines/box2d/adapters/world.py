"""`b2World`: its memory is copied for a restore in place, and read as fields for the tree."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Loader, Unlike, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines.box2d import _native, address_map
from simsnap.engines.box2d.adapters.handles import HandleAdapter, is_handle
from simsnap.engines.box2d.binding import construct
from simsnap.engines.box2d.decode import decode_world
from simsnap.engines.box2d.encode import encode_world
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

import Box2D

#: What `check` parsed for each world, until `load` takes it.
_checked: weakref.WeakKeyDictionary[Any, tuple[Node, _native.Contents]] = (
    weakref.WeakKeyDictionary()
)


class WorldAdapter(HandleAdapter):
    """The state is the native one with the references, or None for a handle like `body.world`."""

    is_world = True
    hidden = frozenset({"this", "_b2World__data"})

    save = staticmethod(_native.save_world)
    ready = staticmethod(_native.ready_world)
    restore = staticmethod(_native.restore_world)
    held = staticmethod(_native.user_data)

    def __init__(self) -> None:
        super().__init__(Box2D.b2World)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        if state is None:
            return super().describe(obj, state, writer)
        return encode_world(address_map.saved(obj, state[0]).contents)

    def check(self, obj: Any, node: Node) -> None:
        if is_handle(node):
            return super().check(obj, node)
        if obj is None or not obj.thisown:
            raise MismatchError(
                "the snapshot has a b2World here and the simulation has none; "
                "build the simulation with the code that built the saved one"
            )
        contents = decode_world(node)
        _checked[obj] = node, contents
        if difference := contents.difference_from(obj):
            raise Unlike(
                f"the saved b2World seems to be of another scene than this one: {difference}"
            )

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if is_handle(node):
            return super().load(obj if obj is None or not obj.thisown else None, cls, node, loader)
        checked, contents = _checked.pop(obj, (None, None))
        if contents is None or checked is not node:
            contents = decode_world(node)
        contents.rebuild(obj)
        address_map.loaded[obj] = address_map.AddressMap(obj, contents)
        return obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        if not is_handle(node) and isinstance(references, Mapping):
            _native.attach(obj, dict(references))

    def blank(self, obj: Any) -> Any:
        return construct(type(obj), Box2D.b2World) if obj.thisown else None

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        if state is None:
            return super().transfer(twin, obj, state, twins)
        if twin is None:
            twin = self.blank(obj)
        memory, references = state
        if twin is obj or not twin.thisown or not _native.transfer_world(twin, obj, memory):
            return NotImplemented
        if references:
            # User data may be a proxy that is waiting for this world.
            twins.after(
                lambda: _native.attach(twin, {key: twins[each] for key, each in references.items()})
            )
        return twin

    def addresses(self, obj: Any, state: Any) -> Mapping[int, str | None]:
        return {} if state is None else address_map.saved(obj, state[0]).paths

    def locate(self, obj: Any, part: str) -> int:
        return address_map.loaded[obj].addresses[part]
