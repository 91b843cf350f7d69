"""ALEInterface: the console, the game's scoring, the sticky action, the screens and the sound."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines.ale import _native, decode, rebuild, settings
from simsnap.engines.ale._native import Emulator
from simsnap.engines.ale.compat import GATE
from simsnap.engines.ale.encode import encode
from simsnap.engines.ale.scene_match import require_same_game
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

import numpy as np

State = tuple[_native.State | None, settings.Values]


class InterfaceAdapter(Adapter):
    """Reads the emulator's own fields; `cloneState` leaves out too many of them."""

    def save(self, obj: Any) -> tuple[State, References]:
        # These calls come first, since they also refuse an object that was never initialised.
        values = settings.read(obj)
        return (Emulator(obj).save(), values), None

    def ready(self, obj: Any, state: State) -> None:
        require_same_game(Emulator(obj).identity(), state[0].identity if state[0] else None)

    def restore(self, obj: Any, state: State) -> None:
        machine, values = state
        if machine:
            _enter_mode(obj, machine.mode)
            Emulator(obj).restore(machine)
        settings.apply(obj, values)

    def engine(self, obj: Any, state: State) -> Engine:
        return GATE.engine()

    def describe(self, obj: Any, state: State, writer: Writer) -> Node:
        node = encode("", state[0])
        return replace(node, data=(*node.data, *settings.encode(state[1], node.get("game"))))

    def check(self, obj: Any, node: Node) -> None:
        emulator = Emulator(obj)
        decode.check(emulator, node, obj.getAvailableModes() if emulator.identity() else ())
        settings.decode(node, node.get("game"))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if node.get("game"):
            _enter_mode(obj, node.get("mode"))
        decode.load(Emulator(obj), node)
        settings.apply(obj, settings.decode(node, node.get("game")))
        return obj

    def blank(self, obj: Any) -> Any:
        twin = rebuild.interface_like(obj)
        if game := Emulator(obj).identity():
            rebuild.load_game(twin, game)
            require_same_game(Emulator(twin).identity(), game)
        return twin

    def transfer(self, twin: Any, obj: Any, state: State, twins: Twins) -> Any:
        twin = self.blank(obj) if twin is None else twin
        self.ready(twin, state)
        self.restore(twin, state)
        return twin

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        Emulator(obj).reseed(np.random.default_rng(seed).bytes)


def _enter_mode(ale: Any, mode: int) -> None:
    """A game may keep a flag that only a reset derives from the mode."""
    if Emulator(ale).mode() != mode and mode in ale.getAvailableModes():
        ale.setMode(mode)
        ale.reset_game()
