"""What users of a simulation's engines do today, for `verify --baseline` and the benchmark."""

from __future__ import annotations

import copy
import importlib
import importlib.util
from typing import Any

from simsnap.capture import registry
from simsnap.capture.outline import Outline
from simsnap.capture.save import take
from simsnap.targets.target import Recipe


def recipe(sim: Any) -> Recipe | None:
    """Each engine's own recipe on its objects in `sim`, and the plain numbers beside them.

    None if `sim` holds no engine that has a recipe.
    """
    names = dict.fromkeys(each.name for _, each in _engine_recipes(Outline(take(sim, ()))))
    return Recipe(", ".join(names), _save, _restore) if names else None


def _engine_recipes(outline: Outline) -> list[tuple[Any, Recipe]]:
    found = []
    for entry in outline.entries:
        subject = entry.obj if entry.classname.endswith(":") else entry.rule.cls
        for package in dict.fromkeys(registry.engine_packages(subject) if entry.adapted else ()):
            name = f"{getattr(package, '__name__', '')}.baseline"
            has_recipes = hasattr(package, "__path__") and importlib.util.find_spec(name)
            if has_recipes and (each := importlib.import_module(name).recipe_for(entry.obj)):
                found.append((entry.obj, each))
    return found


def _save(sim: Any) -> Any:
    outline = Outline(take(sim, ()))
    engines = [(obj, each, each.save(obj)) for obj, each in _engine_recipes(outline)]
    counters = [
        (getattr(entry.obj, "__dict__", entry.obj), member.key, member.value)
        for entry in outline.entries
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
