"""Exceptions that a simulation keeps. Their tracebacks are left as they are."""

from __future__ import annotations

import functools
from types import BuiltinFunctionType, MemberDescriptorType
from typing import Any

from simsnap.capture.adapter import Loader, References
from simsnap.capture.builtin.base import Standard, as_tuple
from simsnap.model.tree import Node

# Setting the cause also sets `__suppress_context__`, which therefore comes after it.
_CHAIN = ("args", "__cause__", "__context__", "__suppress_context__")
_OF_GROUPS = ("message", "exceptions")


@functools.cache
def _fields(cls: type) -> tuple[str, ...]:
    """Such as OSError's `errno`. AttributeError's `obj` may be anything, and only hints use it."""
    native = (
        name
        for base in cls.__mro__
        if base.__module__ == "builtins"
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType) and name != "obj"
    )
    return tuple(dict.fromkeys((*_CHAIN, *native)))


class Error(Standard):
    def save(self, obj: Any) -> tuple[Any, References]:
        fields = {name: getattr(obj, name) for name in _fields(type(obj))}  # type: ignore[arg-type]
        return fields, fields

    def restore(self, obj: Any, state: Any) -> None:
        for name in _fields(type(obj)):  # type: ignore[arg-type]
            # An unset field reads as None, yet prints otherwise than one that was set to None.
            if name not in _OF_GROUPS and getattr(obj, name) is not state[name]:
                setattr(obj, name, state[name])

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        is_group = _OF_GROUPS[-1] in _fields(cls)
        if obj is not None and not is_group:
            return obj
        makers = (vars(base).get("__new__") for base in cls.__mro__)
        new = next(each for each in makers if isinstance(each, BuiltinFunctionType))
        if not is_group:
            return new(cls)
        return new(
            cls, loader.reference(node, "message"), as_tuple(loader.reference(node, "exceptions"))
        )

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        self.restore(obj, {**references, "args": as_tuple(references["args"])})
