"""ALEInterface: the console, the game's scoring, the sticky action, the screens and the sound."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines.ale import _native, fields, limits
from simsnap.engines.ale._native import Emulator
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Datum, Node

import ale_py

_ALE = ale_py.ALEInterface
_INT, _BOOL = (int, _ALE.getInt, _ALE.setInt), (bool, _ALE.getBool, _ALE.setBool)
# The settings that the next `loadROM` reads, as a reset with a seed calls it.
_SETTINGS: dict[str, tuple[type, Any, Any]] = {
    **dict.fromkeys(("random_seed", "system_random_seed", "frame_skip"), _INT),
    **dict.fromkeys(("max_num_frames_per_episode", "paddle_min", "paddle_max"), _INT),
    **dict.fromkeys(("reward_min", "reward_max"), _INT),
    **dict.fromkeys(("color_averaging", "truncate_on_loss_of_life"), _BOOL),
    "repeat_action_probability": (float, _ALE.getFloat, _ALE.setFloat),
}

State = tuple[_native.State | None, list[Any]]


class InterfaceAdapter(Adapter):
    """Reads the emulator's own fields; `cloneState` leaves out too many of them."""

    def save(self, obj: Any) -> tuple[State, References]:
        # These calls come first, since they also refuse an object that was never initialised.
        settings = _settings(obj)
        return (Emulator(obj).save(), settings), None

    def ready(self, obj: Any, state: State) -> None:
        fields.require_same_game(Emulator(obj), state[0].identity if state[0] else None)

    def restore(self, obj: Any, state: State) -> None:
        machine, settings = state
        if machine:
            _enter_mode(obj, machine.mode)
            Emulator(obj).restore(machine)
        _apply(obj, settings)

    def engine(self, obj: Any, state: State) -> Engine:
        return fields.ENGINE

    def describe(self, obj: Any, state: State, writer: Writer) -> Node:
        node = fields.describe("", state[0])
        return replace(node, data=(*node.data, *map(Datum.of, _SETTINGS, state[1])))

    def check(self, obj: Any, node: Node) -> None:
        emulator = Emulator(obj)
        fields.check(emulator, node, obj.getAvailableModes() if emulator.identity() else ())
        for name, (kind, _, _) in _SETTINGS.items():
            limits.require(-(2**31) <= node.value(name, kind) < 2**31, name)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if node.get("game"):
            _enter_mode(obj, node.get("mode"))
        fields.load(Emulator(obj), node)
        _apply(obj, [node.get(name) for name in _SETTINGS])
        return obj


def _enter_mode(ale: Any, mode: int) -> None:
    """A game may keep a flag that only a reset derives from the mode."""
    if Emulator(ale).mode() != mode and mode in ale.getAvailableModes():
        ale.setMode(mode)
        ale.reset_game()


def _settings(ale: Any) -> list[Any]:
    return [get(ale, name) for name, (_, get, _) in _SETTINGS.items()]


def _apply(ale: Any, settings: list[Any]) -> None:
    if _settings(ale) != settings:
        for (name, (_, _, put)), value in zip(_SETTINGS.items(), settings, strict=True):
            put(ale, name, value)
