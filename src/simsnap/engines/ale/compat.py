"""Which builds of ALE can be captured: by their fields, or else by a journal of their own calls."""

from __future__ import annotations

import ctypes
import inspect
import re
from pathlib import Path
from typing import Any

from simsnap.engines._kit.gate import NATIVE, PUBLIC, CheckScene, Gate, Unconfirmed
from simsnap.platform.system import IS_X86_64_LINUX

import ale_py

VERSION = str(getattr(ale_py, "__version__", "of no stated version"))
HAS_SOUND = hasattr(ale_py.ALEInterface, "getAudio")

_TESTED = {"0.8.1", "0.9.1", "0.10.0", "0.10.2", "0.11.0", "0.11.1", "0.11.2", "0.12.0", "0.12.1"}
_ONE_OF_THE_TABLES = "_ZN3ale6stella3TIA16ourBallMaskTableE"


def is_surely_native() -> bool:
    """Whether the tier is known without a self-check."""
    return VERSION in _TESTED and IS_X86_64_LINUX and _exports(_ONE_OF_THE_TABLES)


def has_old_strings() -> bool:
    """Whether it was compiled with the strings that GCC had before C++11."""
    return _exports("_ZN3ale12ALEInterface6setIntERKSsi")


def compiled_files() -> list[str]:
    return [inspect.getfile(ale_py.ALEInterface)]


def check_game() -> Path:
    """A ROM for a self-check. Releases before 0.9 ship Tetris alone."""
    folder = Path(ale_py.__file__).parent / "roms"
    for rom in (folder / "breakout.bin", *sorted(folder.glob("*.bin"))):
        if rom.exists():
            return rom
    raise Unconfirmed("it ships no ROM for the self-check to play")


def _exports(symbol: str) -> bool:
    return hasattr(ctypes.CDLL(compiled_files()[0]), symbol)


def _confirm_native() -> None:
    """The layout itself is confirmed at each save, as it takes a loaded game."""
    from simsnap.engines.ale import _native

    release = (*map(int, re.findall(r"\d+", VERSION)), 0, 0, 0)[:3]
    _native.set_build(release, has_old_strings())


def _confirm_public() -> None:
    from simsnap.engines.ale import journal

    journal.start_recording()


def _build() -> Any:
    """With all that ALE's own `cloneState` forgets: sticky actions, earlier frames and sound."""
    ale = ale_py.ALEInterface()
    ale.setInt("random_seed", 3)
    ale.setFloat("repeat_action_probability", 0.7)
    ale.setBool("color_averaging", True)
    if HAS_SOUND:
        ale.setBool("sound_obs", True)
    ale.loadROM(str(check_game()))
    return ale


def _step(ale: Any, t: int) -> bytes:
    before = ale.getScreen().tobytes() + (ale.getAudio().tobytes() if HAS_SOUND else b"")
    if t % 70 == 20:
        ale.reset_game()
    actions = ale.getMinimalActionSet()
    reward = ale.act(actions[t * t // 7 % len(actions)].value)
    numbers = (reward, ale.lives(), ale.getFrameNumber(), ale.getEpisodeFrameNumber())
    return bytes(before + ale.getRAM().tobytes() + repr(numbers).encode())


GATE = Gate(
    module=__name__,
    name="ale",
    version=VERSION,
    # A build for Windows exports no tables, and is spared a self-check that must fail.
    tiers={
        **({NATIVE: _confirm_native} if _exports(_ONE_OF_THE_TABLES) else {}),
        PUBLIC: _confirm_public,
    },
    tested=_TESTED if is_surely_native() else (),
    supported="ale-py 0.8 to 0.12",
    scene=lambda: CheckScene(_build, _step),
    files=compiled_files,
    precision="integer",
)
