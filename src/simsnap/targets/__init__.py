"""Turns a target on the command line into a simulation.

An engine offers targets through `target(argument) -> Target` in `targets/ENGINE/target.py`.
"""

from __future__ import annotations

import importlib
import os
import re
from pathlib import Path

from simsnap.model.errors import SnapshotError
from simsnap.targets.script import script_target
from simsnap.targets.target import Recipe, Target

__all__ = ["TARGET_SUFFIXES", "Recipe", "Target", "resolve"]

_ENGINE_BY_SUFFIX = {".scn": "sofa", ".xml": "mujoco", ".mjcf": "mujoco", ".urdf": "pybullet"}
TARGET_SUFFIXES = (".py", ".pyw", *_ENGINE_BY_SUFFIX)
_FORMS = "gym:ID, scene.scn, model.xml, model.urdf or file.py:build"


def resolve(text: str) -> Target:
    """The target that `text` names."""
    if environment := re.fullmatch("gym:(.*)", text, re.IGNORECASE):
        return _engine_target("gymnasium", environment[1])
    script = re.fullmatch(r"(.+\.pyw?)(?::(\w+))?", text, re.IGNORECASE)
    path = Path(os.path.expanduser(script[1] if script else text))
    if not script and path.suffix.lower() not in _ENGINE_BY_SUFFIX:
        raise SnapshotError(f"not a target; expected {_FORMS}", text)
    if not path.is_file():
        raise SnapshotError("no such file", str(path))
    _check_encoding(path)
    if script:
        return script_target(path.resolve(), script[2] or "build")
    engine, name = _ENGINE_BY_SUFFIX[path.suffix.lower()], str(path.resolve())
    if engine != "sofa" and re.search("[\ud800-\udfff]", name):
        raise SnapshotError(f"its path is not UTF-8, which {engine} needs; rename it", str(path))
    return _engine_target(engine, name)


def _check_encoding(path: Path) -> None:
    """Neither Python nor an engine reads what Notepad calls Unicode, and none says so."""
    with path.open("rb") as file:
        if b"\0" in file.read(4):
            cause = "cannot load it: it is binary, UTF-16 or UTF-32; save it as UTF-8"
            raise SnapshotError(cause, str(path))


def _engine_target(engine: str, argument: str) -> Target:
    try:
        module = importlib.import_module(f"simsnap.targets.{engine}.target")
        target: Target = module.target(argument)
    except ModuleNotFoundError as error:
        extra = "gym" if engine == "gymnasium" else engine
        raise SnapshotError(
            f"needs {error.name}, which is not installed; install simsnap's `{extra}` extra",
            argument,
        ) from error
    return target
