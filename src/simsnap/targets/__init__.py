"""Turns a target on the command line into a simulation.

An engine offers targets through `target(argument) -> Target` in its `target` module.
"""

from __future__ import annotations

import importlib
import re
from pathlib import Path

from simsnap.model.errors import SnapshotError
from simsnap.targets.script import script_target
from simsnap.targets.target import Recipe, Target

__all__ = ["Recipe", "Target", "resolve"]

_ENGINE_BY_SUFFIX = {".scn": "sofa", ".xml": "mujoco", ".mjcf": "mujoco", ".urdf": "pybullet"}
_FORMS = "gym:ID, scene.scn, model.xml, model.urdf or file.py:build"


def resolve(text: str) -> Target:
    """The target that `text` names."""
    if text.startswith("gym:"):
        return _engine_target("gymnasium", text.removeprefix("gym:"))
    script = re.fullmatch(r"(.+\.py)(?::(\w+))?", text, re.IGNORECASE)
    path = Path(script[1] if script else text)
    if not script and path.suffix.lower() not in _ENGINE_BY_SUFFIX:
        raise SnapshotError(f"not a target; expected {_FORMS}", text)
    if not path.is_file():
        raise SnapshotError("no such file", str(path))
    if script:
        return script_target(path.resolve(), script[2] or "build")
    return _engine_target(_ENGINE_BY_SUFFIX[path.suffix.lower()], str(path.resolve()))


def _engine_target(engine: str, argument: str) -> Target:
    try:
        module = importlib.import_module(f"simsnap.engines.{engine}.target")
        target: Target = module.target(argument)
    except ModuleNotFoundError as error:
        extra = "gym" if engine == "gymnasium" else engine
        raise SnapshotError(
            f"needs {error.name}, which is not installed; install simsnap's `{extra}` extra",
            argument,
        ) from error
    return target
