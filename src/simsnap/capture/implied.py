"""Captures, or warns about, what a simulation's code uses although `sim` does not hold it."""

from __future__ import annotations

import importlib
import sys
from dataclasses import dataclass
from typing import Any

from simsnap.capture import _native, registry
from simsnap.capture.adapter import Adapter, References
from simsnap.capture.builtin.caches import MethodCache, MethodCacheAdapter
from simsnap.capture.builtin.rng import holds_global_generator
from simsnap.capture.error_paths import program_frames, warn_inexact
from simsnap.capture.global_use import Uses, uses_of
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Node

_warned_variables: set[tuple[int, str]] = set()
_warned_callers: set[str] = set()


@dataclass(eq=False)
class Variable:
    """A global or a class attribute that holds an engine's object."""

    holder: dict[str, Any] | type
    name: str

    def get(self) -> Any:
        return (self.holder if isinstance(self.holder, dict) else vars(self.holder)).get(self.name)

    def set(self, value: Any) -> None:
        if value is self.get():
            return
        if isinstance(self.holder, dict):
            self.holder[self.name] = value
        else:
            setattr(self.holder, self.name, value)


class _VariableAdapter(Adapter):
    hidden = None

    def blank(self, obj: Variable) -> Any:
        raise UnsupportedError(
            f"the simulation's code uses the variable {obj.name}, so a copy would drive the "
            "original's engine; keep it in an attribute instead"
        )

    def save(self, obj: Variable) -> tuple[Any, References]:
        return (obj.get(),), {"value": obj.get()}

    def restore(self, obj: Variable, state: Any) -> None:
        obj.set(state[0])

    def attach(self, obj: Variable, node: Node, references: Any) -> None:
        obj.set(references.get("value", obj.get()))


def imply(users: list[Any], held: list[Any]) -> dict[str, Any]:
    """What to add to a capture, by name. `held` has the objects that adapters answer for."""
    by_uses: dict[Uses, list[Any]] = {}
    for user in users:
        by_uses.setdefault(uses_of(user), []).append(user)
    _warn_of_generators(list(by_uses), held)
    implied: dict[str, Any] = {}
    for uses in by_uses:
        for name, holder in uses.variables.items():
            if _is_meant(variable := Variable(holder, name), held):
                implied[f"python:global {name}"] = variable
    held = [*held, *(variable.get() for variable in implied.values())]
    for uses, instances in by_uses.items():
        for name, cached in uses.caches.items():
            cache = implied.setdefault(f"python:cache {name}", MethodCache(name, cached, set()))
            cache.instances.update(map(id, instances))
    for module, package in registry.implied_engines.items():
        if callers := [uses for uses in by_uses if module in uses.calls]:
            names = {name for uses in callers for name in uses.calls[module]}
            objects = [user for uses in callers for user in by_uses[uses]]
            found = importlib.import_module(package).implied_by(names, objects, held)
            if found is not None:
                implied[f"python:uses {module}"] = found
    return implied


def warn_of_caller_s_engine() -> None:
    """For a capture without any engine: warn if the code that saves it drives one by its module."""
    for module, package in registry.implied_engines.items():
        if module not in sys.modules or not sys.modules[package].open_resources():
            continue
        namespace = next((frame.f_globals for frame in program_frames()), {})
        caller = str(namespace.get("__name__"))
        is_used = any(value is sys.modules[module] for value in namespace.values())
        if is_used and caller not in _warned_callers:
            _warned_callers.add(caller)
            warn_inexact(
                f"{module} has an open connection, but the snapshot holds none, so a restore "
                f"leaves its world as it is. If it is part of the simulation, put the module "
                f"{module}, or the id that connect returned, in sim"
            )


def _is_meant(variable: Variable, held: list[Any]) -> bool:
    """With another of its kind in the simulation, it may as well be the one that is planned for."""
    value = variable.get()
    if any(each is value for each in held) or not registry.is_engine_class(type(value)):
        return False
    if not any(type(each) is type(value) for each in held):
        return True
    if (key := (id(variable.holder), variable.name)) not in _warned_variables:
        _warned_variables.add(key)
        warn_inexact(
            f"the simulation's code uses the variable {variable.name}, a {type(value).__name__} "
            "that sim does not hold, so a restore leaves it as it is. If it is part of the "
            "simulation, put it in sim"
        )
    return False


def _warn_of_generators(found: list[Uses], held: list[Any]) -> None:
    places: dict[str, str] = {}
    for uses in found:
        for module in list(uses.generators):
            if not holds_global_generator(module, held):
                # Forgotten, so that it is said once and later saves do not pay for it.
                places.setdefault(module, uses.generators.pop(module))
    if places:
        _native.forget_rules()
        draws = " and ".join(f"{module} ({place})" for module, place in places.items())
        items = ", ".join(f'"{module}": {module}' for module in places)
        warn_inexact(
            f"the simulation's code draws on the global generator of {draws}, which sim does not "
            f'hold, so a restore does not rewind it. Save {{"sim": sim, {items}}} instead'
        )


registry.register(Variable, _VariableAdapter())
registry.register(MethodCache, MethodCacheAdapter())
_native.set_implier(imply)
