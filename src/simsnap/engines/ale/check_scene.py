"""The scenes that the self-check runs: a single game, and the native vector environment."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from simsnap.engines._kit.gate import Unconfirmed
from simsnap.engines.ale.settings import HAS_SOUND

import ale_py
import numpy as np


def _game() -> Path:
    """A ROM for a self-check. Releases before 0.9 ship Tetris alone."""
    folder = Path(ale_py.__file__).parent / "roms"
    for rom in (folder / "breakout.bin", *sorted(folder.glob("*.bin"))):
        if rom.exists():
            return rom
    raise Unconfirmed("it ships no ROM for the self-check to play")


def build() -> Any:
    """With all that ALE's own `cloneState` forgets: sticky actions, earlier frames and sound."""
    ale = ale_py.ALEInterface()
    ale.setInt("random_seed", 3)
    ale.setFloat("repeat_action_probability", 0.7)
    ale.setBool("color_averaging", True)
    if HAS_SOUND:
        ale.setBool("sound_obs", True)
    ale.loadROM(str(_game()))
    return ale


def step(ale: Any, t: int) -> bytes:
    before = ale.getScreen().tobytes() + (ale.getAudio().tobytes() if HAS_SOUND else b"")
    if t % 70 == 20:
        ale.reset_game()
    actions = ale.getMinimalActionSet()
    reward = ale.act(actions[t * t // 7 % len(actions)].value)
    numbers = (reward, ale.lives(), ale.getFrameNumber(), ale.getEpisodeFrameNumber())
    return bytes(before + ale.getRAM().tobytes() + repr(numbers).encode())


def build_vector() -> Any:
    from ale_py.vector_env import AtariVectorEnv

    games = AtariVectorEnv(
        _game().stem, 2, repeat_action_probability=0.5, max_num_frames_per_episode=50
    )
    games.reset(seed=3)
    return games.ale


def step_vector(games: Any, t: int) -> bytes:
    games.send([t * t // 7 % 4, t % 3], [1.0, 1.0])
    return b"".join(np.asarray(each).tobytes() for each in games.recv()[:4])
