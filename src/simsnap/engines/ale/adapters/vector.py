"""ALE's native vector environment, which `gymnasium.make_vec` gives for an Atari game."""

from __future__ import annotations

from typing import Any, NamedTuple

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines._kit.nodes import data_of
from simsnap.engines.ale import _native, decode
from simsnap.engines.ale.compat import GATE
from simsnap.engines.ale.encode import encode
from simsnap.engines.ale.scene_match import require_same_option
from simsnap.model.errors import UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Node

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
        games = tuple(encode(str(index), game) for index, game in enumerate(state.games))
        data = data_of({"started": state.started, "autoreset_mode": state.autoreset_mode})
        return Component("", "", data, components=games)

    def check(self, obj: Any, node: Node) -> None:
        """The options that are not checked here are part of each game's identity."""
        vector = _open(obj)
        games, mode = vector.games(), _autoreset_mode(vector)
        require_same_option("num_envs", len(games), len(node.components))
        node.value("started", bool)
        if node.get("autoreset_mode") is not None:  # Older files lack it.
            require_same_option("autoreset_mode", mode, node.value("autoreset_mode", str))
        for game, saved in zip(games, node.components, strict=True):
            decode.check(game, saved)
            # It could be written, but the next reset with a seed would bring the other back.
            live = encode("", game.save())
            require_same_option("repeat_action_probability", _stickiness(live), _stickiness(saved))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        for game, saved in zip(_open(obj).games(), node.components, strict=True):
            decode.load(game, saved)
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
