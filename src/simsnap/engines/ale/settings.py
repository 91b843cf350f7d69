"""An ALEInterface's settings. The next `loadROM` reads them, and a reset with a seed calls that."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.nodes import require
from simsnap.model.tree import Datum, Node

import ale_py

Values = list[Any]

HAS_SOUND = hasattr(ale_py.ALEInterface, "getAudio")
#: One player's actions and the reset switch. The engine ends the process on any other.
ACTIONS = (*range(18), 40)

_ALE = ale_py.ALEInterface
_INT, _BOOL = (int, _ALE.getInt, _ALE.setInt), (bool, _ALE.getBool, _ALE.setBool)
# The others only show or record what happens, or are never read.
_SETTINGS: dict[str, tuple[type, Any, Any]] = {
    **dict.fromkeys(("random_seed", "system_random_seed", "frame_skip"), _INT),
    **dict.fromkeys(("max_num_frames_per_episode", "paddle_min", "paddle_max"), _INT),
    **dict.fromkeys(("reward_min", "reward_max"), _INT),
    **dict.fromkeys(("color_averaging", "truncate_on_loss_of_life"), _BOOL),
    "repeat_action_probability": (float, _ALE.getFloat, _ALE.setFloat),
    "cpu": (str, _ALE.getString, _ALE.setString),
    **({"sound_obs": _BOOL} if HAS_SOUND else {}),
}


def read(ale: Any) -> Values:
    return [get(ale, name) for name, (_, get, _) in _SETTINGS.items()]


def apply(ale: Any, values: Values) -> None:
    if read(ale) != values:
        for (name, (_, _, put)), value in zip(_SETTINGS.items(), values, strict=True):
            put(ale, name, value)


def apply_implied(ale: Any, game: str) -> None:
    """Set those that the identity `game` names."""
    for name, value in _implied_by(game).items():
        if name in _SETTINGS:
            _SETTINGS[name][2](ale, name, value)


def encode(values: Values, game: str | None) -> tuple[Datum, ...]:
    implied = _implied_by(game)
    pairs = zip(_SETTINGS, values, strict=True)
    return tuple(Datum.of(name, value) for name, value in pairs if implied.get(name) != value)


def decode(node: Node, game: str | None) -> Values:
    """The values in an untrusted node."""
    implied, values = _implied_by(game), []
    for name, (kind, _, _) in _SETTINGS.items():
        is_left_out = name in implied and node.get(name) is None
        value = implied[name] if is_left_out else node.value(name, kind)
        require(value.isprintable() if kind is str else -(2**31) <= value < 2**31, name)
        values.append(value)
    return values


def _implied_by(game: str | None) -> dict[str, Any]:
    """A game's identity names these, so a tree has them only if they changed after its loading."""
    game = game or ""
    return {"cpu": "high" if "cpu High" in game else "low", "sound_obs": ", sound" in game}
