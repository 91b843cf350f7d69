"""ALE's native vector environment, which `gymnasium.make_vec` gives for an Atari game."""

from __future__ import annotations

from typing import Any, NamedTuple

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import data_of
from simsnap.engines.ale import _native, decode, rebuild
from simsnap.engines.ale.compat import GATE
from simsnap.engines.ale.encode import encode
from simsnap.engines.ale.scene_match import require_same_game, require_same_option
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
            stickiness = saved.array("env_repeat_action_probability", np.float32, (1,))[0]
            live = np.float32(_stickiness(game.save()))
            require_same_option("repeat_action_probability", live, stickiness)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        for game, saved in zip(_open(obj).games(), node.components, strict=True):
            decode.load(game, saved)
        _native.mark_started(obj, node.get("started"))
        return obj

    def blank(self, obj: Any) -> Any:
        vector = _open(obj)
        games = vector.games()
        twin = rebuild.vector_like(
            obj,
            vector.rom_path,
            dict(vector.options()),
            num_envs=len(games),
            num_threads=vector.threads,
            repeat_action_probability=_stickiness(games[0].save()),
            **({"autoreset_mode": "SameStep"} if vector.resets_in_same_step else {}),
        )
        require_same_game(_open(twin).games()[0].identity(), games[0].identity())
        return twin

    def transfer(self, twin: Any, obj: Any, state: State, twins: Twins) -> Any:
        twin = self.blank(obj) if twin is None else twin
        # The games of one environment have the same options, and `restore` checks the rest.
        vector = _open(twin)
        live = _autoreset_mode(vector), _stickiness(vector.games()[0].save())
        if live != (state.autoreset_mode, _stickiness(state.games[0])):
            return NotImplemented
        self.restore(twin, state)
        return twin

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        random_bytes = np.random.default_rng(seed).bytes
        for game in _open(obj).games():
            game.reseed(random_bytes)


def _open(vectorizer: Any) -> _native.Vector:
    vectorizer.get_num_envs()  # Refuses an object that was never initialised.
    vector = _native.open_vector(vectorizer)
    if vector is None:
        raise UnsupportedError("a `send` is under way; call `recv` first")
    return vector


def _autoreset_mode(vector: _native.Vector) -> str:
    return "SameStep" if vector.resets_in_same_step else "NextStep"


def _stickiness(game: Any) -> float:
    return float(np.frombuffer(game.field("env.repeat_action_probability"), np.float32)[0])
