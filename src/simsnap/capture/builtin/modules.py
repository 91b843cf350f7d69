"""A module or class of the user's own that the simulation holds: its variables are state."""

from __future__ import annotations

import enum
import functools
import types
from typing import Any

from simsnap.capture import _native, class_layout
from simsnap.capture._native import Kind
from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.builtin.base import OnePerProcess, Selective, Standard, restoring
from simsnap.capture.naming import is_library_module, module_of, name_of
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

_DEFINITIONS = (types.ModuleType, type, types.FunctionType, types.BuiltinFunctionType)


def variables(namespace: dict[str, Any], *, functions: bool = False) -> dict[str, Any]:
    """The globals of a module, less its imports, its classes and, unless asked, its functions."""
    return {
        name: value
        for name, value in list(namespace.items())
        if not name.startswith("__")
        and ((functions and type(value) is types.FunctionType) or not _is_definition(value))
        and module_of(type(value)) != "__future__"
    }


def _is_definition(value: Any) -> bool:
    return issubclass(type(value), _DEFINITIONS)


class UserModule(OnePerProcess, Standard):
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


def class_variables(cls: type) -> dict[str, Any]:
    """What a class itself defines, less its methods and what Python's own machinery puts there."""
    return {
        name: value
        for name, value in variables(dict(vars(cls))).items()
        if not name.startswith(("_abc_", "_is_")) and not hasattr(type(value), "__get__")
    }


@functools.lru_cache(maxsize=4096)
def _is_user_s(module: str) -> bool:
    return not is_library_module(module)


class _Definition(OnePerProcess, Selective):
    exempt_kind = Kind.ATOM

    def is_definition(self, obj: Any) -> bool:
        """It is part of the program's code, which a copy shares."""
        return True


class UserClass(_Definition):
    hidden = None

    def is_exempt(self, obj: Any) -> bool:
        if not _is_user_s(module_of(obj)) or issubclass(obj, enum.Enum | tuple):
            return True
        return class_layout.native_base(obj) is not object or not class_variables(obj)

    def save(self, obj: Any) -> tuple[Any, References]:
        state = class_variables(obj)
        return state, state

    def restore(self, obj: Any, state: Any) -> None:
        now = class_variables(obj)
        for name in now.keys() - state.keys():
            if not _native.rule_for(now[name]).stays:
                delattr(obj, name)
        for name, value in state.items():
            if name not in now or not (now[name] is value or _native.rule_for(now[name]).stays):
                setattr(obj, name, value)

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"class": name_of(obj)}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        found = restoring(loader).class_at(node, node.value("class", str), obj)
        if not _is_user_s(module_of(found)):
            raise MismatchError(f"a file may not set the variables of {name_of(found)}")
        return found

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        self.restore(obj, variables(references))


class UserEnum(_Definition):
    """A member of the user's own enumeration may have attributes, or a value, that change."""

    hidden = frozenset({"_name_", "_value_", "__objclass__", "_sort_order_", "_inverted_"})

    def is_exempt(self, obj: Any) -> bool:
        is_mutable = type(obj._value_).__hash__ is None
        return not is_mutable and vars(obj).keys() <= self.hidden

    def save(self, obj: Any) -> tuple[Any, References]:
        return None, {"value": obj._value_}

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"member": obj.name}

    def load(self, obj: Any, cls: Any, node: Node, loader: Loader) -> Any:
        return cls.__members__[node.value("member", str)]

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        obj._value_ = references["value"]


def definition_adapter(cls: type) -> Adapter | None:
    """The adapter for a metaclass or an enumeration, whose instances are mostly constants."""
    if issubclass(cls, type):
        return UserClass()
    is_plain_enum = issubclass(cls, enum.Enum) and not issubclass(cls, enum.Flag)
    return UserEnum() if is_plain_enum and _is_user_s(module_of(cls)) else None
