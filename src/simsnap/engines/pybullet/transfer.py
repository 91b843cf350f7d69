"""Gives a saved state to another connection of this process, without a tree."""

from __future__ import annotations

from simsnap.engines.pybullet._native import Connection, State, Unreachable
from simsnap.engines.pybullet.model import model_of
from simsnap.engines.pybullet.model_files import Finder
from simsnap.engines.pybullet.rebuild import render, repeat_calls
from simsnap.engines.pybullet.restore_method import TRIAL_STEPS, evident_reason, require_same_future
from simsnap.model.errors import SnapshotError


def can_transfer(state: State) -> bool:
    """Whether fields may stand for it. If not, the tree knows what can."""
    if state.journal.starts_midway or evident_reason(state):
        return False
    return model_of(state).trials.get(state.kinds_of_calls, True)


def transfer(twin: Connection, state: State) -> None:
    """An error leaves `twin` half built.

    The fields are read back each time. The steps of a trial cost ten times as much, so they follow
    only when the world has been built otherwise, or has seen a new kind of call.
    """
    fields, model = state.read_fields(), model_of(state)
    try:
        repeat_calls(twin, model.building(fields), Finder.of(state), lambda: None)
        render(twin, state.journal.rendering(), lambda: None)
        twin.take_over(state, fields)
        if state.kinds_of_calls not in model.trials:
            require_same_future(*(each.read_fields(TRIAL_STEPS) for each in (state, twin.save())))
    except (SnapshotError, Unreachable):
        model.trials[state.kinds_of_calls] = False
        raise
    model.trials[state.kinds_of_calls] = True
