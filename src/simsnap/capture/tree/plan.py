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
from simsnap.capture.rules import Rule, classify
from simsnap.capture.tree import members, sharing
from simsnap.capture.tree.allowed_code import AllowedCode
from simsnap.capture.tree.destinations import Destinations
from simsnap.capture.tree.members import Saved, SavedTree
from simsnap.capture.tree.module_constants import ModuleConstants
from simsnap.capture.tree.pairing import Pairing
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import EXCLUDED, LEFT_ALONE, Datum

import numpy as np

_NOT_CONSTANTS = (LEFT_ALONE, EXCLUDED, members.DESTROYED, *members.OBJECT_DATA)
_FORMS = {
    Kind.OBJECT: (None,),
    Kind.DICT: (MAPPING, PAIRS),
    **dict.fromkeys((Kind.TUPLE, Kind.LIST, Kind.SET, Kind.FROZENSET), (SEQUENCE,)),
}


class Plan:
    """For each object in a tree: its rule, and the live object to write into, if any."""

    def __init__(
        self, tree: SavedTree, live: ObjectGraph, python: str, outside: Counter[int]
    ) -> None:
        """`python` is the version that saved, and `outside` counts references from elsewhere."""
        self.tree, self.live = tree, live
        self.known = AllowedCode(live, python)
        #: The earliest files, which lack the version, say less about what is shared.
        self.notes_sharing = bool(python)
        self._class_digests = dict(members.note(tree.root.node, members.CLASSES, tuple, ()))
        self._other_classes: dict[Saved, Rule] = {}
        self.homes = ModuleConstants(live)
        #: Where the live arrays lie, by path.
        self.placements = sharing.placements(live, self.homes)
        self.constants: dict[str, Any] = {}
        self._rules: dict[str, Rule] = {}
        self._live_classes = {entry.rule.cls for entry in live.entries}
        pairing = Pairing(tree, live)
        self.partners = pairing.partners
        pairing.complete(self.rule)
        #: What the user is to be told before anything is written.
        self.warnings = [
            f"{entry.path}: the simulation's code uses this {entry.classname}, which the snapshot "
            "lacks; it is left as it is"
            for entry in pairing.not_in_snapshot[:1]
        ]
        #: What only `force` gets past.
        self.doubts: list[Unlike] = []
        self._tell_classes_apart()
        self.destinations = Destinations(self, outside)
        self.warnings += self.destinations.warnings
        for saved in tree.objects.values():
            try:
                self._check(saved)
            except Unlike as doubt:
                self.doubts.append(Unlike(doubt.cause, doubt.path or saved.path))
            except Exception as error:
                raise located(error, saved.path, "checking")  # noqa: B904

    def rule(self, saved: Saved) -> Rule:
        """How the object is treated."""
        if saved in self._other_classes:
            return self._other_classes[saved]
        if saved in self.partners:
            return self.partners[saved].rule
        name = saved.classname
        if name not in self._rules:
            try:
                module = sys.modules.get(name[:-1]) if name.endswith(":") else None
                self._rules[name] = classify(module or self.known.cls(name))
            except Exception as error:
                raise located(error, saved.path, "checking")  # noqa: B904
        return self._rules[name]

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

    def class_at(self, path: str, name: str, live: Any) -> Any:
        """The class that the tree names at `path`, where the simulation has `live`."""
        if path in self._class_digests:
            return self.known.class_like(name, self._class_digests[path], live)
        return self.known.named(name)

    def _tell_classes_apart(self) -> None:
        for path in self._class_digests.keys() & self.tree.objects.keys():
            saved = self.tree.objects[path]
            rule = self.rule(saved)
            if not (issubclass(rule.cls, type) or rule.fixed or saved is self.tree.root):
                try:
                    cls = self.class_at(path, saved.classname, rule.cls)
                except Exception as error:
                    raise located(error, path, "checking")  # noqa: B904
                if cls is not rule.cls:
                    self._other_classes[saved] = classify(cls)

    def _check(self, saved: Saved) -> None:
        rule, destination = self.rule(saved), self.destination(saved)
        if rule.kind in (Kind.ATOM, Kind.ALONE, Kind.UNKNOWN, Kind.MODULE):
            raise MismatchError(f"a {saved.classname} cannot be restored in this process")
        if destination is None:
            self.known.check_creatable(rule, rule.cls in self._live_classes)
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
        if len(saved.group(HOOK)) != (rule.load_hook is not None):
            raise MismatchError("only one of the snapshot and the class has internal state")
        partner = self.partners.get(saved)
        for segment, member in saved.members.items():
            item = member.item
            has_place = member.key in rule.slots or (
                rule.has_dict and member.key not in rule.hidden
            )
            is_left_alone = isinstance(item, Datum) and item.type == LEFT_ALONE
            if member.group == ATTRIBUTES and not (has_place or (is_left_alone and rule.has_dict)):
                raise MismatchError(f"a {saved.classname} has no attribute {member.key!r}")
            if isinstance(item, Datum) and item.type not in _NOT_CONSTANTS:
                live = partner.members.get(segment) if partner else None
                try:
                    self.constants[member.path] = self._constant(item, member.path, live, rule.cls)
                except Exception as error:
                    raise located(error, member.path, "checking")  # noqa: B904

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
        return self.known.constant(datum, now)


def _is_module_of_package(name: str, owner: type) -> bool:
    """Whether it names a loaded module of the library that the object holding it is from."""
    package, module = module_of(owner).partition(".")[0], name.removesuffix(":")
    is_inside = module.startswith(f"{package}.") and not is_standard_module(package)
    return name.endswith(":") and is_inside and module in sys.modules
