"""A world's contents from an untrusted tree, with every index that the engine follows checked."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from simsnap.engines.box2d.broad_phase import BroadPhase
from simsnap.engines.box2d.callbacks import parse_callbacks
from simsnap.engines.box2d.contents import Body, Contact, Contents, Fixture, Joint
from simsnap.engines.box2d.joint_layouts import GEAR, JOINTS
from simsnap.engines.box2d.layouts import (
    BODY,
    CONTACT,
    CONTACT_CLASSES,
    FIXTURE,
    FIXTURE_PROXY,
    WORLD,
)
from simsnap.engines.box2d.records import check_version, damaged
from simsnap.engines.box2d.shapes import Shape, vtable
from simsnap.model.errors import FormatError
from simsnap.model.tree import Node

import numpy as np

_JOINTS = {layout.classname: layout for layout in JOINTS[1:]}

_Part = TypeVar("_Part")


def parse_world(node: Node) -> Contents:
    check_version(node)
    header = WORLD.parse(node)
    parse_callbacks(node, header)
    contents = Contents(header, [], [], [], BroadPhase.parse(component(node, "broadPhase")))
    _parse_group(node, "bodies", contents.bodies, _body)
    _parse_group(node, "joints", contents.joints, lambda each: _joint(each, contents))
    _parse_group(node, "contacts", contents.contacts, lambda each: _contact(each, contents))
    leaves = [fixture.proxies["node"] for fixture in contents.fixtures()]
    contents.broad_phase.check(np.concatenate([np.empty(0, np.int32), *leaves]))
    return contents


def component(node: Node, name: str) -> Node:
    for each in node.components:
        if each.name == name:
            return each
    raise damaged(f"the component {name!r} is missing")


def _parse_group(node: Node, name: str, parts: list[_Part], parse: Callable[[Node], _Part]) -> None:
    for index, each in enumerate(component(node, name).components):
        try:
            _check_name(each, index)
            parts.append(parse(each))
        except FormatError as error:
            raise FormatError(f"in {name}/{index}, {error.cause}") from None


def _check_name(node: Node, index: int) -> None:
    if node.name != str(index):
        raise damaged(f"{node.name[:40]!r} stands where {index} should")


def _index(node: Node, name: str, count: int) -> int:
    index: int = node.value(name, int)
    if not 0 <= index < count:
        raise damaged(f"{name} must be at least 0 and less than {count}")
    return index


def _body(node: Node) -> Body:
    body = Body(BODY.parse(node), [])
    for number, each in enumerate(node.components):
        _check_name(each, number)
        shape = Shape.parse(component(each, "shape"))
        if shape.child_count < 1:
            raise damaged("a chain has fewer than two vertices")
        proxies = np.zeros(shape.child_count if body.record["active"] else 0, FIXTURE_PROXY)
        proxies["node"] = each.array("nodes", np.int32, (len(proxies),))
        proxies["bounds"] = each.array("bounds", np.float32, (len(proxies), 4))
        body.fixtures.append(Fixture(FIXTURE.parse(each), shape, proxies))
    return body


def _bodies(node: Node, contents: Contents) -> tuple[int, ...]:
    return tuple(_index(node, f"body{end}", len(contents.bodies)) for end in "AB")


def _joint(node: Node, contents: Contents) -> Joint:
    if (layout := _JOINTS.get(node.classname)) is None:
        raise damaged(f"Box2D has no joint {node.classname[:40]!r}")
    joint = Joint(layout.parse(node), _bodies(node, contents))
    joint.record["vtable"], joint.record["kind"] = vtable(node.classname), JOINTS.index(layout)
    if layout is GEAR:
        joint.coupled = tuple(_index(node, f"joint{end}", len(contents.joints)) for end in "12")
        for end, index, body in zip("12", joint.coupled, joint.bodies, strict=True):
            coupled = contents.joints[index]
            if coupled.record["kind"] != joint.record[f"kind{end}"] or coupled.bodies[1] != body:
                raise damaged(f"joint{end} is not one that this gear joint can couple")
    elif joint.bodies[0] == joint.bodies[1]:
        raise damaged("both ends are on one body")
    return joint


def _contact(node: Node, contents: Contents) -> Contact:
    record, indices = CONTACT.parse(node), _bodies(node, contents)
    bodies = [contents.bodies[index] for index in indices]
    numbers = tuple(
        _index(node, f"fixture{end}", len(body.fixtures))
        for end, body in zip("AB", bodies, strict=True)
    )
    contact = Contact(record, indices, numbers)
    first, second = contents.fixtures_of(contact)
    _index(node, "childIndexA", len(first.proxies))
    _index(node, "childIndexB", len(second.proxies))
    classname = CONTACT_CLASSES.get((first.shape.record.layout, second.shape.record.layout))
    types = [body.record["type"] for body in bodies]
    if classname is None or indices[0] == indices[1] or "dynamic" not in types:
        raise damaged("these two fixtures cannot be in contact")
    record["vtable"] = vtable(classname)

    # The solver aborts on a solid contact without points. One that was a sensor's a moment ago
    # is like that, but is updated first if one of its bodies is moving.
    solid = record["touching"] and not (first.record["sensor"] or second.record["sensor"])
    if solid and not record["pointCount"] and not any(map(_is_moving, bodies)):
        raise damaged("it is touching without any points")
    return contact


def _is_moving(body: Body) -> bool:
    return bool(body.record["awake"] and body.record["type"] != "static")
