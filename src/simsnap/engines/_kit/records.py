"""An engine's structs, read and written by field name, and turned into nodes and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from simsnap.engines._kit.fields import Field
from simsnap.engines._kit.nodes import brief, damaged, data_of
from simsnap.model.tree import Component, Link, Node


@dataclass(eq=False)
class Layout:
    """A struct. `data` and `internal` go into the tree, and `structure` is worked out anew."""

    classname: str
    size: int
    data: Mapping[str, Field] = field(default_factory=dict)
    internal: Mapping[str, Field] = field(default_factory=dict)
    structure: Mapping[str, Field] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.described = {**self.data, **self.internal}
        self.fields = {**self.described, **self.structure}

    def __getitem__(self, name: str) -> Field:
        return self.fields[name]

    def parse(self, node: Node) -> Record:
        """The record that an untrusted node describes, with its structure still blank."""
        # The user's own attributes come last among the data, under any name.
        values = {datum.name: datum.value for datum in (*node.data[::-1], *node.internal)}
        record = Record(self)
        for name, each in self.described.items():
            if expected := each.problem(record, values.get(name)):
                found = brief(values[name]) if name in values else "missing"
                raise damaged(f"{self.classname}.{name} is {found}, expected {expected}")
            each.set(record, values[name])
        return record


class Record:
    """A copy of one object, and the address that it has or is to have."""

    __slots__ = ("address", "layout", "raw")

    def __init__(self, layout: Layout, raw: bytes | None = None, address: int = 0) -> None:
        self.layout = layout
        self.raw = bytearray(layout.size if raw is None else raw)
        self.address = address

    def __getitem__(self, name: str) -> Any:
        return self.layout.fields[name].get(self)

    def __setitem__(self, name: str, value: Any) -> None:
        self.layout.fields[name].set(self, value)

    def values(self, fields: Mapping[str, Field]) -> dict[str, Any]:
        return {name: each.get(self) for name, each in fields.items()}

    def describe(
        self,
        name: str = "",
        data: Mapping[str, Any] | None = None,
        internal: Mapping[str, Any] | None = None,
        links: tuple[Link, ...] = (),
        components: tuple[Component, ...] = (),
    ) -> Component:
        """A component with the given values, then the record's own."""
        return Component(
            name,
            self.layout.classname,
            data=data_of({**(data or {}), **self.values(self.layout.data)}),
            internal=data_of({**(internal or {}), **self.values(self.layout.internal)}),
            links=links,
            components=components,
        )
