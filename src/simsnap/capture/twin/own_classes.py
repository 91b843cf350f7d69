"""Classes that were made for one simulation, and that hold parts of it.

dm_control makes such a class for `physics.named.data`, and so does a `build` that defines a class
whose methods use its local variables. With that class, a twin would go on using the original.
"""

from __future__ import annotations

import enum
import types
import weakref
from collections.abc import Iterator
from typing import Any, cast

from simsnap.capture import constants
from simsnap.capture._native import Capture, Kind
from simsnap.capture.builtin.callables import with_cells
from simsnap.capture.global_use import cell_contents, functions_in
from simsnap.capture.live.walk import capture_graph
from simsnap.capture.naming import is_nameless, name_of
from simsnap.capture.object_graph import Entry, ObjectGraph
from simsnap.capture.twin.copy_rules import CopyRules
from simsnap.model.errors import SnapshotError, UnsupportedError

import numpy as np

_SLOTS = (types.MemberDescriptorType, types.GetSetDescriptorType)
_TABLES = (Kind.DICT, Kind.LIST, Kind.TUPLE, Kind.SET, Kind.FROZENSET)
# A class may refer only weakly to an engine's arrays. The copy's are new views, so it holds them.
_VIEWS = "__simsnap_views__"
# Places in the MRO, since the classes themselves would keep the key alive.
_made_bases: weakref.WeakKeyDictionary[type, tuple[int, ...]] = weakref.WeakKeyDictionary()


def made_classes(capture: Capture) -> set[type]:
    """Of the captured objects' classes and their bases: those made at run time that hold state."""
    found = set()
    for cls in capture.python_classes():
        if cls not in _made_bases:
            bases = enumerate(cls.__mro__ if _is_made(cls) else ())
            _made_bases[cls] = tuple(at for at, base in bases if _is_made(base))
        for at in _made_bases[cls]:
            found.add(cls.__mro__[at])
    return set(filter(_held_by, found))


class OwnClasses:
    """The classes that a copy needs anew. Copy `parts` together with the simulation."""

    def __init__(self, classes: set[type], rules: CopyRules) -> None:
        graphs = {cls: _graph_of(cls) for cls in classes}
        self._classes = [cls for cls in classes if _leads_into(graphs[cls], rules)]
        entries = rules.graph.entries
        for entry in entries if self._classes else ():
            for member in entry.members.values():
                if any(member.value is cls for cls in self._classes) and not _is_cell(entry):
                    cause = f"the class {name_of(member.value)} holds parts of the original"
                    raise UnsupportedError(f"{cause}, so a copy cannot use it", entry.path)
        tied = set(self._classes)
        instances = [entry.obj for entry in entries if tied.intersection(entry.rule.cls.__mro__)]
        held = [
            _held_by(cls) | {_VIEWS: [each.obj for each in graphs[cls].entries if each.is_array]}
            for cls in self._classes
        ]
        self.parts = [instances, *held] if instances else []

    def give_to(self, instances: list[Any], *held: dict[str, list[Any]]) -> None:
        """Takes the copy of `parts`."""
        copied = dict(zip(self._classes, held, strict=True))
        made: dict[type, type] = {}

        def anew(cls: type) -> type:
            if cls not in made and not copied.keys().isdisjoint(cls.__mro__):
                made[cls] = _like(cls, tuple(map(anew, cls.__bases__)), copied.get(cls, {}))
            return made.get(cls, cls)

        for instance in instances:
            object.__setattr__(instance, "__class__", anew(type(instance)))


def _is_made(cls: type) -> bool:
    return is_nameless(cls) and not issubclass(cls, enum.Enum)


def _is_cell(entry: Entry) -> bool:
    return entry.rule.cls is types.CellType


def _held_by(cls: type) -> dict[str, list[Any]]:
    """Its variables, and the methods that have variables of their own."""

    def has_state(name: str, member: Any) -> bool:
        if functions := list(functions_in(member)):
            return any(_is_state(value) for each in functions for value in _variables(each))
        is_pythons = name.startswith(("__", "_abc_")) or type(member) in _SLOTS
        return not is_pythons and _is_state(member) and not hasattr(type(member), "__get__")

    return {name: _unwrapped(each) for name, each in vars(cls).items() if has_state(name, each)}


def _unwrapped(member: Any) -> list[Any]:
    """The walk takes these three for code, and does not look into them."""
    if type(member) is property:
        return [member.fget, member.fset, member.fdel]
    return [member.__func__ if type(member) in (staticmethod, classmethod) else member]


def _variables(function: Any) -> Iterator[Any]:
    yield from map(cell_contents, function.__closure__ or ())
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()


def _is_state(value: Any) -> bool:
    if type(value) is tuple:
        return any(map(_is_state, value))
    is_code = issubclass(type(value), type | types.ModuleType)
    return not (is_code or constants.is_constant_class(type(value)))


def _graph_of(cls: type) -> ObjectGraph:
    try:
        return ObjectGraph(capture_graph(_held_by(cls)), complete=False)
    except SnapshotError as error:
        cause = f"the class {name_of(cls)} may hold parts of the original, and {error.cause}"
        raise UnsupportedError(cause) from error


def _leads_into(held: ObjectGraph, rules: CopyRules) -> bool:
    for entry in held.entries:
        obj = entry.obj
        while isinstance(obj, np.ndarray) and obj.base is not None:
            obj = obj.base
            if not isinstance(obj, np.ndarray):
                return True  # An engine's memory.
        is_constant = entry.rule.kind in _TABLES and id(obj) in rules.constant_ids
        if id(obj) in rules.graph.by_id and not (is_constant or rules.is_shared(obj)):
            return True
    return False


def _like(cls: Any, bases: tuple[type, ...], held: dict[str, list[Any]]) -> type:
    cell = types.CellType()
    members: dict[str, Any] = {"__qualname__": cls.__qualname__}
    for name, member in vars(cls).items():
        parts = [_with_class_cell(each, cell) for each in held.get(name) or _unwrapped(member)]
        if type(member) in (property, staticmethod, classmethod):
            members[name] = type(member)(*parts)
        elif type(member) not in _SLOTS:
            members[name] = parts[0]
    members[_VIEWS] = held.get(_VIEWS)
    cell.cell_contents = made = type(cls)(cls.__name__, bases, members)
    return cast(type, made)


def _with_class_cell(member: Any, cell: types.CellType) -> Any:
    """`super()` finds its class in a cell."""
    if type(member) is not types.FunctionType or "__class__" not in member.__code__.co_freevars:
        return member
    cells = dict(zip(member.__code__.co_freevars, member.__closure__ or (), strict=True))
    made = with_cells(member, tuple((cells | {"__class__": cell}).values()))
    made.__defaults__, made.__kwdefaults__ = member.__defaults__, member.__kwdefaults__
    return made
