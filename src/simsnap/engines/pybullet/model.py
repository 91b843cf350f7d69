"""What the states of one world have in common, which is worked out once."""

from __future__ import annotations

import os
from typing import Any

from simsnap.engines.pybullet._native import State
from simsnap.engines.pybullet.compact_journal import shorten
from simsnap.engines.pybullet.history import History
from simsnap.engines.pybullet.model_files import ModelFile
from simsnap.engines.pybullet.tables import Fields, constraint_ids

_MOST_BUILDINGS = 8


def model_of(state: State) -> Model:
    """Each connection keeps that of its latest world."""
    model: Model | None = state.notes.get("model")
    if model is None or model.version != state.journal.building.version:
        model = state.notes["model"] = Model(state)
    return model


class Model:
    """It holds for all states with the same building calls, and keeps none of them alive."""

    def __init__(self, state: State) -> None:
        self.version = state.journal.building.version
        self.calls = state.journal.building.read()
        read = state.journal.files(of_building=True)
        self.files = tuple(ModelFile.of(*each) for each in read)
        #: The files that a new build of the simulation reads too, so that they count as assets.
        self.first_paths = set(map(os.fsdecode, state.first_paths()))
        #: getCollisionShapeData reads out of bounds on the capsules that these formats make.
        self.has_capsule_hulls = any(
            b"<mujoco" in each[2] or each[2][:6] == b"BULLET" for each in read
        )
        #: Parts of the tree that do not change, for `encode` and `geometry` to keep.
        self.parts: dict[object, Any] = {}
        #: Whether a transfer passed its trial, by the kinds of calls that the world had seen.
        self.trials: dict[int, bool] = {}
        self._buildings: dict[frozenset[int], History] = {}

    def building(self, fields: Fields) -> History:
        """Only the calls that build the world in which `fields` belong."""
        constraints = frozenset(constraint_ids(fields))
        if (found := self._buildings.get(constraints)) is None:
            if len(self._buildings) >= _MOST_BUILDINGS:
                self._buildings.clear()
            calls, files = shorten(self.calls, self.files, constraints)
            found = self._buildings[constraints] = History(calls, b"", files, b"", False, {})
        return found
