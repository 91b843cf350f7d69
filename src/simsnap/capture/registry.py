"""Which adapter answers for which class: users' registrations and engines' packages."""

from __future__ import annotations

import contextlib
import functools
import importlib
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from simsnap.capture import _native
from simsnap.capture.adapter import Adapter, NotState
from simsnap.capture.hook_state import keepable
from simsnap.capture.naming import is_standard_module, module_of, name_of
from simsnap.model.errors import SnapshotError

Hooks = tuple[Callable[[Any], Any], Callable[[Any, Any], object]]

_SAVE, _LOAD = "save_internal_state", "load_internal_state"
# Its pixels are in a native object that only its own two methods can read and write.
_IMAGE = "PIL.Image:Image"
_engines: dict[str, str] = {}
_switching = threading.RLock()
_registered: dict[type, Any] = {}
#: Engines that keep their worlds in their module, each with its package. The package defines
#: `open_resources()` and `implied_by(function_names, users, held)`; see docs/adding-an-engine.md.
implied_engines: dict[str, str] = {}


def register(cls: type, adapter: Any) -> None:
    """Say how to capture a class that you cannot edit, and its subclasses.

    Args:
        cls: The class.
        adapter: An object with `save_internal_state(obj)` and `load_internal_state(obj, state)`,
            or an `Adapter`. If you pass a class, it is instantiated without arguments.

    Returns:
        Nothing. The registration holds for the whole process.

    Raises:
        SnapshotError: `cls` is not a class, or `adapter` lacks those methods.

    Examples:
        >>> import hashlib, simsnap
        >>> class Checksum:
        ...     def __init__(self):
        ...         self.seen, self.native = b"", hashlib.md5()
        >>> class ChecksumHooks:
        ...     def save_internal_state(self, obj):
        ...         return obj.seen
        ...     def load_internal_state(self, obj, state):
        ...         obj.native = hashlib.md5(state)
        >>> simsnap.register(Checksum, ChecksumHooks)
        >>> snap = simsnap.save(Checksum())
    """
    if not isinstance(cls, type):
        raise SnapshotError(f"register needs a class, not a {type(cls).__name__}")
    if isinstance(adapter, type):
        adapter = adapter()
    if not (isinstance(adapter, Adapter) or (hasattr(adapter, _SAVE) and hasattr(adapter, _LOAD))):
        raise SnapshotError(
            f"an adapter for {cls.__qualname__} needs {_SAVE}(obj) and {_LOAD}(obj, state), "
            "or must derive from simsnap.Adapter"
        )
    _registered[cls] = adapter
    _native.forget_rules()


def add_engine(module: str, package: str) -> None:
    """Have `package.adapter_for` asked about `module`, the modules below it, and their classes."""
    _engines[module] = package
    is_engine_module.cache_clear()


@contextlib.contextmanager
def without_engine(module: str) -> Iterator[None]:
    """Leave a module's classes to the general walk for a while, on every thread."""
    with _switching:
        package = _engines.pop(module)
        _native.forget_rules()
        try:
            yield
        finally:
            add_engine(module, package)
            _native.forget_rules()


@functools.cache
def is_engine_module(name: str) -> bool:
    """Whether a module is one of the built-in engines', or below one."""
    return any(name == each or name.startswith(f"{each}.") for each in _engines)


def is_engine_class(cls: type) -> bool:
    """Whether instances are an engine's worlds, scenes or environments."""
    if not any(is_engine_module(module_of(base)) for base in cls.__mro__):
        return False
    try:
        adapter = adapter_for(cls)
    except SnapshotError:
        # An engine that is refused is one all the same.
        return True
    if adapter is None or isinstance(adapter, NotState):
        return False
    return adapter.fixed or adapter.is_world


def adapter_for(subject: type | ModuleType) -> Adapter | None:
    """The adapter that a user or an engine gives for a class or a module."""
    if isinstance(subject, type):
        for base in subject.__mro__:
            if isinstance(_registered.get(base), Adapter):
                return _registered[base]  # type: ignore[no-any-return]
    for package in engine_packages(subject):
        adapter: Adapter | None = package.adapter_for(subject)
        if adapter is not None:
            return adapter
    return None


def engine_packages(subject: type | ModuleType) -> Iterator[Any]:
    """The packages of the engines that a class derives from, or that a module belongs to."""
    names = map(module_of, subject.__mro__) if isinstance(subject, type) else [subject.__name__]
    for name in dict.fromkeys(names):
        if is_standard_module(name):
            continue
        parts = name.split(".")
        for prefix in (".".join(parts[:end]) for end in range(len(parts), 0, -1)):
            if prefix in _engines:
                yield importlib.import_module(_engines[prefix])
            elif prefix in _entry_points():
                yield _entry_points()[prefix].load()


def hooks_for(cls: type) -> Hooks | None:
    """The functions that save and load the internal state of a class, if it has them."""
    for base in cls.__mro__:
        given = _registered.get(base)
        if given is not None and not isinstance(given, Adapter):
            return functools.partial(keepable, getattr(given, _SAVE)), getattr(given, _LOAD)
        if name_of(base) == _IMAGE:
            return vars(base)["__getstate__"], vars(base)["__setstate__"]
    has_save, has_load = (
        any(vars(base).get(name) is not None for base in cls.__mro__) for name in (_SAVE, _LOAD)
    )
    if has_save != has_load:
        raise SnapshotError(f"{cls.__qualname__} defines only one of {_SAVE} and {_LOAD}")
    return (functools.partial(keepable, _call_save), _call_load) if has_save else None


def _call_save(obj: Any) -> Any:
    return obj.save_internal_state()


def _call_load(obj: Any, state: Any) -> None:
    obj.load_internal_state(state)


@functools.cache
def _entry_points() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group="simsnap.engines")}
