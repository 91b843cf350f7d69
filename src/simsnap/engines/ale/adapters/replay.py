"""ALEInterface at the public tier: a restore repeats the calls in its journal."""

from __future__ import annotations

import hashlib
import math
import os
from typing import Any, NamedTuple

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import data_of, require
from simsnap.engines.ale import journal, rebuild, settings
from simsnap.engines.ale.cloned_state import serialized
from simsnap.engines.ale.compat import GATE
from simsnap.engines.ale.journal import CALL, Journal, journals
from simsnap.engines.ale.scene_match import LAYOUT, require_method, require_same_game
from simsnap.engines.ale.settings import ACTIONS, HAS_SOUND
from simsnap.model.errors import MismatchError, UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Node

import ale_py
import numpy as np

_ALE = ale_py.ALEInterface


class Game(NamedTuple):
    journal: Journal
    screen: np.ndarray
    ram: np.ndarray
    #: Of all that ALE's calls show, to check a replay against.
    digest: bytes


State = tuple[Game | None, settings.Values]


class ReplayAdapter(Adapter):
    fallible = True

    def save(self, obj: Any) -> tuple[State, References]:
        values, live = settings.read(obj), _journal_of(obj)
        if live is None:
            return (None, values), None
        game = Game(live.copy(), _ALE.getScreen(obj), _ALE.getRAM(obj), _digest(obj))
        return (game, values), None

    def ready(self, obj: Any, state: State) -> None:
        _require_game(obj, state[0].journal.game if state[0] else None)

    def restore(self, obj: Any, state: State) -> None:
        game, values = state
        if game:
            _repeat_run(obj, game.journal.loaded_with, game.journal.calls(), game.digest)
        settings.apply(obj, values)

    def engine(self, obj: Any, state: State) -> Engine:
        return GATE.engine("replay")

    def describe(self, obj: Any, state: State, writer: Writer) -> Node:
        game, values = state
        data: dict[str, Any] = {"game": game and game.journal.game}
        calls = np.frombuffer(game.journal.calls() if game else b"", np.uint8)
        internal = {"layout": LAYOUT, "calls": calls}
        if game:
            data.update(screen=game.screen, ram=game.ram)
            internal["digest"] = game.digest
        loading = settings.encode(game.journal.loaded_with if game else values, None)
        return Component(
            "",
            "ALE",
            (*data_of(data), *settings.encode(values, None)),
            internal=data_of(internal),
            components=(Component("loadROM", "settings", loading),),
        )

    def check(self, obj: Any, node: Node) -> None:
        require_method(node, is_journal=True)
        _require_game(obj, node.value("game", (str, type(None))))
        settings.decode(node, None)
        if node.get("game"):
            _decode_run(obj, node)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if node.get("game"):
            _repeat_run(obj, *_decode_run(obj, node))
        settings.apply(obj, settings.decode(node, None))
        return obj

    def blank(self, obj: Any) -> Any:
        return rebuild.interface_like(obj)

    def transfer(self, twin: Any, obj: Any, state: State, twins: Twins) -> Any:
        if twin is None:
            twin = self.blank(obj)
        else:
            self.ready(twin, state)
        self.restore(twin, state)
        return twin

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        if _journal_of(obj):
            journal.reseed(obj, int(seed.generate_state(1)[0]) >> 1)


def _journal_of(ale: Any) -> Journal | None:
    """None if no game is loaded."""
    if not _ALE.getString(ale, "rom_file"):
        return None
    if id(ale) not in journals:
        raise UnsupportedError(
            "this build of ALE is restored by repeating its calls, and this game's are not known: "
            "it was loaded before simsnap was imported, or `restoreState` was called since; "
            "load the ROM again, as `reset(seed=...)` does"
        )
    return journals[id(ale)]


def _require_game(ale: Any, saved: str | None) -> None:
    live = _journal_of(ale)
    require_same_game(live.game if live else None, saved)
    # ALE ends the process if it cannot load a ROM.
    if live and not os.path.isfile(rom := _ALE.getString(ale, "rom_file")):
        raise MismatchError(f"a restore loads the ROM again, and {rom} is gone; put it back")


def _digest(ale: Any) -> bytes:
    shown = [_ALE.getScreen(ale), _ALE.getRAM(ale), *([_ALE.getAudio(ale)] if HAS_SOUND else ())]
    cloned = serialized(_ALE.cloneState(ale, include_rng=True))
    return hashlib.sha256(cloned + b"".join(each.tobytes() for each in shown)).digest()


def _repeat_run(ale: Any, loaded_with: settings.Values, calls: bytes, digest: bytes) -> None:
    settings.apply(ale, loaded_with)
    _ALE.loadROM(ale, _ALE.getString(ale, "rom_file"))
    journal.repeat(ale, calls)
    if _digest(ale) != digest:
        raise MismatchError(
            "repeating the game's calls did not lead to the saved state; the snapshot is damaged "
            "or of another build of ALE"
        )


def _decode_run(ale: Any, node: Node) -> tuple[settings.Values, bytes, bytes]:
    """The arguments of `_repeat_run`, from an untrusted node."""
    calls = node.array("calls", np.uint8, (None,)).tobytes()
    require(len(calls) % CALL.size == 0 and len(node.components) == 1, "calls")
    allowed = {
        journal.ACT: ACTIONS,
        journal.ACT_BY_NAME: ACTIONS,
        journal.RESET: (0,),
        journal.SET_MODE: _ALE.getAvailableModes(ale),
        journal.SET_DIFFICULTY: _ALE.getAvailableDifficulties(ale),
        journal.SET_RAM: range(128),
        journal.RESEED: range(2**31),
    }
    for method, whole, real in CALL.iter_unpack(calls):
        if method == journal.SET_RAM:
            is_valid = real in range(256)
        else:
            is_valid = method in (journal.ACT, journal.ACT_BY_NAME) or math.isnan(real)
        require(is_valid and whole in allowed.get(method, ()), "calls")
    return settings.decode(node.components[0], None), calls, node.value("digest", bytes)
