"""One emulator's fields from an untrusted tree."""

from __future__ import annotations

from collections.abc import Iterable

from simsnap.engines._kit.nodes import require_within
from simsnap.engines.ale._native import Emulator, State
from simsnap.engines.ale.encode import NUMBERS, SCREEN_WIDTH, arrays_of
from simsnap.engines.ale.scene_match import require_method, require_same_game
from simsnap.engines.ale.validate import validate
from simsnap.model.tree import Node

import numpy as np


def check(emulator: Emulator, node: Node, modes: Iterable[int] = ()) -> None:
    """Raise unless the emulator can run from `node`, in its present mode or one of `modes`."""
    require_method(node, is_journal=False)
    require_same_game(emulator.identity(), node.value("game", (str, type(None))))
    if live := emulator.save():
        validate(_read(node, live), live, modes)


def load(emulator: Emulator, node: Node) -> None:
    """Write a node that passed `check`."""
    if live := emulator.save():
        emulator.write(live.identity, b"".join(a.tobytes() for a in _read(node, live).values()))


def _read(node: Node, live: State) -> dict[str, np.ndarray]:
    return {field: _read_field(node, field, like) for field, like in arrays_of(live).items()}


def _read_field(node: Node, field: str, like: np.ndarray) -> np.ndarray:
    name = field.removeprefix("env.")
    if name == "screen":
        return node.array(name, like.dtype, (like.size // SCREEN_WIDTH, SCREEN_WIDTH))
    if name in NUMBERS:
        value, bounds = node.value(name, int), np.iinfo(like.dtype)
        require_within(name, value, bounds.min, bounds.max + 1)
        return np.array([value], like.dtype)
    length = None if field == "sound.writes" else like.size
    return node.array(name if name == "ram" else field.replace(".", "_"), like.dtype, (length,))
