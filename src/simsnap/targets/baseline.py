"""What users of a simulation's engines do today, for `verify --baseline` and the benchmark."""

from __future__ import annotations

import copy
import importlib
from importlib.util import find_spec
from typing import Any

from simsnap.capture import registry
from simsnap.capture.live.walk import capture_graph
from simsnap.capture.object_graph import ObjectGraph
from simsnap.targets.target import Recipe


def recipe(sim: Any) -> Recipe | None:
    """Each engine's own recipe on its objects in `sim`, and the plain numbers beside them.

    None if `sim` holds no engine that has a recipe.
    """
    names = dict.fromkeys(each.name for _, each in _engine_recipes(ObjectGraph(capture_graph(sim))))
    return Recipe(", ".join(names), _save, _restore) if names else None


def _engine_recipes(graph: ObjectGraph) -> list[tuple[Any, Recipe]]:
    found = []
    for entry in graph.entries:
        subject = entry.obj if entry.classname.endswith(":") else entry.rule.cls
        for package in dict.fromkeys(registry.engine_packages(subject) if entry.adapted else ()):
            recipes = _recipes_of(package)
            if recipes and (each := recipes.recipe_for(entry.obj)):
                found.append((entry.obj, each))
    return found


def _recipes_of(engine: Any) -> Any:
    """The `baseline` module of an engine's package. The built-in engines' are in `targets`."""
    package = getattr(engine, "__name__", "").replace("simsnap.engines.", "simsnap.targets.")
    name = f"{package}.baseline"
    exists = hasattr(engine, "__path__") and find_spec(package) and find_spec(name)
    return importlib.import_module(name) if exists else None


def _save(sim: Any) -> Any:
    graph = ObjectGraph(capture_graph(sim))
    engines = [(obj, each, each.save(obj)) for obj, each in _engine_recipes(graph)]
    counters = [
        (getattr(entry.obj, "__dict__", entry.obj), member.key, member.value)
        for entry in graph.entries
        for member in entry.members.values()
        if type(member.value) in (bool, int, float)
        and (type(entry.obj) is dict or member.key in getattr(entry.obj, "__dict__", ()))
    ]
    return engines, counters


def _restore(sim: Any, saved: Any) -> None:
    engines, counters = saved
    for obj, each, state in engines:
        each.restore(obj, state)
    for namespace, key, value in counters:
        namespace[key] = value


def _put_copy(sim: Any, saved: Any) -> None:
    fresh = copy.deepcopy(saved)
    if isinstance(sim, list):
        sim[:] = fresh
    elif isinstance(sim, dict):
        sim.update(fresh)
    else:
        vars(sim).update(vars(fresh))


DEEPCOPY = Recipe("deepcopy", copy.deepcopy, _put_copy)
