"""One emulator's fields as a tree."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.nodes import data_of
from simsnap.engines.ale._native import State
from simsnap.engines.ale.scene_match import LAYOUT
from simsnap.formats import make_data
from simsnap.model.tree import Component

import numpy as np

SCREEN_WIDTH = 160
#: These are data, as are the screen and the RAM. The other fields are internal arrays.
NUMBERS = ("frame_number", "episode_frame_number", "mode", "difficulty")


def encode(name: str, state: State | None) -> Component:
    """The game, its screen, RAM and counters as data, and the chips as internal state."""
    data: dict[str, Any] = {"game": state.identity if state else None}
    fields = arrays_of(state) if state else {}
    if state:
        data["screen"] = fields.pop("env.screen").reshape(-1, SCREEN_WIDTH)
        data["ram"] = fields.pop("env.ram")
        data |= {each: fields.pop(f"env.{each}").item() for each in NUMBERS}
    names = ("layout", *(field.replace(".", "_") for field in fields))
    internal = make_data(names, ("int", *["ndarray"] * len(fields)), (LAYOUT, *fields.values()))
    return Component(name, "ALE", data_of(data), internal=internal)


def arrays_of(state: State) -> dict[str, np.ndarray]:
    return {name: np.frombuffer(contents, dtype) for name, dtype, contents in state.fields()}
