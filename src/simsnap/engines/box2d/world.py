"""`b2World`: its memory is copied for a restore in place, and read as fields for the tree."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from simsnap.capture.adapter import Loader, Writer
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.callbacks import attach_callbacks, detach_callbacks
from simsnap.engines.box2d.contents import Contents, read_contents
from simsnap.engines.box2d.describing import describe_world
from simsnap.engines.box2d.directory import Directory, decoded, loaded
from simsnap.engines.box2d.handles import HandleAdapter, is_handle
from simsnap.engines.box2d.likeness import require_alike
from simsnap.engines.box2d.parsing import parse_world
from simsnap.engines.box2d.rebuilding import rebuild
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

import Box2D

#: What `check` parsed for each world, until `load` takes it.
_checked: weakref.WeakKeyDictionary[Any, tuple[Node, Contents]] = weakref.WeakKeyDictionary()


class WorldAdapter(HandleAdapter):
    """The state is the native one with the references, or None for a handle like `body.world`."""

    is_world = True
    hidden = frozenset({"this", "_b2World__data"})

    save = staticmethod(_native.save_world)
    ready = staticmethod(_native.ready_world)
    restore = staticmethod(_native.restore_world)

    def __init__(self) -> None:
        super().__init__(Box2D.b2World)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        if state is None:
            return super().describe(obj, state, writer)
        return describe_world(decoded(obj, state[0]).contents)

    def check(self, obj: Any, node: Node) -> None:
        if is_handle(node):
            return super().check(obj, node)
        if obj is None or not obj.thisown:
            raise MismatchError(
                "the snapshot has a b2World here and the simulation has none; "
                "build the simulation with the code that built the saved one"
            )
        contents = parse_world(node)
        _checked[obj] = node, contents
        (live, _), _ = _native.save_world(obj)
        require_alike(contents, read_contents(live, _native.address(obj)))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if is_handle(node):
            return super().load(obj if obj is None or not obj.thisown else None, cls, node, loader)
        checked, contents = _checked.pop(obj, (None, None))
        if contents is None or checked is not node:
            contents = parse_world(node)
        detach_callbacks(obj)
        rebuild(obj, contents)
        loaded[obj] = Directory(contents)
        return obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        if is_handle(node) or not isinstance(references, Mapping):
            return
        attach_callbacks(obj, references)
        for name, part in _holders_of_user_data(obj):
            if name in references:
                part.userData = references[name]

    def addresses(self, obj: Any, state: Any) -> Mapping[int, str | None]:
        return {} if state is None else decoded(obj, state[0]).directory.paths

    def locate(self, obj: Any, part: str) -> int:
        return loaded[obj].addresses[part]


def _holders_of_user_data(world: Any) -> Iterator[tuple[str, Any]]:
    """Under the names that the native census gives them. The binding lists the oldest first."""
    for index, body in enumerate(world.bodies):
        yield f"userData of body {index}", body
        for number, fixture in enumerate(body.fixtures):
            yield f"userData of body {index} fixture {number}", fixture
    for index, joint in enumerate(world.joints):
        yield f"userData of joint {index}", joint
