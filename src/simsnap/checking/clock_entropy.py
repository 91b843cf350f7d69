"""Catches a run reading the clock or the system's entropy."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from simsnap.capture.naming import is_library_module, is_standard_module
from simsnap.checking.report import Cause

CLOCK, _ENTROPY = "wall clock", "unseeded generator"
_REMEDIES = {
    CLOCK: "use the simulation's own time, or leave the reading out of what step returns",
    _ENTROPY: "give the generator a seed in build",
}
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime")
_FUNCTIONS = {
    function: CLOCK for name, function in vars(time).items() if name.removesuffix("_ns") in _CLOCKS
}
_FUNCTIONS[os.urandom] = _ENTROPY
_DATES = ("datetime.now", "datetime.utcnow", "datetime.today", "date.today")
# These read the clock for their own ends.
_BYSTANDERS = (
    "logging",
    "threading",
    "multiprocessing",
    "selectors",
    "tqdm",
    "importlib",
    "tempfile",
)
_MOST_PLACES = 3


def readings(run: Callable[[], object], only: str | None = None) -> list[Cause]:
    """Where `run` reads either one: in the user's own code, or failing that in a library."""
    places: dict[tuple[str, str], bool] = {}

    def watch(frame: FrameType, event: str, called: Any) -> None:
        kind = _kind(frame, event, called)
        if kind and only in (None, kind) and (caller := _caller(frame)):
            where = f"{caller.f_code.co_filename}, line {caller.f_lineno}"
            places[kind, where] = is_library_module(_module(caller))

    previous = sys.getprofile()
    sys.setprofile(watch)
    try:
        run()
    finally:
        sys.setprofile(previous)
    own = [place for place, in_library in places.items() if not in_library]
    return [Cause(kind, where, _REMEDIES[kind]) for kind, where in own or places][:_MOST_PLACES]


def _kind(frame: FrameType, event: str, called: Any) -> str | None:
    if event == "c_call":
        return CLOCK if called.__qualname__ in _DATES else _FUNCTIONS.get(called)
    is_seeding = event == "call" and frame.f_code.co_name == "seed" and _module(frame) == "random"
    return _ENTROPY if is_seeding and frame.f_locals.get("a") is None else None


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _caller(frame: FrameType | None) -> FrameType | None:
    while frame is not None:
        top = _module(frame).partition(".")[0]
        if top == "simsnap" or top in _BYSTANDERS:
            return None
        if top != "numpy" and not is_standard_module(top):
            return frame
        frame = frame.f_back
    return None
