"""The version gate: which way the installed MuJoCo is captured."""

from __future__ import annotations

import ctypes

from simsnap.engines._kit.gate import NATIVE, PUBLIC, Gate, scene_in
from simsnap.engines.mujoco import library
from simsnap.engines.mujoco.layout_check import confirm

import mujoco

_TESTED = (
    *("2.3.3", "2.3.7", "3.0.0", "3.1.6", "3.2.3", "3.2.7", "3.3.0", "3.3.3", "3.3.7"),
    *("3.5.0", "3.10.0", "3.17.0", "4.2.0"),
)


def _confirm_calls() -> None:
    library.function("mj_copyData", ctypes.c_void_p, *[ctypes.c_void_p] * 3)
    library.function("mj_copyModel", ctypes.c_void_p, *[ctypes.c_void_p] * 2)


GATE = Gate(
    module=__name__,
    name="mujoco",
    version=mujoco.mj_versionString(),
    tiers={NATIVE: confirm, PUBLIC: _confirm_calls},
    tested=_TESTED,
    supported="MuJoCo 2.3.3 and later",
    scene=scene_in(f"{__package__}.check_scene"),
    files=lambda: [library.bindings_file()],
    precision="double" if library.NUMBER.itemsize == 8 else "single",
)
