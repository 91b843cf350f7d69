"""Adapters for the native classes of Python and NumPy that are not plain containers."""

from __future__ import annotations

import io
import threading
from types import ModuleType

from simsnap.capture._native import Kind
from simsnap.capture.adapter import Adapter
from simsnap.capture.builtin import (
    caches,
    callables,
    containers,
    exceptions,
    iterator_tools,
    iterators,
    kd_tree,
    open_files,
    patches,
    pickled,
    rng,
    surfaces,
    threads,
    views,
    weak,
    xml_trees,
)
from simsnap.capture.builtin.modules import UserModule
from simsnap.capture.naming import is_library_module, module_of, name_of

_BY_NATIVE_BASE = {
    name: adapter
    for module in (
        *(caches, callables, containers, rng, iterator_tools, iterators, kd_tree),
        *(open_files, surfaces, views, weak, xml_trees),
    )
    for name, adapter in module.ADAPTERS.items()
}
_BY_ANY_BASE: dict[type, Adapter] = {
    BaseException: exceptions.Error(),
    threading.Event: threads.Event(),
    threading.local: threads.Local(),
    io.IOBase: open_files.READER,
}
_PICKLED = pickled.Pickled()


def treatment(cls: type, base: type) -> tuple[Kind, Adapter] | None:
    """The kind and adapter for a class whose nearest native base is `base`."""
    name = name_of(base)
    if name == "numpy:ndarray":
        return Kind.ARRAY, containers.ObjectArray()
    if issubclass(cls, tuple) and "n_sequence_fields" in vars(cls):
        return Kind.ADAPTED, containers.StructSequence()
    if module_of(base) == "_ctypes":
        from simsnap.capture.builtin import ctypes_objects

        return ctypes_objects.treatment(cls)
    if any(name_of(each) == rng.BIT_GENERATOR for each in cls.__mro__):
        return Kind.ADAPTED, rng.Bits()
    if any(name_of(each) == patches.PATCH for each in cls.__mro__):
        return Kind.ADAPTED, patches.Patch()
    inherited = (each for known, each in _BY_ANY_BASE.items() if issubclass(cls, known))
    adapter = _BY_NATIVE_BASE.get(name) or next(inherited, None)
    return None if adapter is None else (Kind.ADAPTED, adapter)


def last_resort(cls: type) -> tuple[Kind, Adapter | None]:
    """For a native class that nobody else answers for."""
    # An iterator's pickle is what remains of it, which its own class cannot take back.
    is_iterator = hasattr(cls, "__next__")
    if pickled.has_own_pickling(cls) and not is_iterator:
        return Kind.ADAPTED, _PICKLED
    return Kind.UNKNOWN, None


def module_adapter(module: ModuleType) -> Adapter | None:
    """The adapter for a module that has state which users mean when they hold it."""
    if module.__name__ in rng.MODULES:
        return rng.MODULES[module.__name__]
    return None if is_library_module(module.__name__) else UserModule()
