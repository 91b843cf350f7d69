"""The classes and functions that a tree may name.

A tree is untrusted, and the simulation will call whatever a restore puts in it. So it cannot
have a module of its choice imported, and a name must be one that the simulation already holds, the
user's own code, code of a package that it is made of, or a harmless thing from Python and NumPy.
"""

from __future__ import annotations

import enum
import functools
import sys
import types
from collections.abc import Collection
from typing import Any

from simsnap.capture import _native, constants
from simsnap.capture._native import Kind
from simsnap.capture.builtin.callables import is_bound
from simsnap.capture.code_identity import class_digest
from simsnap.capture.error_paths import warn_inexact
from simsnap.capture.naming import (
    is_library_module,
    is_standard_module,
    module_of,
    name_of,
    resolve,
    same_name,
    split,
)
from simsnap.capture.object_graph import ObjectGraph
from simsnap.capture.rules import Rule
from simsnap.capture.tree import trust
from simsnap.capture.tree.function_search import FunctionSearch
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Datum

_COMMON = frozenset({int, float, str, bool, type(None), tuple})


class AllowedCode:
    """Looks names up for a restore into one live simulation."""

    def __init__(self, live: ObjectGraph, python: str) -> None:
        """`python` is the version that saved, if the tree says."""
        self._held: dict[str, Any] = {}
        self._namesakes: dict[str, dict[int, Any]] = {}
        self._constants: dict[tuple[str, Any], Any] = {}
        self._functions: list[Any] = []
        self._native_methods: set[tuple[type, str]] = set()
        self._with_variables = {id(e.obj) for e in live.entries if issubclass(e.rule.cls, type)}
        classes = set()
        for entry in live.placed():
            if id(entry.rule) not in classes:
                classes.add(id(entry.rule))
                self._hold(entry.rule.cls)
            if entry.adapted:
                self._note_callable(entry.obj)
            for member in entry.members.values():
                if type(member.value) not in _COMMON and id(member.value) not in live.by_id:
                    self._note_constant(member.value)
        self._packages = {split(name)[0].partition(".")[0] for name in self._held}
        is_trusted = functools.partial(trust.is_trusted, self._packages)
        self.functions = FunctionSearch(self._functions, is_trusted, python)

    def cls(self, name: str) -> type:
        """A class that exists in this process. Whether it may be instantiated is not decided."""
        held = self._lookup(name)
        if isinstance(held, type):
            return held
        found = self._classes_named(name)
        if not found and trust.import_on_demand(split(name)[0]):
            del self._loaded_classes
            found = self._classes_named(name)
        if not found and (made := _ctypes_class(name, self)):
            return made
        if not found:
            raise MismatchError(
                f"the snapshot holds a {name}, a class that this process does not have; "
                "import or define it before restoring"
            )
        # Of classes defined more than once, the one that its module names, or else the last.
        found.sort(key=lambda cls: resolve(name_of(cls)) is cls)
        return self._held.setdefault(name, found[-1])  # type: ignore[no-any-return]

    def class_like(self, name: str, digest: str, live: Any) -> type:
        """Of the classes that share a name, as a factory's do, the one with this digest."""
        held = self._namesakes.get(name, {}).values()
        alike = [live] if isinstance(live, type) and same_name(name_of(live), name) else []
        if alike and class_digest(live) == digest:
            return alike[0]
        # The variables of a class that the simulation alone holds are about to be restored.
        is_own = id(live) in self._with_variables and not _is_a_global(live)
        if alike and is_own and class_digest(live).split()[0] == digest.split()[0]:
            return alike[0]
        alike += (*held, *reversed(self._classes_named(name)))
        digests = {class_digest(cls): cls for cls in reversed(alike) if isinstance(cls, type)}
        if digest not in digests and len(digests) > 1:
            raise MismatchError(
                f"this process has several classes called {name}, and none is the saved one; "
                "make it before restoring"
            )
        return digests.get(digest) or next(iter(digests.values()), None) or self.cls(name)

    def _classes_named(self, name: str) -> list[type]:
        alike = self._loaded_classes.get(split(name)[1], [])
        found = [cls for cls in alike if name_of(cls) == name]
        return found or [cls for cls in alike if same_name(name_of(cls), name)]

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
            allowed = module in trust.PLAIN_STANDARD_MODULES or name in trust.PLAIN_STANDARD_CLASSES
            allowed = (allowed and not acts) or rule.kind == Kind.TUPLE or (held_live and not acts)
        else:
            allowed = not acts or held_live or not is_library_module(module)
            allowed = allowed or (
                trust.is_trusted(self._packages, module) and not hasattr(cls, "__del__")
            )
        if not allowed:
            raise MismatchError(
                f"the snapshot holds a {name} that the simulation lacks, and a file may not "
                "create one; build it before restoring"
            )

    def constant(self, datum: Datum, live: Any) -> Any:
        """The class, function, enum member or other constant that a datum stands for.

        `live` is what the simulation has at the same place.
        """
        if (datum.type, datum.value) in self._constants:
            return self._constants[datum.type, datum.value]
        if datum.type == constants.NAMED:
            return self._one_of(datum.value, self._namesakes.get(datum.value, {}).values(), live)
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
            found = next(
                (v for known, v in trust.harmless().items() if same_name(known, name)), None
            )
        elif name_of(found) == name and (defined := resolve(name)) is not None:
            # The one that is held may be a wrapper that took its name.
            found = defined
        module = split(name)[0]
        if found is None and not is_library_module(module):
            found = self.cls(name) if "<locals>" in name else resolve(name)
        elif found is None and is_standard_module(module):
            defined = resolve(name)
            is_exception = isinstance(defined, type) and issubclass(defined, BaseException)
            found = defined if is_exception else None
        elif found is None:
            is_ours = trust.is_trusted(self._packages, module) and split(name)[1]
            found = resolve(name) if is_ours else None
        if found is None:
            raise MismatchError(
                f"the snapshot refers to {name}, which is neither in the simulation nor your own "
                "code, and a file may not bring it in; have the simulation hold it when built"
            )
        return found

    def namesake(self, name: str, live: Any) -> Any:
        """A library's function of which an early file has only the name, as it has of lambdas."""
        if "<lambda>" in name:
            return self._one_of(name, self.functions.named(name), live)
        return live if live is not None and same_name(name_of(live), name) else self.named(name)

    def _one_of(self, name: str, namesakes: Collection[Any], live: Any) -> Any:
        # Equal things with one name, such as `list[int]` written twice, are as good as one.
        first = next(iter(namesakes), None)
        if first is not None and all(each is first or each == first for each in namesakes):
            return first if resolve(name) is None else self.named(name)
        if first is None:
            return self.named(name)
        if not any(each is live for each in namesakes):
            raise MismatchError(
                f"the snapshot has only the name {name} for this, and several things have that "
                "name; have the simulation hold the right one here when built"
            )
        warn_inexact(
            f"the snapshot has only the name {name} for one of several things with that name; "
            "the one that the simulation was built with stays"
        )
        return live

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
        plain = any(name_of(base) in trust.HARMLESS_METHODS_OF for base in cls.__mro__)
        plain = (plain or module_of(cls).startswith("numpy.random")) and not name.startswith("_")
        if not (plain or (cls, name) in self._native_methods):
            raise MismatchError(f"a file may not bind the method {name!r} of a {name_of(cls)}")
        return getattr(owner, name)

    def _lookup(self, name: str) -> Any:
        if name in self._held:
            return self._held[name]
        return next((value for held, value in self._held.items() if same_name(held, name)), None)

    def _hold(self, code: Any) -> None:
        self._hold_as(name_of(code), code)

    def _hold_as(self, name: str, code: Any) -> None:
        self._held.setdefault(name, code)
        self._namesakes.setdefault(name, {})[id(code)] = code

    def _note_callable(self, obj: Any) -> None:
        if type(obj) is types.FunctionType:
            self._functions.append(obj)
            self._hold(obj)
        elif issubclass(type(obj), type | functools._lru_cache_wrapper):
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
                self._hold_as(datum.value, value)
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


def _is_a_global(cls: type) -> bool:
    modules = (sys.modules.get(name) for name in (module_of(cls), "__main__"))
    return any(each is cls for one in modules for each in getattr(one, "__dict__", {}).values())


def _ctypes_class(name: str, known: AllowedCode) -> type | None:
    """ctypes makes its array classes on demand, so this process may not have asked yet."""
    element, marker, length = split(name)[1].rpartition("_Array_")
    if not (marker and length.isdigit() and len(length) < 10):
        return None
    candidates = known._loaded_classes.get(element, [])
    base: Any = next((each for each in candidates if hasattr(each, "from_buffer_copy")), None)
    return base * int(length) if base else None
