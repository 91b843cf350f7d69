"""ALE's native vector environment, which `gymnasium.make_vec` gives for an Atari game."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines.ale import _native, fields
from simsnap.model.errors import MismatchError, UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Datum, Node

State = tuple[bool, list[Any]]


class VectorAdapter(Adapter):
    """Each game with its preprocessing, between a `recv` and the next `send`."""

    def save(self, obj: Any) -> tuple[State, References]:
        games = [game.save() for game in _games(obj)]
        return (_native.is_started(obj), games), None

    def ready(self, obj: Any, state: State) -> None:
        _games(obj)

    def restore(self, obj: Any, state: State) -> None:
        for game, saved in zip(_games(obj), state[1], strict=True):
            game.restore(saved)
        _native.mark_started(obj, state[0])

    def engine(self, obj: Any, state: State) -> Engine:
        return fields.ENGINE

    def describe(self, obj: Any, state: State, writer: Writer) -> Node:
        games = tuple(fields.describe(str(index), game) for index, game in enumerate(state[1]))
        return Component("", "", (Datum.of("started", state[0]),), components=games)

    def check(self, obj: Any, node: Node) -> None:
        games = _games(obj)
        if len(node.components) != len(games):
            raise MismatchError(
                f"the snapshot has {len(node.components)} games, and this has {len(games)}"
            )
        node.value("started", bool)
        for game, saved in zip(games, node.components, strict=True):
            fields.check(game, saved)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        for game, saved in zip(_games(obj), node.components, strict=True):
            fields.load(game, saved)
        _native.mark_started(obj, node.get("started"))
        return obj


def _games(vectorizer: Any) -> list[_native.Emulator]:
    vectorizer.get_num_envs()  # Refuses an object that was never initialised.
    games = _native.games_of(vectorizer)
    if games is None:
        raise UnsupportedError("a `send` is under way; call `recv` first")
    return games
