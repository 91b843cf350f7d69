"""Exceptions that a simulation keeps. Their tracebacks are left as they are."""

from __future__ import annotations

import functools
from types import MemberDescriptorType
from typing import Any

from simsnap.capture import class_layout
from simsnap.capture.adapter import Loader, References
from simsnap.capture.builtin.base import Standard, checked_tuple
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
        if _OF_GROUPS[-1] not in _fields(cls):
            return class_layout.allocate(cls) if obj is None else obj
        message, errors = (loader.reference(node, name) for name in _OF_GROUPS)
        return class_layout.allocate(cls, message, checked_tuple(errors))

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        self.restore(obj, {**references, "args": checked_tuple(references["args"])})
