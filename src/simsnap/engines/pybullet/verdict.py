"""Decides whether fields can stand for a saved state, by trying them in a forked process."""

from __future__ import annotations

import dataclasses

from simsnap.engines.pybullet._native import Connection, State, spare_connection
from simsnap.engines.pybullet.assets import Asset
from simsnap.engines.pybullet.calls import function_numbers
from simsnap.engines.pybullet.fields import read_fields, write_fields
from simsnap.engines.pybullet.fields.memory import Unreachable
from simsnap.engines.pybullet.fields.table import Tables
from simsnap.engines.pybullet.history import History
from simsnap.engines.pybullet.outline import shorten
from simsnap.engines.pybullet.replay import replay, step
from simsnap.engines.pybullet.trial import BeforeCall, try_in_child
from simsnap.model.errors import MismatchError, SnapshotError, UnsupportedError

import msgpack
import numpy as np

_TRIAL_STEPS = 4


class _Stage:
    """Builds the world for trials. One that passes twice in a row is kept for the next ones."""

    def __init__(self) -> None:
        self._last_passed = ""
        self._kept: dict[str, Connection] = {}

    def build(self, state: State, building: History, before_call: BeforeCall) -> Connection:
        if kept := self._kept.get(building.digest):
            return kept
        connection = spare_connection()
        replay(connection, building, [each[2] for each in state.files()], before_call)
        return connection

    def note_passed(self, state: State, building: History) -> None:
        if building.digest == self._last_passed:
            self._kept = {building.digest: self.build(state, building, lambda: None)}
        self._last_passed = building.digest


_stage = _Stage()


def replay_because(state: State) -> str:
    """Why a file of `state` needs every call. Empty if it does not."""
    if state.replay_because is None:
        state.replay_because = _evident_reason(state) or _try_fields(state)
    return state.replay_because


def history_of(state: State) -> History:
    """The calls that build the world and its fields, or else every call."""
    reason = replay_because(state)
    if not reason:
        fields = _unpack(state.fields)
        building = _building(state, fields)
        return dataclasses.replace(building, rendering=state.rendering(), fields=fields)
    if state.gap:
        causes = state.gap if state.gap == reason else f"{reason}, and {state.gap}"
        raise UnsupportedError(
            f"this snapshot can only be restored in place, since {causes}; "
            "the journal starts again at resetSimulation or on a new connection"
        )
    return History.of(state)


def _evident_reason(state: State) -> str | None:
    return "the run loaded a soft body" if state.has_soft_bodies else state.outline_gap


def _try_fields(state: State) -> str:
    connection = state.view()  # The child would have to compare the whole heap for this.
    try:
        state.fields = try_in_child(lambda before_call: _read_and_try(state, before_call))
    except SnapshotError as error:
        return error.cause.partition("; ")[0]
    except OSError as error:
        return f"no process could be forked to try its fields ({error.strerror})"
    finally:
        connection.resume()
    _stage.note_passed(state, _building(state, _unpack(state.fields)))
    return ""


def _read_and_try(state: State, before_call: BeforeCall) -> bytes:
    """Runs in the child, where no other thread can change the heap while it is read."""
    before_call()
    try:
        fields = read_fields(state.view())
        rebuilt = _stage.build(state, _building(state, fields), before_call)
        write_fields(rebuilt, fields)
        for _ in range(_TRIAL_STEPS):
            before_call()
            state.query(function_numbers()["stepSimulation"])
            step(rebuilt)
        found = read_fields(rebuilt)
        for name, expected in read_fields(state.view()).items():
            if found[name].tobytes() != expected.tobytes():
                raise Unreachable(f"a trial of its fields went another way, in {name!r}")
    except Unreachable as reason:
        raise MismatchError(str(reason)) from None
    return _pack(fields)


def _pack(fields: Tables) -> bytes:
    tables = [(name, table.dtype.descr, table.tobytes()) for name, table in fields.items()]
    packed: bytes = msgpack.packb(tables)
    return packed


def _unpack(packed: bytes) -> Tables:
    return {
        name: np.frombuffer(data, list(columns) if columns[0][0] else columns[0][1])
        for name, columns, data in msgpack.unpackb(packed, use_list=False)
    }


def _building(state: State, fields: Tables) -> History:
    """The calls that build the world in which `fields` belong."""
    constraints = set(fields["constraints on the server"]["user_constraint_unique_id"].tolist())
    assets = [Asset.of(*each) for each in state.files(of_outline=True)]
    calls, moved = shorten(state.outline(), assets, constraints)
    return History(calls, b"", moved, state.search_path, state.spans_resets, {})
