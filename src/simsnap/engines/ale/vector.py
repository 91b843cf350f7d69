"""ALE's native vector environment, which `gymnasium.make_vec` gives for an Atari game."""

from __future__ import annotations

from typing import Any, NamedTuple

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines.ale import _native, fields
from simsnap.engines.ale.compat import GATE
from simsnap.model.errors import MismatchError, UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Datum, Node

import numpy as np


class State(NamedTuple):
    started: bool
    autoreset_mode: str
    games: list[Any]


class VectorAdapter(Adapter):
    """Each game with its preprocessing, between a `recv` and the next `send`."""

    def save(self, obj: Any) -> tuple[State, References]:
        vector = _open(obj)
        games = [game.save() for game in vector.games()]
        return State(vector.is_started, _autoreset_mode(vector), games), None

    def ready(self, obj: Any, state: State) -> None:
        _open(obj)

    def restore(self, obj: Any, state: State) -> None:
        for game, saved in zip(_open(obj).games(), state.games, strict=True):
            game.restore(saved)
        _native.mark_started(obj, state.started)

    def engine(self, obj: Any, state: State) -> Engine:
        return GATE.engine()

    def describe(self, obj: Any, state: State, writer: Writer) -> Node:
        games = tuple(fields.describe(str(index), game) for index, game in enumerate(state.games))
        data = Datum.of("started", state.started), Datum.of("autoreset_mode", state.autoreset_mode)
        return Component("", "", data, components=games)

    def check(self, obj: Any, node: Node) -> None:
        """The options that are not checked here are part of each game's identity."""
        vector = _open(obj)
        games, mode = vector.games(), _autoreset_mode(vector)
        _require_same("num_envs", len(node.components), len(games))
        node.value("started", bool)
        if node.get("autoreset_mode") is not None:  # Older files lack it.
            _require_same("autoreset_mode", node.value("autoreset_mode", str), mode)
        for game, saved in zip(games, node.components, strict=True):
            fields.check(game, saved)
            # It could be written, but the next reset with a seed would bring the other back.
            live = fields.describe("", game.save())
            _require_same("repeat_action_probability", _stickiness(saved), _stickiness(live))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        for game, saved in zip(_open(obj).games(), node.components, strict=True):
            fields.load(game, saved)
        _native.mark_started(obj, node.get("started"))
        return obj


def _open(vectorizer: Any) -> _native.Vector:
    vectorizer.get_num_envs()  # Refuses an object that was never initialised.
    vector = _native.open_vector(vectorizer)
    if vector is None:
        raise UnsupportedError("a `send` is under way; call `recv` first")
    return vector


def _autoreset_mode(vector: _native.Vector) -> str:
    return "SameStep" if vector.resets_in_same_step else "NextStep"


def _stickiness(game: Node) -> object:
    return game.array("env_repeat_action_probability", np.float32, (1,))[0]


def _require_same(option: str, saved: object, live: object) -> None:
    if saved != live:
        raise MismatchError(
            f"the snapshot has {option}={saved!s}, and this environment has {live!s}; "
            "build it with the same options"
        )
