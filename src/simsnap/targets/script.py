"""The target `file.py:build`."""

from __future__ import annotations

import importlib.util
import inspect
import sys
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from simsnap.model.errors import SnapshotError
from simsnap.targets.target import Detour, Target

_DETOURS = ("reset", "detour")
_modules: dict[Path, ModuleType] = {}


def script_target(path: Path, build: str) -> Target:
    """The functions `build` and `step` of a Python file, and its `reset` and `detour` if any."""
    if hasattr(_load(path), "createScene") and build == "build" and not hasattr(_load(path), build):
        from simsnap.targets.sofa import python_scene

        return python_scene.target(path, ScriptFunction(path, "createScene"))
    for name in (build, "step"):
        if not callable(getattr(_load(path), name, None)):
            raise SnapshotError(f"defines no function {name!r}", str(path))
    return Target(
        f"{path.name}:{build}",
        ScriptFunction(path, build),
        ScriptFunction(path, "step"),
        detours=tuple(_detour(path, name) for name in _DETOURS if _takes_sim(_load(path), name)),
    )


def _takes_sim(module: ModuleType, name: str) -> bool:
    """Whether its first parameter is named as that of `step`: `reset(seed)` is something else."""
    try:
        own, steps = (inspect.signature(getattr(module, each)) for each in (name, "step"))
        own.bind(None)
    except (AttributeError, TypeError, ValueError):
        return False
    return list(own.parameters)[:1] == list(steps.parameters)[:1]


def _detour(path: Path, name: str) -> Detour:
    function = ScriptFunction(path, name)
    return Detour(f"{name}(sim)", lambda sim, snap: function(sim))


@dataclass(frozen=True)
class ScriptFunction:
    """A function named by its file, so that a new process runs the file afresh."""

    path: Path
    name: str

    @property
    def __wrapped__(self) -> Any:
        return getattr(_load(self.path), self.name)

    def __call__(self, *arguments: Any) -> Any:
        return self.__wrapped__(*arguments)


def _load(path: Path) -> ModuleType:
    if path in _modules:
        return _modules[path]
    # Under the name that `import` would give it, so that its classes have one name everywhere.
    name = path.stem
    known = sys.modules.get(name)
    if known is not None and getattr(known, "__file__", None) == str(path):
        return _modules.setdefault(path, known)
    while name in sys.modules:
        name += "_"
    # Left to choose, Python finds a loader for `.py` in lower case only.
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    try:
        # Not through `__pycache__`, which misses an edit made within the same second.
        exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        cause = f"failed to run: {type(error).__name__}: {error}{_remedy(error)}"
        raise SnapshotError(cause, str(path)) from error
    return _modules.setdefault(path, module)


def _remedy(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return '; put the script\'s own run under `if __name__ == "__main__":`'
    if isinstance(error, SyntaxError) and "'utf-8' codec" in str(error):
        return "; save it as UTF-8"
    return ""
