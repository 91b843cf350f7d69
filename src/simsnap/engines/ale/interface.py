"""ALEInterface: the console, the game's scoring, the sticky action, the screens and the sound."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines.ale import _native, limits
from simsnap.model.errors import FormatError, MismatchError, UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Datum, Node

import ale_py
import numpy as np

_LAYOUT = 1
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
_READABLE = ("screen", "ram", "frame_number", "episode_frame_number", "mode", "difficulty")

State = tuple[_native.State | None, list[Any]]


class InterfaceAdapter(Adapter):
    """Reads the emulator's own fields; `cloneState` leaves out too many of them."""

    def __init__(self) -> None:
        if not ale_py.__version__.startswith("0.12."):
            raise _unconfirmed("its version is another")

    def save(self, obj: Any) -> tuple[State, References]:
        # These calls come first, since they also refuse an object that was never initialised.
        settings = _settings(obj)
        return (_machine(obj), settings), None

    def ready(self, obj: Any, state: State) -> None:
        _require_same_game(obj, state[0].identity if state[0] else None)

    def restore(self, obj: Any, state: State) -> None:
        machine, settings = state
        if machine:
            _enter_mode(obj, machine.mode)
            _native.restore(obj, machine)
        _apply(obj, settings)

    def engine(self, obj: Any, state: State) -> Engine:
        return Engine("ale", ale_py.__version__, precision="integer")

    def describe(self, obj: Any, state: State, writer: Writer) -> Node:
        machine, settings = state
        fields = _fields(machine) if machine else {}
        readable = {name: fields.pop(f"env.{name}") for name in _READABLE if machine}
        if machine:
            readable["screen"] = readable["screen"].reshape(-1, 160)
        return Component(
            "",
            "ALEInterface",
            data=(
                Datum.of("game", machine.identity if machine else None),
                *(Datum.of(k, a.item() if a.size == 1 else a) for k, a in readable.items()),
                *map(Datum.of, _SETTINGS, settings),
            ),
            internal=(
                Datum.of("layout", _LAYOUT),
                *(Datum.of(_in_tree(name), array) for name, array in fields.items()),
            ),
        )

    def check(self, obj: Any, node: Node) -> None:
        if (layout := node.value("layout", int)) != _LAYOUT:
            raise FormatError(f"ALE layout {layout} is not known; upgrade simsnap")
        _require_same_game(obj, node.value("game", (str, type(None))))
        _read_settings(node)
        if live := _machine(obj):
            limits.check(_read_fields(node, live), live, obj)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if live := _machine(obj):
            fields = _read_fields(node, live)
            _enter_mode(obj, int(fields["env.mode"][0]))
            _native.write(obj, live.identity, b"".join(a.tobytes() for a in fields.values()))
        _apply(obj, _read_settings(node))
        return obj


def _unconfirmed(cause: str) -> UnsupportedError:
    return UnsupportedError(
        f"this ALE {ale_py.__version__} is not confirmed: {cause}; "
        "use ale-py 0.12 from PyPI, with a game that it ships"
    )


def _machine(ale: Any) -> _native.State | None:
    try:
        return _native.save(ale)
    except _native.UnknownLayout as error:
        raise _unconfirmed(str(error)) from None


def _require_same_game(ale: Any, saved: str | None) -> None:
    try:
        live = _native.identity(ale)
    except _native.UnknownLayout as error:
        raise _unconfirmed(str(error)) from None
    if live != saved:
        raise MismatchError(
            f"the snapshot is of {saved or 'no game'}, and {live or 'no game'} is loaded; "
            "load the same ROM first"
        )


def _enter_mode(ale: Any, mode: int) -> None:
    """A game may keep a flag that only a reset derives from the mode."""
    if _native.mode(ale) != mode and mode in ale.getAvailableModes():
        ale.setMode(mode)
        ale.reset_game()


def _settings(ale: Any) -> list[Any]:
    return [get(ale, name) for name, (_, get, _) in _SETTINGS.items()]


def _apply(ale: Any, settings: list[Any]) -> None:
    if _settings(ale) != settings:
        for (name, (_, _, put)), value in zip(_SETTINGS.items(), settings, strict=True):
            put(ale, name, value)


def _read_settings(node: Node) -> list[Any]:
    settings = [node.value(name, kind) for name, (kind, _, _) in _SETTINGS.items()]
    for name, value in zip(_SETTINGS, settings, strict=True):
        if not -(2**31) <= value < 2**31:
            raise FormatError(f"{name} is out of range; the snapshot is damaged")
    return settings


def _fields(machine: _native.State) -> dict[str, np.ndarray]:
    return {name: np.frombuffer(contents, dtype) for name, dtype, contents in machine.fields()}


def _in_tree(field: str) -> str:
    return field.replace(".", "_")


def _read_fields(node: Node, live: _native.State) -> Mapping[str, np.ndarray]:
    fields = _fields(live)
    for name, like in fields.items():
        short = name.removeprefix("env.")
        if short not in _READABLE:
            length = None if name == "sound.writes" else like.size
            fields[name] = node.array(_in_tree(name), like.dtype, (length,))
        elif like.size > 1:
            shape = (like.size // 160, 160) if short == "screen" else like.shape
            fields[name] = node.array(short, like.dtype, shape).ravel()
        elif np.iinfo(like.dtype).min <= node.value(short, int) <= np.iinfo(like.dtype).max:
            fields[name] = np.array([node.get(short)], like.dtype)
        else:
            raise FormatError(f"{short} is out of range; the snapshot is damaged")
    return fields
