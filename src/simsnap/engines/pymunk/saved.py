"""Finds what a snapshot holds about one object, for the tree."""

from __future__ import annotations

import weakref
from typing import Any, ClassVar, NamedTuple

from simsnap.capture.adapter import Writer
from simsnap.engines.pymunk import _native
from simsnap.engines.pymunk.closures import WithClosures
from simsnap.engines.pymunk.listing import Listing
from simsnap.model.errors import UnsupportedError

import numpy as np
import pymunk

TABLE_FORMATS = _native.table_formats()


def tables_of(structure: _native.Structure) -> dict[str, np.ndarray]:
    """The structure of a space as arrays."""
    tables = {}
    for name, packed in structure.tables().items():
        dtype, columns = TABLE_FORMATS[name]
        tables[name] = np.frombuffer(packed, dtype).reshape(-1, columns)
    return tables


class SpaceState(NamedTuple):
    """All that is saved of a space, the numbers of the objects in it included."""

    pointer: Any
    parts: _native.Parts
    structure: _native.Structure
    references: dict[str, Any]
    listing: Listing
    solver_mode: Any
    threads: int
    #: During a restore: what the space listed before the general walk wrote to any viewed dict.
    displaced: list[Listing]

    def bodies(self) -> list[Any]:
        """The bodies, as the tables number them."""
        return [each for each in self.references.values() if isinstance(each, pymunk.Body)]


class Part(NamedTuple):
    """The saved numbers of a body, shape or constraint, and the objects that it held."""

    packed: bytes
    held: list[Any]


class Saved:
    """Unpacks each state once, however many objects ask about it."""

    _by_writer: ClassVar[weakref.WeakKeyDictionary[Writer, Saved]] = weakref.WeakKeyDictionary()

    def __init__(self, writer: Writer) -> None:
        self._writer = weakref.proxy(writer)
        self._parts: dict[int, Part] = {}
        self._sleeping: set[int] = set()
        self._ranks: dict[int, dict[int, int]] = {}

    @classmethod
    def of(cls, writer: Writer) -> Saved:
        if writer not in cls._by_writer:
            cls._by_writer[writer] = cls(writer)
        return cls._by_writer[writer]

    def part(self, obj: Any) -> Part:
        if id(obj) not in self._parts:
            self._unpack(self._state_of(obj))
        return self._parts[id(obj)]

    def is_sleeping(self, body: Any) -> bool:
        self.part(body)
        return id(body) in self._sleeping

    def rank(self, constraint: Any, body: Any) -> int:
        """The constraint's place in `body.constraints`, among those that were captured.

        The others are garbage or the user's to lose, so counting them would make equal runs differ.
        """
        if id(body) not in self._ranks:
            held = (each() for each in self.part(body).held if isinstance(each, weakref.ref))
            captured = filter(self._is_captured, held)
            self._ranks[id(body)] = {id(each): rank for rank, each in enumerate(captured)}
        ranks = self._ranks[id(body)]
        return ranks.get(id(constraint), len(ranks))

    def _unpack(self, state: Any) -> None:
        if isinstance(state, pymunk.Space):
            state = self._state_of(state)
            roots = tables_of(state.structure)["sleep"][:, 0]
            bodies = zip(state.bodies(), roots, strict=True)
            self._sleeping.update(id(body) for body, root in bodies if root >= 0)
            state = state.parts
        for obj, packed, held in state.contents():
            self._parts[id(obj)] = Part(packed, held)

    def _state_of(self, obj: Any) -> Any:
        try:
            state = self._writer.state_of(obj)
        except KeyError:
            raise UnsupportedError(
                f"needs a {type(obj).__name__} that is excluded; a space and the objects in it "
                "can only be excluded together"
            ) from None
        return state.state if isinstance(state, WithClosures) else state

    def _is_captured(self, obj: Any) -> bool:
        try:
            self._writer.state_of(obj)
        except KeyError:
            return False
        return True
