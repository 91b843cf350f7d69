"""Which objects a scene has and how they are linked, and which of them a saved one stands for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from simsnap.engines._kit.nodes import require_within
from simsnap.engines.sofa import wire
from simsnap.engines.sofa.records import INTERNAL, Field, Record
from simsnap.engines.sofa.wire import Value

import numpy as np

#: Makers besides the user. A contact's objects are made anew by each restore.
CONTACT, SOLVER = "contact", "solver"
#: The index of an object that is not in the scene.
OUTSIDE = -1
_LINK, _PARENT = "targets of ", "source of "


class Place(NamedTuple):
    """What one object is, and how it stands to the others, which are given by their indices."""

    cpp_class: str
    template: str
    maker: str
    components: list[int]
    children: list[int]
    links: dict[str, list[int]]
    #: For each Data that has a parent: that one's owner and name.
    parents: dict[str, tuple[int, str]]

    @property
    def is_python(self) -> bool:
        """Whether it is written in Python, so that its Data and attributes are all that it has."""
        return self.cpp_class.startswith("sofapython3::")

    @property
    def is_state(self) -> bool:
        """Whether it is a mechanical state."""
        return "::MechanicalObject<" in self.cpp_class

    def fields(self) -> list[Field]:
        """As internal state of the object's record."""
        texts = {"C++ class": self.cpp_class, "template": self.template, "made by": self.maker}
        texts |= {_PARENT + name: f"{at} {data}" for name, (at, data) in self.parents.items()}
        lists = {"components": self.components, "children": self.children}
        lists |= {_LINK + name: targets for name, targets in self.links.items()}
        return [Field(name, INTERNAL, Value.of(text)) for name, text in texts.items()] + [
            Field(name, INTERNAL, Value("i8", 1, b"".join(map(wire.NUMBER.pack, indices))))
            for name, indices in lists.items()
        ]

    @classmethod
    def of(cls, record: Record, count: int) -> Place:
        """The reverse of `fields`, for one of `count` untrusted records."""
        found = {field.name: field.value.content for field in record.internal}

        def indices(name: str, lowest: int) -> list[int]:
            numbers = np.frombuffer(found[name], np.int64)
            require_within(name, numbers, lowest, count)
            return numbers.tolist()  # type: ignore[no-any-return]

        def parent(name: str) -> tuple[int, str]:
            at, _, data = wire.text(found[name]).partition(" ")
            require_within(name, int(at), OUTSIDE, count)
            return int(at), data

        return cls(
            wire.text(found["C++ class"]),
            wire.text(found["template"]),
            wire.text(found["made by"]),
            indices("components", 0),
            indices("children", 0),
            {n.removeprefix(_LINK): indices(n, OUTSIDE) for n in found if n.startswith(_LINK)},
            {n.removeprefix(_PARENT): parent(n) for n in found if n.startswith(_PARENT)},
        )


class Structure(NamedTuple):
    """Every object of a live scene, in the order of its records."""

    addresses: list[int]
    names: list[str]
    places: list[Place]
    #: For nodes and components written in Python: the address of each Data.
    open_data: list[dict[str, int]]

    @classmethod
    def parse(cls, reply: bytes) -> Structure:
        """From the bridge's listing."""
        rows = list(wire.groups(reply, 10))
        index = {row[0]: at for at, row in enumerate(rows)}

        def below(addresses: bytes) -> list[int]:
            return [index[each] for each in wire.unpack(addresses) if each in index]

        places = [
            Place(
                wire.text(cpp_class),
                wire.text(template),
                wire.text(maker),
                below(components),
                below(children),
                {
                    wire.text(name): [index.get(each, OUTSIDE) for each in wire.unpack(targets)]
                    for name, targets in wire.groups(links, 2)
                },
                {
                    wire.text(name): (index.get(owner, OUTSIDE), wire.text(data))
                    for name, owner, data in wire.groups(parents, 3)
                },
            )
            for _, _, cpp_class, template, maker, components, children, links, parents, _ in rows
        ]
        data = [{wire.text(n): wire.number(at) for n, at in wire.groups(r[9], 2)} for r in rows]
        names = [wire.text(row[1]) for row in rows]
        return cls([wire.number(row[0]) for row in rows], names, places, data)


def pair(
    records: Sequence[Record], places: Sequence[Place], live: Structure, known: dict[int, int]
) -> dict[int, int]:
    """The address of each saved object that has a live one, starting from those in `known`.

    The others go by their parent, class and name, and equal ones by their order.
    """
    found = {0: live.addresses[0], **known}
    taken = set(found.values())
    at_address = dict(zip(live.addresses, live.places, strict=True))
    # Parents come first, so each has its address by the time that its turn comes.
    for index, place in enumerate(places):
        if (now := at_address.get(found.get(index, 0))) is None:
            continue
        is_node = records[index].is_node
        for wanted in (each for each in _below(place) if each not in found):
            kind = _kind(records[wanted].name, places[wanted], is_node)
            for candidate in _below(now):
                address = live.addresses[candidate]
                offered = _kind(live.names[candidate], live.places[candidate], is_node)
                if address not in taken and offered == kind:
                    found[wanted] = address
                    taken.add(address)
                    break
    return found


def _below(place: Place) -> Iterable[int]:
    return (*place.components, *place.children)


def _kind(name: str, place: Place, is_in_node: bool) -> tuple[str, ...]:
    # SOFA numbers the names of what it makes itself.
    return name if is_in_node and not place.maker else "", place.cpp_class, place.maker
