"""Which builds of ALE can be captured: by their fields, or else by a journal of their own calls."""

from __future__ import annotations

import ctypes
import inspect
import re
from dataclasses import replace

from simsnap.engines._kit.gate import NATIVE, PUBLIC, CheckScene, Gate, confirm, scene_in
from simsnap.platform.system import IS_X86_64_LINUX

import ale_py

VERSION = str(getattr(ale_py, "__version__", "of no stated version"))
RELEASE = (*map(int, re.findall(r"\d+", VERSION)), 0, 0, 0)[:3]

_TESTED = {"0.8.1", "0.9.1", "0.10.0", "0.10.2", "0.11.0", "0.11.1", "0.11.2", "0.12.0", "0.12.1"}
_FILE = inspect.getfile(ale_py.ALEInterface)
_EXPORTS_TABLES = hasattr(ctypes.CDLL(_FILE), "_ZN3ale6stella3TIA16ourBallMaskTableE")

#: Whether the tier is known without a self-check.
IS_SURELY_NATIVE = VERSION in _TESTED and IS_X86_64_LINUX and _EXPORTS_TABLES
#: Whether it was compiled with the strings that GCC had before C++11.
HAS_OLD_STRINGS = hasattr(ctypes.CDLL(_FILE), "_ZN3ale12ALEInterface6setIntERKSsi")


def _confirm_native() -> None:
    """The layout itself is confirmed at each save, as it takes a loaded game."""
    from simsnap.engines.ale import _native

    _native.set_build(RELEASE, HAS_OLD_STRINGS)


def _confirm_public() -> None:
    from simsnap.engines.ale import journal

    journal.start_recording()


def _confirm_vector() -> None:
    cause = "its memory cannot be read, and it has no calls that give its state"
    confirm(GATE.tier() == NATIVE, cause)


def _vector_scene() -> CheckScene:
    from simsnap.engines.ale.check_scene import build_vector, step_vector

    return CheckScene(build_vector, step_vector)


GATE = Gate(
    module=__name__,
    name="ale",
    version=VERSION,
    # A build for Windows exports no tables, and is spared a self-check that must fail.
    tiers={**({NATIVE: _confirm_native} if _EXPORTS_TABLES else {}), PUBLIC: _confirm_public},
    tested=_TESTED if IS_SURELY_NATIVE else (),
    supported="ale-py 0.8 to 0.12",
    scene=scene_in(f"{__package__}.check_scene"),
    files=lambda: [_FILE],
    precision="integer",
)

#: A gate of its own, so that a release that changes the vector environment leaves games their tier.
VECTOR_GATE = replace(
    GATE,
    name="the native vector environment of ale",
    tiers={NATIVE: _confirm_vector},
    supported='ale-py 0.11 and 0.12 on Linux; elsewhere give make_vec vectorization_mode="sync"',
    scene=_vector_scene,
    build="vector",
)


def gate_for(build: str) -> Gate:
    """How the self-check's process finds the second gate."""
    return VECTOR_GATE
