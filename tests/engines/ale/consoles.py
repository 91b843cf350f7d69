"""Bare ALEInterfaces, on any release of ALE."""

from pathlib import Path

import simsnap

import ale_py
import numpy as np

HAS_SOUND = hasattr(ale_py.ALEInterface, "getAudio")

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def rom(game):
    return str(Path(ale_py.__file__).parent / "roms" / f"{game}.bin")


def console(game, sound_obs=False, **settings):
    ale = ale_py.ALEInterface()
    ale.setInt("random_seed", 3)
    if sound_obs and HAS_SOUND:
        ale.setBool("sound_obs", True)
    for name, value in settings.items():
        ale.setBool(name, value)
    ale.loadROM(rom(game))
    return ale


def frame(ale, t):
    before = ale.getScreen(), ale.getAudio() if HAS_SOUND else None
    reward = ale.act(int(np.random.default_rng(t).integers(18)))
    if ale.game_over():
        ale.reset_game()
    return before, reward, ale.getRAM(), ale.lives(), ale.getFrameNumber()


def future(ale, snap, seed):
    """The RAM over a run whose actions change often enough for sticky ones to show."""
    simsnap.restore(ale, snap, seed=seed)
    return b"".join(frame(ale, t)[2].tobytes() for t in range(60))
