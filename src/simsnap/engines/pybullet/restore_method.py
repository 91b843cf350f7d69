"""Decides whether a saved state's file can hold fields, or needs every call of the run."""

from __future__ import annotations

import functools
import weakref
from typing import NamedTuple

from simsnap.engines.pybullet._native import State, Unreachable
from simsnap.engines.pybullet.direct_restore_check import fields_after
from simsnap.engines.pybullet.history import History
from simsnap.engines.pybullet.model import model_of
from simsnap.engines.pybullet.model_files import Finder, ModelFile
from simsnap.engines.pybullet.tables import DTYPES, Fields, tables_of
from simsnap.model.errors import SnapshotError, UnsupportedError

TRIAL_STEPS = 4


class _Method(NamedTuple):
    replay_because: str
    with_fields: History | None = None


_methods: weakref.WeakKeyDictionary[State, _Method] = weakref.WeakKeyDictionary()


def replay_because(state: State) -> str:
    """Why a file of `state` needs every call. Empty if it does not."""
    return _method_of(state).replay_because


def history_of(state: State) -> History:
    """The calls that build the world and its fields, or else every call."""
    reason, with_fields = _method_of(state)
    if with_fields:
        return with_fields
    if gap := state.journal.calls.gap:
        causes = gap if gap == reason else f"{reason}, and {gap}"
        raise UnsupportedError(
            f"this snapshot can only be restored in place, since {causes}; "
            "the journal starts again at resetSimulation or on a new connection"
        )
    files = tuple(ModelFile.of(*each) for each in state.journal.files())
    return _history(state, state.journal.calls.read(), files, [])


def evident_reason(state: State) -> str | None:
    """Why fields cannot stand for it, where that needs no trial."""
    journal = state.journal
    return "the run loaded a soft body" if journal.has_soft_bodies else journal.building.gap


def require_same_future(expected: Fields, found: Fields) -> None:
    """They are the fields of the saved world and of a rebuilt one, after the steps of a trial."""
    for name, one, other in zip(DTYPES, expected, found, strict=True):
        if one != other:
            raise Unreachable(f"a trial of its fields went another way, in {name!r}")


def _method_of(state: State) -> _Method:
    if state not in _methods:
        reason = evident_reason(state)
        try:
            _methods[state] = _Method(reason) if reason else _Method("", _proven_fields(state))
        except Unreachable as error:
            _methods[state] = _Method(str(error))
        except SnapshotError as error:
            _methods[state] = _Method(error.cause.partition("; ")[0])
    return _methods[state]


def _proven_fields(state: State) -> History:
    fields, model = state.read_fields(), model_of(state)
    building = model.building(fields)
    history = _history(state, building.calls, building.files, fields)
    expected = functools.cache(lambda: state.read_fields(TRIAL_STEPS))
    try:
        found = fields_after(history, Finder.of(state), TRIAL_STEPS, meanwhile=expected)
        require_same_future(expected(), found)
    except (SnapshotError, Unreachable):
        # Of the worlds from before simsnap's import, only one that was empty then can be built.
        if not state.journal.starts_midway:
            raise
        state.try_own_fields()
        return _history(state, model.calls, model.files, fields, starts_midway=True)
    return history


def _history(
    state: State,
    calls: bytes,
    files: tuple[ModelFile, ...],
    fields: Fields,
    starts_midway: bool = False,
) -> History:
    tables = tables_of(fields) if fields else {}
    settings = state.search_path, state.journal.spans_resets
    return History(
        calls, state.journal.rendering(), files, *settings, tables, state.counters, starts_midway
    )
