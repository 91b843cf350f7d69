"""Decides whether a saved state's file can hold fields, or needs every call of the run."""

from __future__ import annotations

import weakref
from typing import NamedTuple

from simsnap.engines.pybullet._native import State, Unreachable
from simsnap.engines.pybullet.assets import Asset, Finder
from simsnap.engines.pybullet.compact_journal import shorten
from simsnap.engines.pybullet.direct_restore_check import fields_after
from simsnap.engines.pybullet.history import History
from simsnap.engines.pybullet.tables import DTYPES, Fields, constraint_ids, tables_of
from simsnap.model.errors import SnapshotError, UnsupportedError

_TRIAL_STEPS = 4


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
    return _history(
        state,
        state.journal.calls.read(),
        tuple(Asset.of(*each) for each in state.journal.files()),
        [],
    )


def _method_of(state: State) -> _Method:
    if state not in _methods:
        reason = (
            "the run loaded a soft body"
            if state.journal.has_soft_bodies
            else state.journal.building.gap
        )
        try:
            _methods[state] = _Method(reason) if reason else _Method("", _proven_fields(state))
        except Unreachable as error:
            _methods[state] = _Method(str(error))
        except SnapshotError as error:
            _methods[state] = _Method(error.cause.partition("; ")[0])
    return _methods[state]


def _proven_fields(state: State) -> History:
    fields = state.read_fields()
    assets = tuple(Asset.of(*each) for each in state.journal.files(of_building=True))
    history = _history(
        state, *shorten(state.journal.building.read(), assets, constraint_ids(fields)), fields
    )
    try:
        found = fields_after(history, Finder.of(state), _TRIAL_STEPS)
        for name, one, other in zip(DTYPES, found, state.read_fields(_TRIAL_STEPS), strict=True):
            if one != other:
                raise Unreachable(f"a trial of its fields went another way, in {name!r}")
    except (SnapshotError, Unreachable):
        # Of the worlds from before simsnap's import, only one that was empty then can be built.
        if not state.journal.starts_midway:
            raise
        state.try_own_fields()
        return _history(state, state.journal.building.read(), assets, fields, starts_midway=True)
    return history


def _history(
    state: State,
    calls: bytes,
    assets: tuple[Asset, ...],
    fields: Fields,
    starts_midway: bool = False,
) -> History:
    tables = tables_of(fields) if fields else {}
    settings = state.search_path, state.journal.spans_resets
    return History(
        calls, state.journal.rendering(), assets, *settings, tables, state.counters, starts_midway
    )
