"""Refuses, by name, the engines that this build of simsnap leaves out."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from types import ModuleType

from simsnap.model.errors import UnsupportedError
from simsnap.platform.system import IS_64_BIT_LINUX, IS_X86_64_LINUX

#: The engines that have a native module. CMakeLists.txt builds all but two on Linux only.
_NAMES = {
    "ale": "ALE",
    "box2d": "Box2D",
    "mujoco": "MuJoCo",
    "ode": "ODE",
    "pybullet": "PyBullet",
    "pymunk": "Pymunk",
}
_PORTABLE = ("ale", "mujoco")


def _is_built(engine: str) -> bool:
    """Looks for the native module without importing it or its package."""
    name, folder = f"{__package__}.{engine}._native", f"{os.path.dirname(__file__)}/{engine}"
    finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
    return any(finder.find_spec(name, [folder]) for finder in finders)


def _reason(engine: str) -> str:
    start = f"this build of simsnap leaves out {_NAMES[engine]}"
    if engine in _PORTABLE or IS_64_BIT_LINUX:
        return f"{start}; build simsnap again without setting SIMSNAP_ENGINES"
    return f"{start}, which it can capture only on Linux, on x86-64 or AArch64"


#: Why each engine that is left out is.
LEFT_OUT = {engine: _reason(engine) for engine in _NAMES if not _is_built(engine)}
if not IS_X86_64_LINUX:
    LEFT_OUT["sofa"] = "simsnap can run SOFA only on x86-64 Linux"


class _Refusal:
    """Every use of an engine starts with an import of its package, so this one place is enough."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> None:
        parent, _, engine = name.rpartition(".")
        if parent == __package__ and engine in LEFT_OUT:
            raise UnsupportedError(LEFT_OUT[engine])


if LEFT_OUT:
    sys.meta_path.insert(0, _Refusal())
