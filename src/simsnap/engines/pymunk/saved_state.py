"""What a snapshot holds of a space, and how the tree finds one object's share of it."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

from simsnap.capture.adapter import Writer
from simsnap.engines._kit.records import Record
from simsnap.engines.pymunk import _native, layout
from simsnap.engines.pymunk.closures import WithClosures
from simsnap.engines.pymunk.roster import Roster, history_of
from simsnap.engines.pymunk.space_members import Members
from simsnap.model.errors import UnsupportedError

import numpy as np
import pymunk

TABLE_FORMATS = _native.table_formats()


class SpaceState(NamedTuple):
    """All that is saved of a space, the numbers of the objects in it included."""

    pointer: Any
    roster: Roster
    structure: _native.Structure
    solver_mode: Any
    threads: int
    #: During a restore: what the space listed before the general walk wrote to any viewed dict.
    displaced: list[Members]

    @classmethod
    def of(cls, space: Any) -> SpaceState:
        _native.require_idle(space)
        mode, threads = vars(space).get("_solver_mode"), space.threads if space.threaded else 0
        return cls(space._space, *history_of(space).read(space), mode, threads, [])

    def contents(self) -> list[tuple[Any, bytes, list[Any]]]:
        """Each body, shape and constraint, with its numbers and the objects that it held."""
        return self.roster.parts.contents(self.structure.values())

    def tables(self) -> dict[str, Any]:
        """The structure of the space: arrays, and records for the tables that have one row."""
        return {name: _table(name, packed) for name, packed in self.structure.tables().items()}


def _table(name: str, packed: bytes) -> np.ndarray | Record:
    if name in layout.SPACE:
        return Record(layout.SPACE[name], packed)
    dtype, columns = TABLE_FORMATS[name]
    return np.frombuffer(packed, dtype).reshape(-1, columns)


class SavedParts:
    """The saved bodies, shapes and constraints. Unpacks each state once, however many ask."""

    def __init__(self, writer: Writer) -> None:
        self._writer = weakref.proxy(writer)
        self._parts: dict[int, tuple[bytes, list[Any]]] = {}
        self._ranks: dict[int, dict[int, int]] = {}
        #: The ids of the sleeping bodies, among those unpacked so far.
        self.sleeping: set[int] = set()

    def __getitem__(self, obj: Any) -> tuple[bytes, list[Any]]:
        """The saved numbers of a part, and the objects that it held."""
        if id(obj) not in self._parts:
            self._unpack(self._state_of(obj))
        return self._parts[id(obj)]

    def body(self, body: Any) -> Record:
        return Record(layout.BODY.layout, self[body][0])

    def rank(self, constraint: Any, body: Any) -> int:
        """The constraint's place in `body.constraints`, among those that were captured.

        The others are garbage or the user's to lose, so counting them would make equal runs differ.
        """
        if id(body) not in self._ranks:
            held = (each() for each in self[body][1] if isinstance(each, weakref.ref))
            captured = filter(self._is_captured, held)
            self._ranks[id(body)] = {id(each): rank for rank, each in enumerate(captured)}
        ranks = self._ranks[id(body)]
        return ranks.get(id(constraint), len(ranks))

    def _unpack(self, state: Any) -> None:
        if isinstance(state, pymunk.Space):
            state = self._state_of(state)
            numbered = state.roster.numbered.values()
            bodies = (each for each in numbered if isinstance(each, pymunk.Body))
            roots = zip(bodies, state.tables()["sleep"][:, 0], strict=True)
            self.sleeping.update(id(body) for body, root in roots if root >= 0)
            contents = state.contents()
        else:
            contents = state[0].contents(state[1])
        self._parts.update((id(obj), (packed, held)) for obj, packed, held in contents)

    def _state_of(self, obj: Any) -> Any:
        if not self._is_captured(obj):
            raise UnsupportedError(
                f"needs a {type(obj).__name__} that is excluded; a space and the objects in it "
                "can only be excluded together"
            )
        state = self._writer.state_of(obj)
        return state.state if isinstance(state, WithClosures) else state

    def _is_captured(self, obj: Any) -> bool:
        try:
            self._writer.state_of(obj)
        except KeyError:
            return False
        return True


_unpacked: weakref.WeakKeyDictionary[Writer, SavedParts] = weakref.WeakKeyDictionary()


def saved_parts(writer: Writer) -> SavedParts:
    return _unpacked.get(writer) or _unpacked.setdefault(writer, SavedParts(writer))
