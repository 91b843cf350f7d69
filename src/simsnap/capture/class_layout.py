"""What the instances of a class hold, told from their size."""

from __future__ import annotations

import struct
from types import BuiltinFunctionType, MemberDescriptorType
from typing import Any

_WORD = struct.calcsize("P")
_MANAGED_DICT = 1 << 4


def native_base(cls: type) -> type:
    """The nearest base that holds more than attributes; `object` if there is none."""
    while cls.__base__ is not None and _adds_only_attributes(cls, cls.__base__):
        cls = cls.__base__
    return cls


def allocate(cls: type, *arguments: Any) -> Any:
    """An empty instance, made without running any of the class's Python code."""
    return maker(cls)(cls, *arguments)


def maker(cls: type) -> Any:
    """The nearest `__new__` that is not written in Python."""
    candidates = (vars(base).get("__new__") for base in cls.__mro__)
    return next(new for new in candidates if isinstance(new, BuiltinFunctionType))


def slots_of(cls: type) -> dict[str, Any]:
    """The descriptor of each slot, by name."""
    return {name: slot for base in reversed(cls.__mro__) for name, slot in _own_slots(base).items()}


def _own_slots(cls: type) -> dict[str, Any]:
    if "__slots__" not in vars(cls):
        return {}
    return {
        name: slot
        for name, slot in vars(cls).items()
        if isinstance(slot, MemberDescriptorType) and slot.__objclass__ is cls
    }


def _adds_only_attributes(cls: type, base: type) -> bool:
    words = len(_own_slots(cls))
    words += bool(cls.__dictoffset__ and not base.__dictoffset__) and not (
        cls.__flags__ & _MANAGED_DICT
    )
    words += cls.__weakrefoffset__ > 0 and not base.__weakrefoffset__
    return (
        cls.__itemsize__ == base.__itemsize__
        and cls.__basicsize__ <= base.__basicsize__ + words * _WORD
    )


def is_frozen(cls: type) -> bool:
    """A frozen dataclass is a value: others may hold the same one and count on it."""
    return bool(getattr(getattr(cls, "__dataclass_params__", None), "frozen", False))
