"""The adapters for SofaPython3's nodes, components, Data and Links."""

from __future__ import annotations

from typing import Any, NamedTuple

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.builtin.base import Selective, restoring
from simsnap.capture.error_paths import warn_inexact
from simsnap.engines._kit.gate import NATIVE, PUBLIC
from simsnap.engines._kit.nodes import data_of
from simsnap.engines.sofa.live import native_method, public_method, wrappers
from simsnap.engines.sofa.live.library import Library
from simsnap.engines.sofa.live.own_members import is_marked, marked, own_part
from simsnap.engines.sofa.live.public_method import PublicState
from simsnap.engines.sofa.live.scripts import Scripts, muted
from simsnap.engines.sofa.live.state import HeldState, arrays_of
from simsnap.model.errors import MismatchError, UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Node

import numpy as np

_ROUTE = "route"


class _Part(NamedTuple):
    """The state of a node or component that its root answers for."""

    route: wrappers.Route | None


class _Uncopied(Adapter):
    fixed = False

    def blank(self, obj: Any) -> Any:
        raise UnsupportedError(
            "only your code can build a SofaPython3 scene; build another, and restore into that"
        )

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Any) -> Any:
        return NotImplemented


class ObjectAdapter(_Uncopied):
    """A node or a component. One that is in no node holds the state of all that is below it."""

    fallible = is_world = True

    def save(self, obj: Any) -> tuple[Any, References]:
        root = wrappers.root_of(obj)
        if root is not obj:
            return _Part(wrappers.route_to(obj)), {"scene root": root}
        bridge = wrappers.library()
        is_native = isinstance(bridge, Library)
        state = HeldState(wrappers.top_of(obj, bridge)) if is_native else public_method.save(obj)  # type: ignore[arg-type]
        scripts: dict[str, Any] = {}
        for each in _scripts(obj):
            name = f"python:{each.getName()}"
            while name in scripts:
                name += "'"
            scripts[name] = each
        if isinstance(state, HeldState):
            own = (each for each in scripts.values() if wrappers.has_own_class(each))
            state.scripts = {wrappers.top_of(o, state.top.library).address: o for o in own}
        return state, scripts

    def ready(self, obj: Any, state: Any) -> None:
        if isinstance(state, HeldState):
            native_method.ready(state)
        elif isinstance(state, PublicState):
            _warn_of_public_calls(str(wrappers.library()))

    def restore(self, obj: Any, state: Any) -> None:
        if isinstance(state, _Part):
            return
        if isinstance(state, HeldState):
            with muted([*_scripts(obj), *state.scripts.values()]):
                native_method.restore(state)
        else:
            with muted(_scripts(obj)):
                public_method.restore(obj, state)

    def arrays(self, obj: Any) -> dict[str, np.ndarray]:
        bridge = wrappers.library()
        return arrays_of(wrappers.top_of(obj, bridge)) if isinstance(bridge, Library) else {}

    def saved_arrays(self, obj: Any, state: Any) -> dict[str, np.ndarray]:
        return arrays_of(state.top, state.buffers) if isinstance(state, HeldState) else {}

    def engine(self, obj: Any, state: Any) -> Engine:
        is_native = isinstance(wrappers.library(), Library)
        return Engine("SOFA", wrappers.version(), tier=NATIVE if is_native else PUBLIC)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        if isinstance(state, _Part):
            return Component("", "", internal=data_of({_ROUTE: state.route or ()}))
        return native_method.describe(state) if isinstance(state, HeldState) else marked(state.tree)

    def check(self, obj: Any, node: Node) -> None:
        if _is_part(node):
            return
        if not is_marked(node):
            raise UnsupportedError(
                "this snapshot is of an XML scene, or a file of SOFA's proposal; restore it into a "
                "scene from `simsnap.sofa.load`"
            )
        if obj is None:
            raise MismatchError("the simulation lacks this SOFA object; build it before restoring")
        if reason := _why_public(node):
            _warn_of_public_calls(reason)
        else:
            native_method.check(node)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if _is_part(node):
            route = node.value(_ROUTE, tuple)
            root = loader.reference(node, "scene root")
            found = wrappers.follow(root, route) if route else obj
            if type(found) is not cls:
                raise MismatchError(f"the scene has no {cls.__name__} in the place of this one")
            return found
        bridge = wrappers.library()
        if isinstance(bridge, Library) and not _why_public(node):
            top = wrappers.top_of(obj, bridge)
            scripts = Scripts(obj, top, restoring(loader).allowed_code.cls)
            with muted(_scripts(obj)), scripts:
                native_method.load(top, node, scripts)
        else:
            # The bridge's tree has a component that is in no scene below a node.
            is_lent = not (wrappers.is_node(obj) or node.get("digest") is None)
            public_method.load(obj, node.components[0] if is_lent else own_part(node))
        return obj


class RootAdapter(ObjectAdapter):
    """The root of a scene that runs, which is written to whoever else holds it."""

    fixed = True


class NodeAdapter(ObjectAdapter, Selective):
    """Leaves roots to `RootAdapter`."""

    exempt_adapter = RootAdapter()

    def is_exempt(self, obj: Any) -> bool:
        return not len(obj.parents) and any("Loop" in each.getClassName() for each in obj.objects)


class FieldAdapter(_Uncopied):
    """A Data or a Link, whose value is saved with its owner."""

    hidden = None

    def save(self, obj: Any) -> tuple[str, References]:
        is_data = isinstance(obj, wrappers.core().Data)
        return obj.getName(), {"owner": obj.getOwner() if is_data else obj.getOwnerBase()}

    def describe(self, obj: Any, state: str, writer: Writer) -> Node:
        return Component("", "", data_of({"name": state}))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        owner, name = loader.reference(node, "owner"), node.value("name", str)
        fields = (
            owner.getDataFields() if issubclass(cls, wrappers.core().Data) else owner.getLinks()
        )
        found = next((each for each in fields if each.getName() == name), None)
        if found is None:
            raise MismatchError(f"'{owner.getName()}' has no '{name}'")
        return found


def adapter_for(cls: type) -> Adapter | None:
    """The adapter for one of SofaPython3's classes, or a subclass."""
    core = wrappers.core()
    if issubclass(cls, core.Node):
        return NodeAdapter()
    if issubclass(cls, core.Base):
        return ObjectAdapter()
    return FieldAdapter() if issubclass(cls, (core.Data, core.Link)) else None


def _scripts(top: Any) -> list[Any]:
    return [
        obj for _, obj in wrappers.below(top) if obj is not top and wrappers.has_python_state(obj)
    ]


def _is_part(node: Node) -> bool:
    return any(datum.name == _ROUTE for datum in node.internal)


def _why_public(node: Node) -> str:
    bridge = wrappers.library()
    if isinstance(bridge, str):
        return bridge
    return "it was saved without simsnap's bridge" if node.get("digest") is None else ""


def _warn_of_public_calls(reason: str) -> None:
    warn_inexact(
        "only the Data and Links of this SOFA scene are restored, not its contacts or what its "
        f"components keep to themselves, so the run may not go on exactly: {reason}"
    )
