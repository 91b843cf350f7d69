"""The first phase of a restore from a tree: decide and check everything, write nothing."""

from __future__ import annotations

import sys
from collections import Counter
from typing import Any

from simsnap.capture import constants
from simsnap.capture._native import Kind
from simsnap.capture.adapter import Unlike
from simsnap.capture.error_paths import located
from simsnap.capture.naming import is_standard_module, module_of
from simsnap.capture.object_graph import (
    ATTRIBUTES,
    HOOK,
    MAPPING,
    PAIRS,
    SEQUENCE,
    Entry,
    Member,
    ObjectGraph,
)
from simsnap.capture.rules import Rule
from simsnap.capture.tree import members
from simsnap.capture.tree.destinations import Destinations
from simsnap.capture.tree.matches import Matches
from simsnap.capture.tree.members import Saved, SavedMember, SavedTree
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import EXCLUDED, LEFT_ALONE, Datum

import numpy as np

_NOT_CONSTANTS = (LEFT_ALONE, EXCLUDED, members.DESTROYED, *members.OBJECT_DATA)
_FORMS = {
    Kind.OBJECT: (None,),
    Kind.DICT: (MAPPING, PAIRS),
    **dict.fromkeys((Kind.TUPLE, Kind.LIST, Kind.SET, Kind.FROZENSET), (SEQUENCE,)),
}


class Plan(Matches):
    """For each object in a tree: the live object to write into, if any."""

    def __init__(
        self, tree: SavedTree, live: ObjectGraph, python: str, outside: Counter[int] | None
    ) -> None:
        """`python` is the version that saved, and `outside` counts references from elsewhere.

        It is None for a copy, which writes to no live object.
        """
        super().__init__(tree, live, python)
        self.constants: dict[SavedMember, Any] = {}
        self._live_classes = {entry.rule.cls for entry in live.entries}
        #: What only `force` gets past.
        self.doubts: list[Unlike] = []
        if outside is not None:
            self.destinations = Destinations(self, outside)
            self.warnings += self.destinations.warnings
        for saved in tree.objects.values():
            try:
                self._check(saved)
            except Unlike as doubt:
                self.doubts.append(Unlike(doubt.cause, doubt.path or saved.path))
            except Exception as error:
                raise located(error, saved.path, "checking")  # noqa: B904

    def writable(self, saved: Saved) -> Entry | None:
        """The live partner, if it is to take the state."""
        is_spared = saved in self.destinations.spared or saved in self._other_classes
        return None if is_spared else self.partners.get(saved)

    def destination(self, saved: Saved) -> Any:
        """The existing object that is to take the state, or None."""
        entry = self.writable(saved)
        return self.destinations.borrowed.get(saved) if entry is None else entry.obj

    def is_adapted(self, saved: Saved) -> bool:
        """Whether an adapter loads it. Arrays have one only for when they hold objects."""
        rule = self.rule(saved)
        if rule.kind == Kind.ARRAY:
            return not isinstance(saved.item, Datum) and saved.item.get("strings") is not None
        return rule.adapter is not None

    def _check(self, saved: Saved) -> None:
        rule, destination = self.rule(saved), self.destination(saved)
        if rule.kind in (Kind.ATOM, Kind.ALONE, Kind.UNKNOWN, Kind.MODULE):
            raise MismatchError(f"a {saved.classname} cannot be restored in this process")
        if destination is None:
            self.allowed_code.check_creatable(rule, rule.cls in self._live_classes)
        if isinstance(saved.item, Datum):
            if not isinstance(saved.item.value, tuple if rule.cls is list else np.ndarray):
                raise FormatError(f"its value is not a {saved.item.type}")
            return
        if rule.kind in _FORMS and saved.form not in _FORMS[rule.kind]:
            raise FormatError(f"its items do not fit a {saved.classname}")
        self._check_members(saved, rule)
        if rule.adapter is not None and self.is_adapted(saved):
            rule.adapter.check_sharing(destination, (entry.obj for entry in self.live.entries))
            rule.adapter.check(destination, saved.item)
            if destination is not None and (recognize := rule.overridden("recognize")):
                targets = ((m.key, self.tree.target(m)) for _, m in saved.group(saved.form))
                referenced = {key: target.item for key, target in targets if target}
                recognize(destination, saved.item, referenced, saved is self.tree.root)

    def _check_members(self, saved: Saved, rule: Rule) -> None:
        partner, hooks = self.partners.get(saved), 0
        for segment, member in saved.members.items():
            item = member.item
            hooks += member.group == HOOK
            if member.group == ATTRIBUTES and not (rule.has_dict and member.key not in rule.hidden):
                is_left_alone = isinstance(item, Datum) and item.type == LEFT_ALONE
                if not (member.key in rule.slots or (is_left_alone and rule.has_dict)):
                    raise MismatchError(f"a {saved.classname} has no attribute {member.key!r}")
            if isinstance(item, Datum) and item.type not in _NOT_CONSTANTS:
                live = partner.members.get(segment) if partner else None
                try:
                    self.constants[member] = self._constant(item, member.path, live, rule.cls)
                except Exception as error:
                    raise located(error, member.path, "checking")  # noqa: B904
        if hooks != (rule.load_hook is not None):
            raise MismatchError("only one of the snapshot and the class has internal state")

    def _constant(self, datum: Datum, path: str, live: Member | None, owner: type) -> Any:
        # NumPy 1 and 2 have different names for some classes of scalar.
        if datum.type == type(datum.value).__name__ or isinstance(datum.value, np.generic):
            # Early files have rows of structured arrays as values, which users write to.
            return datum.value.copy() if isinstance(datum.value, np.void) else datum.value
        if datum.type == constants.NAMED and _is_module_of_package(datum.value, owner):
            return sys.modules[datum.value[:-1]]
        now = None if live is None else live.value
        if path in self._class_digests:
            return self.class_at(path, datum.value, now)
        return self.allowed_code.constant(datum, now)


def _is_module_of_package(name: str, owner: type) -> bool:
    """Whether it names a loaded module of the library that the object holding it is from."""
    package, module = module_of(owner).partition(".")[0], name.removesuffix(":")
    is_inside = module.startswith(f"{package}.") and not is_standard_module(package)
    return name.endswith(":") and is_inside and module in sys.modules
