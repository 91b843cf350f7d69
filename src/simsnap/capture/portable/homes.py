"""Objects that belong to a module or a class, such as a table of waypoints.

A simulation may point at one waypoint when built and at another when saved. Writing the second
into the first would damage the table, so a tree names each such object's home.
"""

from __future__ import annotations

import dataclasses
import sys
import types
from collections.abc import Iterator
from typing import Any

from simsnap.capture import constants
from simsnap.capture.naming import is_library_module, is_standard_module, module_of
from simsnap.capture.outline import Outline
from simsnap.capture.standard.modules import variables

import numpy as np

# A script's lower-case globals are as often the simulation's own parts as constants. What they
# hold is never overwritten with another object's state, but neither is it shared on their word.
LOOSE = "?"
_DEEPEST = 3
_LARGEST_TABLE = 10_000


class Homes:
    """The homes of everything that the modules and classes behind a simulation hold."""

    def __init__(self, outline: Outline) -> None:
        self._root = outline.root.obj
        self.objects: dict[str, Any] = {}
        self._names: dict[int, str] = {}
        classes = dict.fromkeys(
            base
            for cls in dict.fromkeys(entry.rule.cls for entry in outline.entries)
            for base in cls.__mro__
            if not is_standard_module(module_of(base))
        )
        used = {module_of(cls) for cls in classes}
        for name, module in sorted(sys.modules.copy().items()):
            if type(module) is types.ModuleType and (name in used or not is_library_module(name)):
                self._add_module(name, module)
        for cls in classes:
            for attribute, value in list(vars(cls).items()):
                if isinstance(value, types.FunctionType):
                    value = value.__defaults__
                elif attribute.startswith("__"):
                    continue
                self._add(f"{_prefix(module_of(cls))}{cls.__qualname__}.{attribute}", value, 0)

    def of(self, obj: Any) -> str | None:
        """The name of an object's home, if it has one."""
        return self._names.get(id(obj))

    def _add_module(self, name: str, module: types.ModuleType) -> None:
        for variable, value in variables(vars(module)).items():
            if name != "__main__" or variable.isupper():
                self._add(f"{_prefix(name)}{variable}", value, 0)
            elif value is not self._root and not variable.startswith("_"):
                if type(value) is np.ndarray:
                    self.objects[f"{LOOSE}{variable}"] = value
                self._add_parts(f"{LOOSE}{variable}", value, 0)

    def _add(self, name: str, value: Any, depth: int) -> None:
        if (
            value is self._root
            or id(value) in self._names
            or constants.is_scalar_class(type(value))
        ):
            return
        self.objects[name] = value
        self._names[id(value)] = name
        self._add_parts(name, value, depth)

    def _add_parts(self, name: str, value: Any, depth: int) -> None:
        if depth < _DEEPEST:
            for suffix, part in _parts(value):
                self._add(name + suffix, part, depth + 1)


def _prefix(module: str) -> str:
    """A script is `__main__` when run and has its file's name when imported."""
    if module == "__main__":
        file = getattr(sys.modules.get(module), "__file__", None) or module
        module = file.rpartition("/")[2].removesuffix(".py")
    return f"{module}:"


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    cls = type(value)
    if cls in (list, tuple, dict) and len(value) <= _LARGEST_TABLE:
        for key, part in list(value.items() if cls is dict else enumerate(value)):
            if type(key) in (int, str):
                yield f"[{key!r}]", part
    elif cls is types.SimpleNamespace or dataclasses.is_dataclass(cls):
        for name, part in list(getattr(value, "__dict__", {}).items()):
            yield f".{name}", part
