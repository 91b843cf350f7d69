"""Decides whether fields can stand for a saved state, by trying them in a forked process."""

from __future__ import annotations

import dataclasses

from simsnap.engines.pybullet._native import Connection, State, spare_connection
from simsnap.engines.pybullet.assets import Asset
from simsnap.engines.pybullet.calls import function_numbers
from simsnap.engines.pybullet.fields import read_fields, write_fields
from simsnap.engines.pybullet.fields.constraints import constraint_ids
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
        fields, is_midway = _unpack(state.fields)
        building = _since_import(state) if is_midway else _building(state, fields)
        return dataclasses.replace(
            building, rendering=state.rendering(), fields=fields, counters=state.counters
        )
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
        state.fields = _first_that_passes(state)
    except SnapshotError as error:
        return error.cause.partition("; ")[0]
    except OSError as error:
        return f"no process could be forked to try its fields ({error.strerror})"
    finally:
        connection.resume()
    fields, is_midway = _unpack(state.fields)
    if not is_midway:
        _stage.note_passed(state, _building(state, fields))
    return ""


def _first_that_passes(state: State) -> bytes:
    try:
        return try_in_child(lambda before_call: _read_and_try(state, before_call))
    except SnapshotError:
        if not state.starts_midway:  # Else only a world that was empty at the import passes.
            raise
    return try_in_child(lambda before_call: _read_and_write_back(state, before_call))


def _read_and_write_back(state: State, before_call: BeforeCall) -> bytes:
    before_call()
    try:
        connection = state.view()
        fields = read_fields(connection)
        if connection.is_open:
            connection.restore(state)
            write_fields(connection, fields)
    except Unreachable as reason:
        raise MismatchError(str(reason)) from None
    return _pack(fields, is_midway=True)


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
    return _pack(fields, is_midway=False)


def _pack(fields: Tables, is_midway: bool) -> bytes:
    tables = [(name, table.dtype.descr, table.tobytes()) for name, table in fields.items()]
    packed: bytes = msgpack.packb((tables, is_midway))
    return packed


def _unpack(packed: bytes) -> tuple[Tables, bool]:
    tables, is_midway = msgpack.unpackb(packed, use_list=False)
    return {
        name: np.frombuffer(data, list(columns) if columns[0][0] else columns[0][1])
        for name, columns, data in tables
    }, is_midway


def _since_import(state: State) -> History:
    """The calls that changed what the world is made of, since simsnap was imported."""
    assets = tuple(Asset.of(*each) for each in state.files(of_outline=True))
    return History(
        state.outline(), b"", assets, state.search_path, state.spans_resets, {}, starts_midway=True
    )


def _building(state: State, fields: Tables) -> History:
    """The calls that build the world in which `fields` belong."""
    assets = [Asset.of(*each) for each in state.files(of_outline=True)]
    calls, moved = shorten(state.outline(), assets, constraint_ids(fields))
    return History(calls, b"", moved, state.search_path, state.spans_resets, {})
