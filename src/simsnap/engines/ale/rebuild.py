"""Makes a second ALE object with the game and the options of a live one, for a copy."""

from __future__ import annotations

import os
from typing import Any

from simsnap.engines.ale import settings
from simsnap.model.errors import UnsupportedError

import ale_py

_ALE = ale_py.ALEInterface


def interface_like(ale: Any) -> Any:
    """It knows the ROM, but has not loaded it. It has no window and records nothing."""
    twin = _without_init(ale, _ALE)
    if rom := _ALE.getString(ale, "rom_file"):
        _ALE.setString(twin, "rom_file", _existing(rom))
    return twin


def load_game(twin: Any, game: str) -> None:
    """Load its ROM with the options that the identity `game` names."""
    settings.apply_implied(twin, game)
    _ALE.loadROM(twin, _ALE.getString(twin, "rom_file"))


def vector_like(vectorizer: Any, rom: bytes, options: dict[str, Any], **others: Any) -> Any:
    """`options` are as a game's identity names them. `others` are passed as they are."""
    switches = ("maxpool", "use_fire_reset", "episodic_life", "life_loss_info", "reward_clipping")
    arguments = {
        **{name: bool(options[name]) for name in switches},
        **{name: options[name] for name in ("img_height", "img_width", "stack_num", "noop_max")},
        "rom_path": _existing(os.fsdecode(rom)),
        "frame_skip": options["frameskip"],
        "max_episode_steps": options["max_steps"],
        "full_action_space": options["actions"] == 18,
        # ALE 0.11.0 lacks this option and `autoreset_mode`, and behaves like their defaults.
        **({"grayscale": False} if options["channels"] == 3 else {}),
        **others,
    }
    return _without_init(vectorizer, ale_py.ALEVectorInterface, **arguments)


def _without_init(original: Any, base: Any, **arguments: Any) -> Any:
    """Of the same class, but made without running the `__init__` of a user's subclass."""
    twin = base.__new__(type(original))
    base.__init__(twin, **arguments)
    return twin


def _existing(rom: str) -> str:
    if not os.path.isfile(rom):  # ALE would end the process.
        raise UnsupportedError(f"a copy loads the ROM again, and {rom} is gone; put it back")
    return rom
