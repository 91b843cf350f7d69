"""What a snapshot holds of a live scene."""

from __future__ import annotations

import functools
import struct
import weakref
from typing import NamedTuple

from simsnap.capture.naming import name_of
from simsnap.engines._kit.memory import live_bytes
from simsnap.engines.sofa import records, wire
from simsnap.engines.sofa.live.library import Top
from simsnap.engines.sofa.live.structure import Place, Structure
from simsnap.engines.sofa.records import INTERNAL, Field, Record

import numpy as np

#: An internal field of each linear solver whose matrix a penalty contact could enter.
OPEN_SOLVER = "open to contact forces"
#: An internal field of each object whose class is the user's.
PYTHON_CLASS = "Python class"


class Saved(NamedTuple):
    """A scene's fields, and its structure, which the records' internal state has too."""

    records: list[Record]
    places: list[Place]

    @classmethod
    def of(cls, found: list[Record]) -> Saved:
        """From the records of a tree."""
        return cls(found, [Place.of(record, len(found)) for record in found])

    def path(self, index: int) -> str:
        """Where an object is, for messages."""
        return list(records.by_path(self.records))[index]


class HeldState:
    """A scene as it is now. Its objects stay alive, so that a restore can put removed ones back."""

    def __init__(self, top: Top) -> None:
        self.top = top
        #: The objects whose classes are the user's, by address.
        self.scripts: dict[int, object] = {}
        self._fields = top.call("save fields", records.LAYOUT, True)
        self._open_solvers = top.call("list open solvers")
        self.buffers = top.call("list buffers")
        self._structure = structure_of(top)
        listed = enumerate(zip(self._structure.addresses, self._structure.places, strict=True))
        #: By index, for all but the objects of contacts and solvers.
        self.addresses = {index: address for index, (address, place) in listed if not place.maker}
        # The node that is lent to a loose component does not last.
        self.addresses.pop(0)
        self.open_data = {
            at: data
            for at, data in enumerate(self._structure.open_data)
            if data and (at in self.addresses or self._structure.addresses[at] == top.address)
        }
        held = top.library.number("hold", top.address, top.address, *self.addresses.values())
        weakref.finalize(self, top.library.call, "release", held).atexit = False

    @functools.cached_property
    def saved(self) -> Saved:
        """The fields, which are parsed only when they are needed."""
        found = records.parse(self._fields)
        for record, place in zip(found, self._structure.places, strict=True):
            record.internal.extend(place.fields())
        for record, address in zip(found, self._structure.addresses, strict=True):
            if address in self.scripts:
                name = wire.Value.of(name_of(type(self.scripts[address])))
                record.internal.append(Field(PYTHON_CLASS, INTERNAL, name))
        for index in wire.unpack(self._open_solvers):
            flag = Field(OPEN_SOLVER, INTERNAL, wire.Value("b1", 0, b"\1"))
            found[wire.number(index)].internal.append(flag)
        return Saved(found, self._structure.places)


class DataFlags(NamedTuple):
    """How often a Data was written, and whether it has left its default."""

    counter: int
    is_set: int


def internal(record: Record) -> dict[str, bytes]:
    """The bytes of each piece of its internal state."""
    return {field.name: field.value.content for field in record.internal}


def data_flags(record: Record, name: str) -> DataFlags:
    """Those of one of its Data."""
    # Each has four numbers, of which the dirty flags are the last two.
    at = 16 * [field.name for field in record.data].index(name)
    return DataFlags(*struct.unpack_from("<2i", internal(record)["data flags"], at))


def has_stepped(root: Record) -> bool:
    """Whether the scene's time has left zero."""
    return any(any(field.value.content) for field in root.data if field.name == "time")


def arrays_of(top: Top, buffers: bytes | None = None) -> dict[str, np.ndarray]:
    """The memory of each Data of numbers: now, or as it was listed, when it may be gone."""
    listed = wire.groups(top.call("list buffers") if buffers is None else buffers, 3)
    return {wire.text(name): live_bytes(*map(wire.number, extent)) for name, *extent in listed}


def structure_of(top: Top) -> Structure:
    """The objects that it has now."""
    return Structure.parse(top.call("list structure"))


def fields_of(top: Top) -> list[Record]:
    """The values that it has now."""
    return records.parse(top.call("save fields", records.LAYOUT, True))
