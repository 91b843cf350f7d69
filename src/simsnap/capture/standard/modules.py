"""A module of the user's own that the simulation holds: its globals are state."""

from __future__ import annotations

import types
from typing import Any

from simsnap.capture import _native
from simsnap.capture._native import Kind
from simsnap.capture.adapter import References
from simsnap.capture.naming import module_of
from simsnap.capture.standard.base import Standard
from simsnap.model.tree import Node

_DEFINITIONS = (types.ModuleType, type, types.FunctionType, types.BuiltinFunctionType)


def variables(namespace: dict[str, Any]) -> dict[str, Any]:
    """The globals of a module, less its imports, classes and functions."""
    return {
        name: value
        for name, value in list(namespace.items())
        if not name.startswith("__")
        and not issubclass(type(value), _DEFINITIONS)
        and module_of(type(value)) != "__future__"
    }


class UserModule(Standard):
    fixed = True

    def save(self, obj: Any) -> tuple[Any, References]:
        state = _state(obj)
        return state, state

    def restore(self, obj: Any, state: Any) -> None:
        for name in _state(obj).keys() - state.keys():
            delattr(obj, name)
        vars(obj).update(state)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        self.restore(obj, references)


def _state(module: types.ModuleType) -> dict[str, Any]:
    found = variables(vars(module)).items()
    return {name: value for name, value in found if _native.rule_for(value).kind != Kind.ALONE}
