"""State outside a simulation that its run changes: globals, class attributes, generators."""

from __future__ import annotations

import functools
import inspect
import random
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from simsnap.capture.builtin.modules import variables
from simsnap.capture.live.walk import capture_graph
from simsnap.capture.naming import is_library_module, is_standard_module, module_of
from simsnap.capture.object_graph import ObjectGraph
from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.checking.diff import diff
from simsnap.checking.report import Cause
from simsnap.model.errors import SnapshotError
from simsnap.model.snapshot import Snapshot

import numpy as np


@dataclass(frozen=True)
class Variable:
    """One variable, and how to wind it back."""

    cause: Cause
    get: Callable[[], Any]
    set: Callable[[Any], object]

    def save(self) -> tuple[list[Any], Snapshot]:
        box = [self.get()]
        return box, save(box)

    def restore(self, saved: tuple[list[Any], Snapshot]) -> None:
        restore(*saved, force=True)
        self.set(saved[0][0])


def changed_by(run: Callable[[], object], sim: Any, functions: list[Any]) -> list[Variable]:
    """The variables around `sim` and `functions` that `run` changes."""
    before = [(each, _state(each)) for each in _variables(sim, functions)]
    run()
    after = ((each, state, _state(each)) for each, state in before if state is not None)
    return [each for each, old, new in after if new is None or diff(old, new)]


def _state(variable: Variable) -> Snapshot | None:
    try:
        snap = variable.save()[1]
        return Snapshot(snap.root, snap.origin)
    except (SnapshotError, LookupError, ValueError):
        return None


def _variables(sim: Any, functions: list[Any]) -> Iterator[Variable]:
    graph = ObjectGraph(capture_graph(sim))
    for name, module in (("random", random), ("numpy.random", np.random)):
        remedy = (
            f"seed it in build and put the module {name} in sim, or use a generator held by sim"
        )
        if id(module) not in graph.by_id:
            cause = Cause("global generator", f"that of {name}", remedy)
            yield Variable(cause, functools.partial(_same, module), _same)
    code = [*map(inspect.unwrap, functions), *(entry.obj for entry in graph.entries)]
    namespaces, classes = _reach(code + [entry.rule.cls for entry in graph.entries])
    for namespace in namespaces:
        for name, value in variables(namespace).items():
            if value is not sim:
                yield _global(namespace, name)
    for cls in classes:
        for name, value in vars(cls).items():
            if not (name.startswith(("__", "_abc")) or hasattr(type(value), "__get__")):
                yield _class_attribute(cls, name)
    for function in code[: len(functions)]:
        cells = getattr(function, "__closure__", None) or ()
        for index, cell in enumerate(cells):
            yield _closure_variable(function, function.__code__.co_freevars[index], cell)


def _reach(start: list[Any]) -> tuple[list[dict[str, Any]], list[type]]:
    """The globals of the user's own code that `start` leads to, and the classes on the way."""
    namespaces: dict[int, dict[str, Any]] = {}
    classes: dict[type, None] = {}
    pending = list(start)
    for each in pending:
        namespace, kind = None, type(each)
        if kind in (types.MethodType, functools.partial):
            pending.append(each.__func__ if kind is types.MethodType else each.func)
        elif kind in (types.FunctionType, types.ModuleType):
            namespace = each.__globals__ if kind is types.FunctionType else vars(each)
        elif issubclass(kind, type) and not (
            each in classes or is_standard_module(module_of(each))
        ):
            classes[each] = None
            pending += (*each.__bases__, *vars(each).values())
        is_new = namespace is not None and id(namespace) not in namespaces
        if namespace and is_new and not is_library_module(str(namespace.get("__name__"))):
            namespaces[id(namespace)] = namespace
            pending += (
                value
                for value in namespace.values()
                if not (issubclass(type(value), type) and is_library_module(module_of(value)))
            )
    return list(namespaces.values()), list(classes)


def _same(value: Any) -> Any:
    return value


def _global(namespace: dict[str, Any], name: str) -> Variable:
    module = namespace.get("__name__")
    remedy = f"keep it in sim, or reset it in build and put the module {module} in sim"
    return Variable(
        Cause("module global", f"{module}.{name}", remedy),
        lambda: namespace[name],
        lambda value: namespace.__setitem__(name, value),
    )


def _class_attribute(cls: type, name: str) -> Variable:
    remedy = "make it an attribute of the instance, or cover it in save_internal_state"
    return Variable(
        Cause("class attribute", f"{cls.__qualname__}.{name}", remedy),
        lambda: vars(cls)[name],
        lambda value: setattr(cls, name, value),
    )


def _closure_variable(function: Any, name: str, cell: Any) -> Variable:
    return Variable(
        Cause("closure variable", f"{name} of {function.__qualname__}", "keep it in sim"),
        lambda: cell.cell_contents,
        lambda value: setattr(cell, "cell_contents", value),
    )
