"""Objects that belong to a module or a class, such as a table of waypoints.

A simulation may point at one waypoint when built and at another when saved. Writing the second
into the first would damage the table, so a tree names each such object's home.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import sys
import types
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from simsnap.capture import _native, constants
from simsnap.capture.builtin.modules import variables
from simsnap.capture.builtin.rng import global_generator
from simsnap.capture.global_use import GENERATORS
from simsnap.capture.naming import (
    is_library_module,
    is_standard_module,
    module_of,
    name_of,
    resolve,
)
from simsnap.capture.object_graph import ObjectGraph

# A script's lower-case globals are as often the simulation's own parts as constants. What they
# hold is never overwritten with another object's state, but neither is it shared on their word.
LOOSE = "?"
GLOBAL_GENERATOR = "the generator of "
# multiprocessing lists the script a second time.
_SCRIPT_AGAIN = "__mp_main__"
# The commonest classes of what has no home, to pass them over quickly.
_NEVER_STATE = frozenset({str, int, float, bool, type(None), type, property, types.ModuleType})
_libraries: WeakKeyDictionary[Any, tuple[int, ModuleConstants]] = WeakKeyDictionary()
_DEEPEST = 3
_LARGEST_TABLE = 10_000


class ModuleConstants:
    """The homes of everything that the modules and classes behind a simulation hold."""

    def __init__(self, graph: ObjectGraph | None = None) -> None:
        """With no graph, nothing has a home."""
        self.objects: dict[str, Any] = {}
        self._names: dict[int, str] = {}
        self._root = graph and graph.root.obj
        if graph is None:
            return
        kinds = dict.fromkeys(entry.rule.cls for entry in graph.entries)
        classes = dict.fromkeys(base for cls in kinds for base in _bases_with_constants(cls))
        classes |= dict.fromkeys(e.obj for e in graph.entries if issubclass(e.rule.cls, type))
        functions = (entry.obj for entry in graph.entries if entry.rule.cls is types.FunctionType)
        used = {module_of(each) for each in (*classes, *functions)}
        used = {name for name in used if not _has_no_constants(name)}
        for name in GENERATORS:
            if (generator := global_generator(name)) is not None:
                self._add(f"{GLOBAL_GENERATOR}{name}", generator)
                self._add(f"{GLOBAL_GENERATOR}{name} bits", getattr(generator, "_bit_generator", 0))
        users = set(user_modules())
        for name in sorted(used | users):
            if (
                type(module := sys.modules.get(name)) is not types.ModuleType
                or name == _SCRIPT_AGAIN
            ):
                continue
            if name in users:
                self._add_module(module, name)
            else:
                self._merge(_of_library(module, name))
        for cls in classes:
            if module_of(cls) in users:
                self._add_class(cls)
            else:
                self._merge(_of_library(cls))

    def named_ids(self) -> frozenset[int]:
        """The ids of all that have a home, but for what a script's variables may merely hold."""
        return frozenset(key for key, name in self._names.items() if not name.startswith(LOOSE))

    def of(self, obj: Any) -> str | None:
        """The name of an object's home, if it has one."""
        return self._names.get(id(obj))

    def _merge(self, other: ModuleConstants) -> None:
        for name, value in other.objects.items():
            if id(value) not in self._names and value is not self._root:
                self.objects[name], self._names[id(value)] = value, name

    def _add_module(self, module: types.ModuleType, name: str) -> None:
        candidates = {
            variable: value
            for variable, value in list(vars(module).items())
            if type(value) not in _NEVER_STATE
            and (
                type(value) is not types.FunctionType
                or value.__qualname__ != variable
                or value.__globals__ is not vars(module)
            )
        }
        for variable, value in variables(candidates, functions=True).items():
            if name != "__main__" or variable.isupper() or type(value) is types.FunctionType:
                self._add(f"{_prefix(name)}{variable}", value)
            elif not variable.startswith("_"):
                self._add(f"{LOOSE}{variable}", value)

    def _add_class(self, cls: type) -> None:
        members = cls.__members__ if issubclass(cls, enum.Enum) else {}
        for attribute, value in [*members.items(), *vars(cls).items()]:
            if type(value) is types.FunctionType:
                value = value.__defaults__
                if not value or _NEVER_STATE.issuperset(map(type, value)):
                    continue
            elif type(value) in _NEVER_STATE or attribute.startswith("__"):
                continue
            self._add(f"{_prefix(module_of(cls))}{cls.__qualname__}.{attribute}", value)

    def _add(self, variable: str, held: Any) -> None:
        pending, seen = [(variable, held, 0)], 1
        for name, value, depth in pending:
            cls: Any = type(value)
            is_state = _is_nameless(value) if cls is types.FunctionType else _may_change(cls)
            if value is self._root or id(value) in self._names or not is_state:
                continue
            self.objects[name] = value
            if depth or not name.startswith(LOOSE):
                self._names[id(value)] = name
            if depth < _DEEPEST and seen < _LARGEST_TABLE:
                count, parts = _parts(value)
                seen += count
                pending += [(name + suffix, part, depth + 1) for suffix, part in parts]


def _of_library(holder: Any, name: str = "") -> ModuleConstants:
    """The constants of one module or class. A library's seldom change, and may be thousands."""
    is_class = isinstance(holder, type)
    fingerprint = _native.fingerprint([dict(vars(holder)) if is_class else vars(holder)], False)
    known, found = _libraries.get(holder, (None, None))
    if found is None or known != fingerprint:
        found = ModuleConstants()
        found._add_class(holder) if is_class else found._add_module(holder, name)
        _libraries[holder] = fingerprint, found
    return found


def _bases_with_constants(cls: type) -> Iterator[type]:
    return (base for base in cls.__mro__ if not _has_no_constants(module_of(base)))


def user_modules() -> tuple[str, ...]:
    """The names of the loaded modules that are not a library's."""
    return _user_modules(len(sys.modules), next(reversed(sys.modules)))


@functools.lru_cache(maxsize=1)
def _user_modules(count: int, newest: str) -> tuple[str, ...]:
    """The arguments change with each import."""
    return tuple(name for name in list(sys.modules) if not is_library_module(name))


@functools.lru_cache(maxsize=1024)
def _may_change(cls: type) -> bool:
    is_constant = constants.is_constant_class(cls) and not issubclass(cls, enum.Enum)
    return not (is_constant or hasattr(cls, "__get__"))


def _is_nameless(function: types.FunctionType) -> bool:
    """Whether only its home tells it from others: a lambda, or what a factory returned."""
    name = name_of(function)
    return not _has_no_constants(module_of(function)) and resolve(name) is not function


@functools.lru_cache(maxsize=4096)
def _has_no_constants(module: str) -> bool:
    return module.partition(".")[0] in ("numpy", "simsnap") or is_standard_module(module)


def _prefix(module: str) -> str:
    """A script is `__main__` when run and has its file's name when imported."""
    if module == "__main__":
        file = getattr(sys.modules.get(module), "__file__", None) or module
        module = file.rpartition("/")[2].removesuffix(".py")
    return f"{module}:"


def _parts(value: Any) -> tuple[int, list[tuple[str, Any]]]:
    """How many parts it has, and those that could have a home, each with the end of its name."""
    cls = type(value)
    if cls in (list, tuple) and len(value) <= _LARGEST_TABLE:
        # A script's log of rewards is such a list, and may be long.
        if not any(map(_may_have_home, set(map(type, value)))):
            return len(value), []
        parts = [(f"[{index}]", part) for index, part in enumerate(value)]
    elif cls is dict and len(value) <= _LARGEST_TABLE:
        parts = [(f"[{key!r}]", v) for key, v in list(value.items()) if type(key) in (int, str)]
    elif issubclass(cls, types.SimpleNamespace | enum.Enum) or dataclasses.is_dataclass(cls):
        parts = [(f".{name}", part) for name, part in list(getattr(value, "__dict__", {}).items())]
    else:
        parts = []
    return len(parts), parts


def _may_have_home(cls: type) -> bool:
    return cls is types.FunctionType or _may_change(cls)
