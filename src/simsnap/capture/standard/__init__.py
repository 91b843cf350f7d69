"""Adapters for the native classes of Python and NumPy that are not plain containers."""

from __future__ import annotations

from types import ModuleType

from simsnap.capture._native import Kind
from simsnap.capture.adapter import Adapter
from simsnap.capture.naming import is_library_module, module_of, name_of
from simsnap.capture.standard import (
    callables,
    containers,
    generators,
    iterator_tools,
    iterators,
    weak,
)
from simsnap.capture.standard.modules import UserModule

_BY_NATIVE_BASE = (
    callables.ADAPTERS
    | containers.ADAPTERS
    | generators.ADAPTERS
    | iterators.ADAPTERS
    | iterator_tools.ADAPTERS
    | weak.ADAPTERS
)


def treatment(cls: type, base: type) -> tuple[Kind, Adapter] | None:
    """The kind and adapter for a class whose nearest native base is `base`."""
    name = name_of(base)
    if name == "numpy:ndarray":
        return Kind.ARRAY, containers.ObjectArray()
    if issubclass(cls, tuple) and "n_sequence_fields" in vars(cls):
        return Kind.ADAPTED, containers.StructSequence()
    if module_of(base) == "_ctypes":
        from simsnap.capture.standard import foreign

        return foreign.treatment(cls)
    if any(name_of(each) == generators.BIT_GENERATOR for each in cls.__mro__):
        return Kind.ADAPTED, generators.bits_adapter(cls)
    adapter = _BY_NATIVE_BASE.get(name)
    return None if adapter is None else (Kind.ADAPTED, adapter)


def module_adapter(module: ModuleType) -> Adapter | None:
    """The adapter for a module that has state which users mean when they hold it."""
    if module.__name__ in generators.MODULES:
        return generators.MODULES[module.__name__]
    return None if is_library_module(module.__name__) else UserModule()
