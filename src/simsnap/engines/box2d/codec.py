"""`Record.describe` and `Layout.parse` in native code, since a world has thousands of fields."""

from __future__ import annotations

import functools

from simsnap.engines._kit.records import Layout
from simsnap.engines.box2d import _native
from simsnap.formats import make_component, make_data
from simsnap.model.tree import Component, Datum, Node

_Data = tuple[Datum, ...]


class Codec:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._native = layout, _native.Codec(layout)
        blank = self._native.values(bytes(layout.size))
        self._names = tuple(layout.data), tuple(layout.internal)
        self._types = [tuple(type(value).__name__ for value in group) for group in blank]

    def describe(
        self,
        name: str,
        raw: bytes,
        components: tuple[Component, ...] = (),
        data: _Data = (),
        internal: _Data = (),
    ) -> Component:
        """A component with the given data, then the struct's own."""
        shown, hidden = self._native.values(raw)
        data += make_data(self._names[0], self._types[0], shown)
        internal += make_data(self._names[1], self._types[1], hidden)
        return make_component(name, self._layout.classname, data, (), components, internal)

    def parse(self, node: Node) -> bytes:
        """The struct that an untrusted node describes. The kit takes or names what is unusual."""
        return self._native.parse(node.data, node.internal) or bytes(self._layout.parse(node).raw)


codec = functools.cache(Codec)
