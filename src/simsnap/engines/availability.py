"""Refuses, by name, the engines that this build of simsnap leaves out."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from types import ModuleType

from simsnap.model.errors import UnsupportedError
from simsnap.platform.system import IS_X86_64_LINUX

_ANYWHERE, _LINUX = "", "64-bit Linux and "
#: For each engine with a native module: its name, and where that module can be built.
_NATIVE = {
    "ale": ("ALE", _ANYWHERE),
    "box2d": ("Box2D", _LINUX),
    "mujoco": ("MuJoCo", _ANYWHERE),
    "ode": ("ODE", _LINUX),
    "pybullet": ("PyBullet", _LINUX),
    "pymunk": ("Pymunk", _LINUX),
}


def _is_built(engine: str) -> bool:
    """Looks for the native module without importing it or its package."""
    name, folder = f"{__package__}.{engine}._native", f"{os.path.dirname(__file__)}/{engine}"
    finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
    return any(finder.find_spec(name, [folder]) for finder in finders)


def _reasons() -> dict[str, str]:
    reasons = {
        engine: f"this build of simsnap leaves out {name}, which needs {system}"
        f"a build with `{engine}` in SIMSNAP_ENGINES, or with that variable unset"
        for engine, (name, system) in _NATIVE.items()
        if not _is_built(engine)
    }
    if not IS_X86_64_LINUX:
        reasons["sofa"] = "this build of simsnap leaves out SOFA, which needs x86-64 Linux"
    return reasons


#: Why each engine that is left out is.
LEFT_OUT = _reasons()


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
