"""Records each call that changes an ALEInterface, from its last `loadROM` on.

ALE's `cloneState` leaves state out that no call can read or write, such as the screens. Where
simsnap cannot read the emulator's memory, only repeating the calls brings all of it back.
Starting from a later reset would not do: the sound generator's counters outlast one.
"""

from __future__ import annotations

import atexit
import hashlib
import math
import struct
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from simsnap.engines.ale import settings
from simsnap.engines.ale.cloned_state import reseeded

import ale_py

_ALE = ale_py.ALEInterface

#: A call is the index of its method in `METHODS`, a whole number, and a real one or else NaN.
CALL = struct.Struct("<Bif")
#: In ALE 0.10, `act` heeds a strength with an `Action` and not with a plain number.
METHODS = ("act", "act", "reset_game", "setMode", "setDifficulty", "setRAM")
ACT, ACT_BY_NAME, RESET, SET_MODE, SET_DIFFICULTY, SET_RAM = range(len(METHODS))
#: In place of a method: `reseed`, with the whole number as its seed.
RESEED = len(METHODS)
_PACKED_AT = 1 << 13


@dataclass(eq=False)
class Journal:
    #: The ROM's digest, and the settings that it was loaded with.
    game: str
    loaded_with: settings.Values
    #: The older calls, compressed, as a linked list of pairs that copies share.
    earlier: tuple[Any, bytes] | None = None
    latest: bytearray = field(default_factory=bytearray)

    def add(self, call: bytes) -> None:
        self.latest += call
        if len(self.latest) >= _PACKED_AT:
            self.earlier, self.latest = (self.earlier, zlib.compress(self.latest)), bytearray()

    def copy(self) -> Journal:
        return replace(self, latest=self.latest.copy())

    def calls(self) -> bytes:
        pieces, link = [bytes(self.latest)], self.earlier
        while link:
            link, packed = link
            pieces.append(zlib.decompress(packed))
        return b"".join(reversed(pieces))


#: By the id of each interface, which takes neither attributes nor weak references. The entry of one
#: that is gone stays until another with its id loads a ROM.
journals: dict[int, Journal] = {}

_originals: dict[str, Any] = {}


def start_recording() -> None:
    if _originals:
        return
    recorders: dict[str, Callable[..., Any]] = {
        "loadROM": _load,
        "act": _act,
        "reset_game": _recorder(RESET),
        "setMode": _recorder(SET_MODE),
        "setDifficulty": _recorder(SET_DIFFICULTY),
        "setRAM": _recorder(SET_RAM),
        **{name: _unrepeatable(name) for name in ("restoreState", "restoreSystemState")},
    }
    for name, recorder in recorders.items():
        if hasattr(_ALE, name):
            _originals[name] = vars(_ALE)[name]
            setattr(_ALE, name, recorder)
    atexit.register(stop_recording)  # Or nanobind reports the methods that we hold as leaks.


def stop_recording() -> None:
    # The originals stay known, since the user may hold a bound recorder.
    for name, original in _originals.items():
        setattr(_ALE, name, original)
    journals.clear()


def repeat(ale: Any, calls: bytes) -> None:
    """Make the calls again, which records them again. A subclass's own methods are passed by."""
    for method, whole, real in CALL.iter_unpack(calls):
        if method == RESEED:
            reseed(ale, whole)
            continue
        arguments: list[Any] = []
        if method != RESET:
            arguments.append(ale_py.Action(whole) if method == ACT_BY_NAME else whole)
        if not math.isnan(real):
            arguments.append(int(real) if method == SET_RAM else real)
        getattr(_ALE, METHODS[method])(ale, *arguments)


def reseed(ale: Any, seed: int) -> None:
    """`restoreState` loses nothing here, as the game has not moved since `cloneState`."""
    _originals["restoreState"](ale, reseeded(_ALE.cloneState(ale, include_rng=True), seed))
    _note(ale, RESEED, seed)


def _note(ale: Any, method: int, whole: Any = 0, real: float = math.nan) -> None:
    if journal := journals.get(id(ale)):
        journal.add(CALL.pack(method, getattr(whole, "value", whole), real))


def _load(ale: Any, *args: Any, **kwargs: Any) -> None:
    journals.pop(id(ale), None)
    seed = ale.getInt("random_seed")
    if seed == -1:  # ALE would take the time too, but not say which.
        ale.setInt("random_seed", int(time.time()) % 2**31)
    loaded_with = settings.read(ale)
    try:
        _originals["loadROM"](ale, *args, **kwargs)
    finally:
        ale.setInt("random_seed", seed)
    digest = hashlib.md5(Path(ale.getString("rom_file")).read_bytes(), usedforsecurity=False)
    journals[id(ale)] = Journal(f"ROM {digest.hexdigest()}", loaded_with)


def _act(ale: Any, action: Any, *args: Any, **kwargs: Any) -> Any:
    reward = _originals["act"](ale, action, *args, **kwargs)
    method = ACT_BY_NAME if isinstance(action, ale_py.Action) else ACT
    _note(ale, method, action, *args, *kwargs.values())
    return reward


def _recorder(method: int) -> Callable[..., None]:
    def record(ale: Any, *args: Any) -> None:
        _originals[METHODS[method]](ale, *args)
        _note(ale, method, *args)

    return record


def _unrepeatable(name: str) -> Callable[..., None]:
    def forget(ale: Any, *args: Any, **kwargs: Any) -> None:
        journals.pop(id(ale), None)
        _originals[name](ale, *args, **kwargs)

    return forget
