"""The elements of ElementTree and of lxml."""

from __future__ import annotations

import sys
from typing import Any

from simsnap.capture import class_layout
from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.builtin.base import Standard
from simsnap.model.errors import FormatError
from simsnap.model.tree import Datum, Node

# A comment's tag is the function that made it.
_SPECIAL_TAGS = ("Comment", "ProcessingInstruction")


class Element(Standard):
    """Its references are its attributes' dict, then its children."""

    def save(self, obj: Any) -> tuple[Any, References]:
        attributes, children = obj.attrib, obj[:]
        return (obj.tag, obj.text, obj.tail, attributes, children), (attributes, *children)

    def restore(self, obj: Any, state: Any) -> None:
        obj.tag, obj.text, obj.tail, obj.attrib, obj[:] = state

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        tag, text, tail = state[:3]
        special = tag.__name__ if callable(tag) else None
        values = {"tag": special or _text(tag), "text": _text(text), "tail": _text(tail)}
        data = tuple(Datum.of(*item) for item in values.items() if item[1] is not None)
        return Node("", "", data, internal=(Datum.of("special", True),) if special else ())

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return class_layout.allocate(cls) if obj is None else obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        tag = _tag(node, "xml.etree.ElementTree")
        self.restore(obj, (tag, node.get("text"), node.get("tail"), references[0], references[1:]))


class LxmlElement(Element):
    """Its references are its parent, then its children."""

    def save(self, obj: Any) -> tuple[Any, References]:
        children = list(obj)
        state = (obj.tag, obj.text, obj.tail, tuple(obj.items()), children, obj.nsmap)
        return state, (obj.getparent(), *children)

    def restore(self, obj: Any, state: Any) -> None:
        tag, text, tail, attributes, children = state[:5]
        obj.text, obj.tail = text, tail
        if callable(tag):
            return
        obj.tag = tag
        if tuple(obj.items()) != attributes:
            obj.attrib.clear()
            obj.attrib.update(attributes)
        if list(obj) != list(children):
            obj[:] = children

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        node = super().describe(obj, state, writer)
        more = (Datum.of("attributes", state[3]), Datum.of("prefixes", tuple(state[5].items())))
        return Node("", "", node.data + more, internal=node.internal)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        tag, prefixes = _tag(node, "lxml.etree"), dict(node.value("prefixes", tuple))
        if obj is not None and (obj.tag is tag if callable(tag) else obj.nsmap == prefixes):
            return obj
        etree = sys.modules["lxml.etree"]
        return tag() if callable(tag) else etree.Element(tag, nsmap=prefixes)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        values = (node.get("text"), node.get("tail"), node.value("attributes", tuple))
        self.restore(obj, (_tag(node, "lxml.etree"), *values, references[1:]))


def _text(value: Any) -> Any:
    """A QName stands for its text."""
    return getattr(value, "text", value)


def _tag(node: Node, module: str) -> Any:
    tag = node.get("tag")
    if not node.get("special"):
        return tag
    if tag not in _SPECIAL_TAGS:
        raise FormatError(f"{tag!r} is not a kind of XML node")
    return getattr(sys.modules[module], tag)


ADAPTERS: dict[str, Adapter] = {
    "xml.etree.ElementTree:Element": Element(),
    "lxml.etree:_Element": LxmlElement(),
    "lxml.etree:__ContentOnlyElement": LxmlElement(),
}
