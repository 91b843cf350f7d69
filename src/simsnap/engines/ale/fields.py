"""One emulator's fields, to and from the tree."""

from __future__ import annotations

from collections.abc import Iterable

from simsnap.engines.ale import limits, nodes
from simsnap.engines.ale._native import Emulator, State
from simsnap.model.tree import Component, Datum, Node

import numpy as np

_LAYOUT = 1
_SCREEN_WIDTH = 160
_NUMBERS = ("frame_number", "episode_frame_number", "mode", "difficulty")


def describe(name: str, state: State | None) -> Component:
    """The game, its screen, RAM and counters as data, and the chips as internal state."""
    data = [Datum.of("game", state.identity if state else None)]
    fields = _arrays(state) if state else {}
    if state:
        data.append(Datum.of("screen", fields.pop("env.screen").reshape(-1, _SCREEN_WIDTH)))
        data.append(Datum.of("ram", fields.pop("env.ram")))
        data += (Datum.of(each, fields.pop(f"env.{each}").item()) for each in _NUMBERS)
    internal = (Datum.of(field.replace(".", "_"), array) for field, array in fields.items())
    return Component(name, "ALE", tuple(data), internal=(Datum.of("layout", _LAYOUT), *internal))


def check(emulator: Emulator, node: Node, modes: Iterable[int] = ()) -> None:
    """Raise unless the emulator can run from `node`, in its present mode or one of `modes`."""
    nodes.check_method(node, _LAYOUT, is_journal=False)
    nodes.require_same_game(emulator.identity(), node.value("game", (str, type(None))))
    if live := emulator.save():
        limits.check(_read(node, live), live, modes)


def load(emulator: Emulator, node: Node) -> None:
    """Write a node that passed `check`."""
    if live := emulator.save():
        emulator.write(live.identity, b"".join(a.tobytes() for a in _read(node, live).values()))


def _arrays(state: State) -> dict[str, np.ndarray]:
    return {name: np.frombuffer(contents, dtype) for name, dtype, contents in state.fields()}


def _read(node: Node, live: State) -> dict[str, np.ndarray]:
    return {field: _read_field(node, field, like) for field, like in _arrays(live).items()}


def _read_field(node: Node, field: str, like: np.ndarray) -> np.ndarray:
    name = field.removeprefix("env.")
    if name == "screen":
        return node.array(name, like.dtype, (like.size // _SCREEN_WIDTH, _SCREEN_WIDTH))
    if name in _NUMBERS:
        value, bounds = node.value(name, int), np.iinfo(like.dtype)
        nodes.require(bounds.min <= value <= bounds.max, name)
        return np.array([value], like.dtype)
    length = None if field == "sound.writes" else like.size
    return node.array(name if name == "ram" else field.replace(".", "_"), like.dtype, (length,))
