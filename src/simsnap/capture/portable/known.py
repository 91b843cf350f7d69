"""The classes and functions that a tree may name.

A tree is untrusted, and the simulation will call whatever a restore puts in it. So nothing is
ever imported, and a name must be one that the simulation already holds, the user's own code, or
one of a few harmless things from Python and NumPy.
"""

from __future__ import annotations

import _weakref
import builtins
import enum
import functools
import hashlib
import math
import operator
import sys
import types
import weakref
from collections.abc import Iterator
from typing import Any

from simsnap.capture import _native, constants
from simsnap.capture._native import Kind
from simsnap.capture.naming import (
    is_library_module,
    is_standard_module,
    module_of,
    name_of,
    same_name,
    split,
)
from simsnap.capture.outline import Outline
from simsnap.capture.rules import Rule
from simsnap.capture.standard.callables import is_bound
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Datum

import numpy as np

_PLAIN_STANDARD_MODULES = {"builtins", "collections", "queue", "weakref", "_weakrefset"}
_PLAIN_STANDARD_CLASSES = {"types:SimpleNamespace", "argparse:Namespace"}
_HARMLESS_METHODS_OF = {"list", "dict", "set", "collections:deque", "_random:Random"}
_HARMLESS = {
    _weakref: "_remove_dead_weakref",
    builtins: "abs all any bool complex dict float frozenset int len list max min object round "
    "set sorted str sum tuple",
    operator: "add sub mul truediv floordiv mod neg eq ne lt le gt ge",
    np: "array clip dot max mean median min ones std sum zeros",
}


def code_digest(code: types.CodeType) -> str:
    """Tells apart functions of one name, as lambdas are, wherever in the file they stand."""
    values = [
        code_digest(each) if isinstance(each, types.CodeType) else repr(each)
        for each in code.co_consts
        if not isinstance(each, frozenset)  # Its repr depends on the hash seed.
    ]
    parts = (
        getattr(code, "co_qualname", code.co_name),
        code.co_code,
        code.co_names,
        code.co_freevars,
        values,
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class KnownCode:
    """Looks names up for a restore into one live simulation."""

    def __init__(self, live: Outline) -> None:
        self._held: dict[str, Any] = {}
        self._constants: dict[tuple[str, Any], Any] = {}
        self._functions: list[Any] = []
        self._native_methods: set[tuple[type, str]] = set()
        for entry in live.placed():
            self._hold(entry.rule.cls)
            self._note_callable(entry.obj)
            for member in entry.members.values():
                self._note_constant(member.value)
        self._packages = {split(name)[0].partition(".")[0] for name in self._held}

    def cls(self, name: str) -> type:
        """A class that exists in this process. Whether it may be instantiated is not decided."""
        held = self._lookup(name)
        if isinstance(held, type):
            return held
        alike = self._loaded_classes.get(split(name)[1], [])
        found = [cls for cls in alike if name_of(cls) == name]
        found = found or [cls for cls in alike if same_name(name_of(cls), name)]
        if not found and (made := _ctypes_class(name, self)):
            return made
        if not found:
            raise MismatchError(
                f"the snapshot holds a {name}, a class that this process does not have; "
                "import or define it before restoring"
            )
        # Of classes defined more than once, the one that its module names, or else the last.
        found.sort(key=lambda cls: _resolve(name_of(cls)) is cls)
        return self._held.setdefault(name, found[-1])  # type: ignore[no-any-return]

    def check_creatable(self, rule: Rule, held_live: bool) -> None:
        """Raise unless a tree may have an instance of this class made."""
        cls = rule.cls
        name, module = name_of(cls), module_of(cls)
        if rule.adapter is not None and not (
            is_standard_module(module) and hasattr(cls, "__del__")
        ):
            return
        acts = hasattr(cls, "__del__") or any("__call__" in vars(base) for base in cls.__mro__)
        if is_standard_module(module):
            allowed = module in _PLAIN_STANDARD_MODULES or name in _PLAIN_STANDARD_CLASSES
            allowed = (allowed and not acts) or rule.kind == Kind.TUPLE or (held_live and not acts)
        else:
            allowed = not acts or held_live or not is_library_module(module)
            allowed = allowed or (self._is_trusted(module) and not hasattr(cls, "__del__"))
        if not allowed:
            raise MismatchError(
                f"the snapshot holds a {name} that the simulation lacks, and a file may not "
                "create one; build it before restoring"
            )

    def constant(self, datum: Datum) -> Any:
        """The class, function, enum member or other constant that a datum stands for."""
        if (datum.type, datum.value) in self._constants:
            return self._constants[datum.type, datum.value]
        if datum.type == constants.NAMED:
            return self.named(datum.value)
        if datum.type != constants.ENUM:
            return constants.rebuild(datum)
        name, key = datum.value
        cls: Any = self.cls(name)
        if not (issubclass(cls, enum.Enum) or "__entries" in vars(cls)):
            raise MismatchError(f"{name} is not an enumeration")
        return cls.__members__[key] if isinstance(key, str) else cls(key)

    def named(self, name: str) -> Any:
        """A function, class or module that the simulation may be given to call."""
        found = self._lookup(name)
        if found is None:
            found = _harmless().get(name)
        if found is None and not is_library_module(split(name)[0]):
            found = self.cls(name) if "<locals>" in name else _resolve(name)
        if found is None:
            raise MismatchError(
                f"the snapshot refers to {name}, which is neither in the simulation nor your own "
                "code, and a file may not bring it in; have the simulation hold it when built"
            )
        return found

    def add_methods(self, owner: Any) -> None:
        """Let a tree name the methods of an object that is in the simulation."""
        cls = owner if isinstance(owner, type) else type(owner)
        for base in cls.__mro__:
            for name, value in vars(base).items():
                function = getattr(value, "__func__", value)
                if (
                    callable(function)
                    and not name.startswith("__")
                    and hasattr(function, "__code__")
                ):
                    self._hold(function)

    def native_method(self, owner: Any, name: str) -> Any:
        """A compiled method, bound to `owner`."""
        cls = type(owner)
        plain = any(name_of(base) in _HARMLESS_METHODS_OF for base in cls.__mro__)
        plain = (plain or module_of(cls).startswith("numpy.random")) and not name.startswith("_")
        if not (plain or (cls, name) in self._native_methods):
            raise MismatchError(f"a file may not bind the method {name!r} of a {name_of(cls)}")
        return getattr(owner, name)

    def code(self, name: str, digest: str, live: Any) -> tuple[types.CodeType, Any]:
        """The code of a function, and a function with the globals that it needs."""
        module = split(name)[0]
        for function in self._candidates(live):
            home = module_of(function)
            if same_name(f"{home}:", f"{module}:") and (
                function is live or self._may_run(function)
            ):
                for code in _nested(function.__code__):
                    is_own = code is function.__code__
                    is_named = same_name(name_of(function), name) if is_own else "<locals>" in name
                    if is_named and code_digest(code) == digest:
                        return code, function
        # The source was edited, or this is another Python: a name of its own is enough.
        for function in (live, None if is_library_module(module) else _resolve(name)):
            if (
                isinstance(function, types.FunctionType)
                and same_name(name_of(function), name)
                and ("<lambda>" not in name or self._is_only(function))
            ):
                return function.__code__, function
        raise MismatchError(f"the snapshot holds the function {name}, which is not to be found")

    def _is_only(self, function: Any) -> bool:
        alike = {each.__code__ for each in self._functions if name_of(each) == name_of(function)}
        return alike == {function.__code__}

    def _candidates(self, live: Any) -> Iterator[Any]:
        if live is not None:
            yield live
        yield from self._functions
        yield from filter(None, (each() for each in self._loaded_functions))

    def _may_run(self, function: Any) -> bool:
        return function in self._functions or self._is_trusted(module_of(function))

    def _is_trusted(self, module: str) -> bool:
        if is_standard_module(module):
            return module in _PLAIN_STANDARD_MODULES
        top = module.partition(".")[0]
        return not is_library_module(module) or (top in self._packages and top != "numpy")

    def _lookup(self, name: str) -> Any:
        if name in self._held:
            return self._held[name]
        return next((value for held, value in self._held.items() if same_name(held, name)), None)

    def _hold(self, code: Any) -> None:
        self._held.setdefault(name_of(code), code)

    def _note_callable(self, obj: Any) -> None:
        if type(obj) is types.FunctionType:
            self._functions.append(obj)
            self._hold(obj)
        elif issubclass(type(obj), types.BuiltinFunctionType):
            if is_bound(obj):
                self._native_methods.add((type(obj.__self__), obj.__name__))
            else:
                self._hold(obj)

    def _note_constant(self, value: Any) -> None:
        if not constants.is_scalar_class(type(value)) and _native.rule_for(value).kind == Kind.ATOM:
            datum = constants.describe("", value)
            if datum.type == constants.NAMED:
                self._held.setdefault(datum.value, value)
            elif datum.type == constants.ENUM:
                self._constants[datum.type, datum.value] = value
                self._hold(type(value))

    @functools.cached_property
    def _loaded_classes(self) -> dict[str, list[type]]:
        by_name: dict[str, list[type]] = {}
        pending, seen = [object], set()
        for cls in pending:
            if id(cls) not in seen:
                seen.add(id(cls))
                by_name.setdefault(cls.__qualname__, []).append(cls)
                pending += type.__subclasses__(cls)
        return by_name

    @functools.cached_property
    def _loaded_functions(self) -> list[Any]:
        """Weakly, as a closure may hold what another thread's simulation is about to drop."""
        return list(map(weakref.ref, _native.instances_of(types.FunctionType)))


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from _nested(each)


def _resolve(name: str) -> Any:
    """What a loaded module defines under this name. Runs no attribute hooks."""
    module, qualified = split(name)
    for home in (module, "__main__"):
        found: Any = sys.modules.get(home)
        for part in filter(None, qualified.split(".")):
            found = getattr(found, "__dict__", {}).get(part)
            found = found.__func__ if isinstance(found, staticmethod | classmethod) else found
        # A name that a module merely imported is not that module's to give.
        if found is not None and same_name(name_of(found), name):
            return found
    return None


def _ctypes_class(name: str, known: KnownCode) -> type | None:
    """ctypes makes its array classes on demand, so this process may not have asked yet."""
    element, marker, length = split(name)[1].rpartition("_Array_")
    if not (marker and length.isdigit() and len(length) < 10):
        return None
    candidates = known._loaded_classes.get(element, [])
    base: Any = next((each for each in candidates if hasattr(each, "from_buffer_copy")), None)
    return base * int(length) if base else None


@functools.cache
def _harmless() -> dict[str, Any]:
    values = [getattr(home, name) for home, names in _HARMLESS.items() for name in names.split()]
    values += [math, *(each for each in vars(math).values() if isinstance(each, type(abs)))]
    values += [each for each in vars(np).values() if isinstance(each, np.ufunc)]
    values += [np.ndarray, *np.sctypeDict.values(), sys.modules["collections"].deque]
    return {name_of(value): value for value in values} | {
        repr(value): value for value in (..., NotImplemented)
    }
