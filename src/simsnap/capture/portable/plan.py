"""The first phase of a restore from a tree: decide and check everything, write nothing."""

from __future__ import annotations

import sys
from typing import Any

from simsnap.capture._native import Kind
from simsnap.capture.adapter import Unlike
from simsnap.capture.failure import located
from simsnap.capture.naming import name_of, same_name
from simsnap.capture.outline import ATTRIBUTES, HOOK, MAPPING, PAIRS, SEQUENCE, Entry, Outline
from simsnap.capture.portable import members
from simsnap.capture.portable.homes import LOOSE, Homes
from simsnap.capture.portable.known import KnownCode
from simsnap.capture.portable.members import Saved, SavedTree
from simsnap.capture.portable.pairing import Pairing
from simsnap.capture.rules import Rule, classify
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

    def __init__(self, tree: SavedTree, live: Outline) -> None:
        self.tree, self.live = tree, live
        self.known = KnownCode(live)
        self.homes = Homes(live)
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
        #: Objects of modules and classes that stand in for no live partner.
        self.borrowed: dict[Saved, Any] = {}
        #: Live objects that must not be written to, though their members may be.
        self._spared: set[Saved] = set()
        #: What only `force` gets past.
        self.doubts: list[Unlike] = []
        self._respect_homes()
        for saved in tree.objects.values():
            try:
                self._check(saved)
            except Unlike as doubt:
                self.doubts.append(Unlike(doubt.cause, doubt.path or saved.path))
            except Exception as error:
                raise located(error, saved.path, "checking")  # noqa: B904

    def rule(self, saved: Saved) -> Rule:
        """How the object is treated."""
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
        return None if saved in self._spared else self.partners.get(saved)

    def destination(self, saved: Saved) -> Any:
        """The existing object that is to take the state, or None."""
        entry = self.writable(saved)
        return self.borrowed.get(saved) if entry is None else entry.obj

    def is_adapted(self, saved: Saved) -> bool:
        """Whether an adapter loads it. Arrays have one only for when they hold objects."""
        rule = self.rule(saved)
        if rule.kind == Kind.ARRAY:
            return not isinstance(saved.item, Datum) and saved.item.get("strings") is not None
        return rule.adapter is not None

    def _respect_homes(self) -> None:
        named = dict(members.note(self.tree.root.node, members.HOMES, tuple, ()))
        for saved in self.tree.objects.values():
            home, partner = named.get(saved.path), self.partners.get(saved)
            if saved is self.tree.root or self.rule(saved).fixed:
                continue
            if partner is not None:
                live_home = self.homes.of(partner.obj)
                if live_home is not None and live_home == home:
                    continue
                if live_home is not None or _is_frozen(partner.rule.cls):
                    self._spared.add(saved)
            resident = self.homes.objects.get(home) if home and home[0] != LOOSE else None
            if resident is not None and same_name(name_of(type(resident)), saved.classname):
                self._spared.add(saved)
                self.borrowed[saved] = resident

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
        for member in saved.members.values():
            item = member.item
            has_place = member.key in rule.slots or (
                rule.has_dict and member.key not in rule.hidden
            )
            if member.group == ATTRIBUTES and not has_place:
                raise MismatchError(f"a {saved.classname} has no attribute {member.key!r}")
            if isinstance(item, Datum) and item.type not in _NOT_CONSTANTS:
                # NumPy 1 and 2 have different names for some classes of scalar.
                is_plain = item.type == type(item.value).__name__ or isinstance(
                    item.value, np.generic
                )
                try:
                    self.constants[member.path] = (
                        item.value if is_plain else self.known.constant(item)
                    )
                except Exception as error:
                    raise located(error, member.path, "checking")  # noqa: B904


def _is_frozen(cls: type) -> bool:
    """A frozen dataclass is a value: others may hold the same one and count on it."""
    return bool(getattr(getattr(cls, "__dataclass_params__", None), "frozen", False))
