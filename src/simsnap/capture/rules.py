"""Decides how the walk treats a class. The native walk remembers each answer."""

from __future__ import annotations

import collections
import functools
import types
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from simsnap.capture import _native, builtin, catalog, class_layout, constants, registry
from simsnap.capture._native import Kind
from simsnap.capture.adapter import Adapter, NotState
from simsnap.capture.builtin import sets
from simsnap.capture.builtin.base import Selective, Standard
from simsnap.capture.builtin.modules import definition_adapter
from simsnap.capture.global_use import uses_of_definition
from simsnap.capture.naming import name_of

_CONTAINERS: dict[type, Kind] = {
    object: Kind.OBJECT,
    types.CellType: Kind.OBJECT,
    tuple: Kind.TUPLE,
    list: Kind.LIST,
    dict: Kind.DICT,
    collections.defaultdict: Kind.DICT,
    set: Kind.SET,
    frozenset: Kind.FROZENSET,
}
_DATA = (Kind.OBJECT, Kind.TUPLE, Kind.LIST, Kind.DICT, Kind.SET, Kind.ARRAY)
_NO_DEFAULT = object()
# Native fields that behave as slots do.
_FIELDS = {types.CellType: "cell_contents", collections.defaultdict: "default_factory"}


@dataclass(frozen=True)
class Rule:
    """What there is to copy from an object, and who copies it."""

    cls: type
    kind: Kind
    adapter: Adapter | None = None
    has_dict: bool = False
    slots: dict[str, Any] = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()
    save_hook: Callable[[Any], Any] | None = None
    load_hook: Callable[[Any, Any], object] | None = None
    #: Its code uses a global generator or an engine that the simulation may not hold.
    uses_globals: bool = False

    @property
    def is_exempt(self) -> Callable[[Any], bool] | None:
        """True of the instances that follow the rule `exempt` instead of this one."""
        return self.adapter.is_exempt if isinstance(self.adapter, Selective) else None

    @property
    def exempt(self) -> Rule:
        assert isinstance(self.adapter, Selective)
        if self.adapter.exempt_adapter is not None:
            return replace(self, adapter=self.adapter.exempt_adapter)
        return Rule(self.cls, self.adapter.exempt_kind)

    @property
    def stays(self) -> bool:
        """Whether a restore leaves it in its place, even one that came after the save."""
        return self.kind == Kind.ALONE or (
            isinstance(self.adapter, Standard) and self.adapter.stays
        )

    @property
    def is_engine(self) -> bool:
        return self.overridden("engine") is not None

    @property
    def fallible(self) -> bool:
        return self.load_hook is not None or (self.adapter is not None and self.adapter.fallible)

    @property
    def last(self) -> bool:
        return self.adapter is not None and self.adapter.last

    @property
    def fixed(self) -> bool:
        return self.adapter is not None and self.adapter.fixed

    @property
    def is_data(self) -> bool:
        """Whether a restore can make an instance's like, with no code of anybody's."""
        if self.load_hook is not None or hasattr(self.cls, "__del__"):
            return False
        if self.cls is types.CellType or any("__call__" in vars(base) for base in self.cls.__mro__):
            return False
        return self.kind in _DATA or getattr(self.adapter, "is_data", False)

    @property
    def allocate(self) -> Callable[[], Any] | None:
        """Makes an empty instance, if attributes and items are all that one holds."""
        is_plain = class_layout.native_base(self.cls) in _CONTAINERS
        return functools.partial(class_layout.maker(self.cls), self.cls) if is_plain else None

    def overridden(self, method: str) -> Any:
        """The adapter's method, or None where it keeps the default, which does nothing."""
        if method not in self._methods:
            found, default = (
                getattr(self.adapter, method, None),
                getattr(Adapter, method, _NO_DEFAULT),
            )
            self._methods[method] = None if getattr(found, "__func__", None) is default else found
        return self._methods[method]

    @functools.cached_property
    def _methods(self) -> dict[str, Any]:
        return {}

    @functools.cached_property
    def classname(self) -> str:
        return name_of(self.cls)


def classify(subject: type | types.ModuleType) -> Rule:
    """The rule for the instances of a class, or for one module."""
    if not isinstance(subject, type):
        adapter = registry.adapter_for(subject) or builtin.module_adapter(subject)
        if adapter is None:
            return Rule(type(subject), Kind.ATOM)
        uses = uses_of_definition(subject)
        return Rule(type(subject), Kind.ADAPTED, adapter, uses_globals=bool(uses))
    if issubclass(subject, types.ModuleType):
        return Rule(subject, Kind.MODULE)
    hooks = None if issubclass(subject, type) else registry.hooks_for(subject)
    kind, adapter = _treatment(subject)
    if hooks and (kind in (Kind.UNKNOWN, Kind.ALONE) or getattr(adapter, "yields_to_hooks", False)):
        kind, adapter = Kind.OBJECT, None
    if kind in (Kind.ATOM, Kind.ALONE, Kind.UNKNOWN):
        return Rule(subject, kind)
    rule = Rule(subject, kind, adapter, uses_globals=bool(uses_of_definition(subject)))
    if hooks:
        rule = replace(rule, save_hook=hooks[0], load_hook=hooks[1])
    hidden = adapter.hidden if adapter else frozenset()
    if hidden is None:
        return rule
    slots = class_layout.slots_of(subject) | {
        name: vars(base)[name] for base, name in _FIELDS.items() if issubclass(subject, base)
    }
    return replace(
        rule,
        has_dict=subject.__dictoffset__ != 0,
        slots={name: slot for name, slot in slots.items() if name not in hidden},
        hidden=frozenset(hidden),
    )


def _treatment(cls: type) -> tuple[Kind, Adapter | None]:
    adapter = registry.adapter_for(cls)
    if isinstance(adapter, NotState):
        return Kind.ALONE, None
    if adapter is not None:
        return Kind.ADAPTED, adapter
    if catalog.listed(cls, catalog.OUT_OF_REACH):
        return Kind.UNKNOWN, None
    base = class_layout.native_base(cls)
    if adapter := definition_adapter(cls):
        return Kind.ADAPTED, adapter
    if constants.is_constant_class(cls):
        return Kind.ATOM, None
    if treatment := builtin.treatment(cls, base):
        return treatment
    if catalog.is_not_state(cls):
        return Kind.ALONE, None
    if base in (set, frozenset):
        sets.confirm_layout()
    if base in _CONTAINERS:
        return _CONTAINERS[base], None
    return builtin.last_resort(cls)


_native.set_classifier(classify)
