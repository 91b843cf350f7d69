"""A world's contents from an untrusted tree. `native/validate.cpp` checks their indices."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from simsnap.engines._kit.nodes import brief, check_layout, component, damaged, require_within
from simsnap.engines._kit.records import Layout, Record
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.codec import codec
from simsnap.engines.box2d.layout import world as layout
from simsnap.engines.box2d.layout.joints import JOINTS
from simsnap.model.errors import FormatError
from simsnap.model.tree import Node

import numpy as np

_JOINTS = {each.classname: (kind, each) for kind, each in enumerate(JOINTS, 1)}
_SHAPES = {each.classname: (kind, each) for kind, each in enumerate(layout.SHAPES)}

_Part = TypeVar("_Part")


def check_version(node: Node) -> None:
    check_layout(node, "Box2D", layout.VERSION)


def decode_world(node: Node) -> _native.Contents:
    check_version(node)
    header, tree = (
        Record(layout.WORLD, codec(layout.WORLD).parse(node)),
        component(node, "broadPhase"),
    )
    for name in ("root", "firstFree"):
        require_within(name, tree.value(name, int), -1, 2**31)
        header[name] = tree.get(name)
    nodes = np.zeros(len(tree.array("height", np.int32, (None,))), layout.TREE_NODE)
    for name in layout.TREE_COLUMNS:
        nodes[name] = tree.array(name, nodes[name].dtype, nodes[name].shape)
    bodies = _numbered(component(node, "bodies"), _body)
    joints = _numbered(component(node, "joints"), _joint)
    contacts = _numbered(component(node, "contacts"), _contact)
    moves = tree.array("moves", np.int32, (None,)).tobytes()
    return _native.Contents((bytes(header.raw), bodies, joints, contacts, nodes.tobytes(), moves))


def decode_shape(node: Node) -> _native.Shape:
    classname = node.value("shapeClass", str)
    raw = _of_kind(node, classname, _SHAPES, "shape")
    is_chain = classname == layout.CHAIN.classname
    return raw, node.array("vertices", np.float32, (None, 2)).tobytes() if is_chain else b""


def _numbered(group: Node, decode: Callable[[Node], _Part]) -> list[_Part]:
    parts = []
    for number, each in enumerate(group.components):
        try:
            if each.name != str(number):
                raise damaged(f"{brief(each.name)} stands where {number} should")
            parts.append(decode(each))
        except FormatError as error:
            place = f"{group.name}/{number}" if group.classname == "list" else f"fixture {number}"
            raise FormatError(f"in {place}, {error.cause}") from None
    return parts


def _of_kind(node: Node, classname: str, kinds: dict[str, tuple[int, Layout]], noun: str) -> bytes:
    if classname not in kinds:
        raise damaged(f"Box2D has no {noun} {brief(classname)}")
    kind, its_layout = kinds[classname]
    raw = bytearray(codec(its_layout).parse(node))
    raw[layout.KIND] = kind
    return bytes(raw)


def _body(node: Node) -> tuple[bytes, list[_native.Fixture]]:
    return codec(layout.BODY).parse(node), _numbered(node, _fixture)


def _fixture(node: Node) -> _native.Fixture:
    return (
        codec(layout.FIXTURE).parse(node),
        decode_shape(component(node, "shape")),
        node.array("nodes", np.int32, (None,)).tobytes(),
        node.array("bounds", np.float32, (None, 4)).tobytes(),
    )


def _joint(node: Node) -> bytes:
    return _of_kind(node, node.classname, _JOINTS, "joint")


def _contact(node: Node) -> bytes:
    return codec(layout.CONTACT).parse(node)
