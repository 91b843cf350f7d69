"""Without the bridge: Data, Links and the graph, through SofaPython3's own calls. Not exact."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from simsnap.engines.sofa.live import wrappers
from simsnap.model import paths
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Component, Datum, Link, Node

import numpy as np

# These follow from the graph, or name what SOFA makes while it runs.
_GRAPH_LINKS = ("context", "slaves", "master", "previous", "next", "mapper")
_CONTACTS = ("FrictionContact", "BarycentricPenalityContact", "StickContactConstraint")
_ELEMENTS = ("edges", "triangles", "quads", "tetrahedra", "hexahedra")


class PublicState(NamedTuple):
    """The tree, and each node with the components and children that it had."""

    tree: Node
    members: list[tuple[Any, list[Any], list[Any]]]


def save(top: Any) -> PublicState:
    """Reads no Data that is out of date, since that would run its engine."""
    members = []
    nodes = [top] if wrappers.is_node(top) else []
    for node in nodes:
        components, children = _members(node)
        members.append((node, components, children))
        nodes += children
    return PublicState(_describe(top), members)


def restore(top: Any, state: PublicState) -> None:
    """Into the very objects that were saved."""
    for node, components, children in state.members:
        now, _ = _members(node)
        pairs = enumerate(zip(now, components, strict=False))
        kept = next((at for at, (a, b) in pairs if a is not b), min(len(now), len(components)))
        for component in now[kept:]:
            node.removeObject(component)
        for component in components[kept:]:
            node.addObject(component)
        if _members(node)[1] != children:
            for child in _members(node)[1]:
                node.removeChild(child)
            for child in children:
                node.addChild(child)
    load(top, state.tree)


def load(obj: Any, node: Node, path: str = "/") -> None:
    """Write a tree, which may be the bridge's, into the objects of the same names."""
    _load_values(obj, node, path)
    if not wrappers.is_node(obj):
        return
    components, children = _members(obj)
    for live, saved in ((components, node.components), (children, node.children)):
        for each in _own(saved):
            below = paths.join(path, each.name)
            kind = (each.name, each.classname)
            found = next((o for o in live if (o.getName(), o.getClassName()) == kind), None)
            if found is None:
                raise MismatchError(f"the snapshot has a {kind[1]} at {below} that the scene lacks")
            live.remove(found)
            load(found, each, below)
    for component in components:
        obj.removeObject(component)
    for child in children:
        obj.removeChild(child)


def _members(node: Any) -> tuple[list[Any], list[Any]]:
    """Its components and children, without those of contacts, which SOFA renews in each step."""
    components, follows_contact = [], False
    for component in node.objects:
        is_contact = component.getClassName() in _CONTACTS
        if not (is_contact or follows_contact):
            components.append(component)
        follows_contact = is_contact
    # SOFA notes the file that made a node, unless it made the node itself.
    children = [
        child
        for child in node.children
        if child.getInstanciationFileName() or not _is_contact_node(child)
    ]
    return components, children


def _is_contact_node(node: Any) -> bool:
    kinds = [each.getClassName() for each in node.objects]
    return len(kinds) == 2 and kinds[0] == "MechanicalObject" and kinds[1].endswith("Mapping")


def _own(saved: tuple[Node, ...]) -> Iterator[Node]:
    return (each for each in saved if not each.get("made by"))


def _describe(obj: Any) -> Node:
    data = tuple(
        Datum(each.getName(), each.getValueTypeString(), _value(each))
        for each in obj.getDataFields()
        if not each.isDirty()
    )
    if not wrappers.is_node(obj):
        links = tuple(
            Link(each.getName(), each.getValueTypeString(), each.getValueString())
            for each in obj.getLinks()
        )
        return Component(obj.getName(), obj.getClassName(), data, links)
    components, children = (tuple(map(_describe, each)) for each in _members(obj))
    return Node(obj.getName(), obj.getClassName(), data, (), components, children)  # type: ignore[arg-type]


def _value(data: Any) -> Any:
    """Numbers in binary, and anything else as SOFA's text."""
    is_array = isinstance(data, wrappers.core().DataContainer)
    if is_array or data.getValueTypeString() in ("bool", "d", "f", "i", "I", "l", "L"):
        try:
            value = np.array(data.value)
        except (TypeError, ValueError, RuntimeError):  # SofaPython3 converts only some types.
            return data.getValueString()
        if value.dtype.kind in "biuf":
            return value if is_array else value[()]
    return data.getValueString()


def _load_values(obj: Any, node: Node, path: str) -> None:
    live = {each.getName(): each for each in obj.getDataFields()}
    for datum in node.data:
        data = live.get(datum.name)
        if data is None or data.hasParent() or datum.name == "componentState":
            continue
        now, value = _value(data), datum.value
        if isinstance(now, str) or isinstance(value, str):
            # Text has six digits, so only words are written back.
            is_word = data.getValueTypeString() in ("string", "OptionsGroup", "TagSet")
            if is_word and isinstance(value, str) and value != now and "file" not in datum.name:
                data.read(value)
        elif not np.array_equal(np.ravel(now), np.ravel(value)):
            if datum.name in _ELEMENTS and "Topology" in node.classname:
                if np.size(now) and np.size(value):
                    raise MismatchError(f"the mesh in {path} differs; only the bridge undoes cuts")
            elif isinstance(now, np.ndarray):
                rows = now.shape[1:] if now.ndim > 1 else ()
                data.value = np.array(value, now.dtype).reshape(-1 if np.size(value) else 0, *rows)
            else:
                data.value = type(now.item())(value)
    for link in () if wrappers.is_node(obj) else node.links:
        found = obj.findLink(link.name)
        is_own = found is not None and link.name not in _GRAPH_LINKS
        if is_own and link.value and found.getValueString() != link.value:
            found.read(link.value)
