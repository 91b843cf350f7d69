"""Which objects a restore from a tree must not write to, and which constants stand in."""

from __future__ import annotations

import types
import weakref
from collections import Counter
from typing import Any

from simsnap.capture.builtin.pickled import Pickled
from simsnap.capture.class_layout import is_frozen
from simsnap.capture.error_paths import warn_inexact
from simsnap.capture.naming import name_of, same_name
from simsnap.capture.object_graph import ATTRIBUTES, MAPPING, Entry
from simsnap.capture.tree import members
from simsnap.capture.tree.attribute_use import attribute_use
from simsnap.capture.tree.changes import has_state
from simsnap.capture.tree.matches import Matches
from simsnap.capture.tree.members import Saved
from simsnap.capture.tree.module_constants import GLOBAL_GENERATOR, LOOSE
from simsnap.capture.tree.outside_holders import find_outside_holders


class Destinations:
    """For one plan. `outside` counts the references to live objects from elsewhere."""

    def __init__(self, matches: Matches, outside: Counter[int]) -> None:
        # Weakly: as a cycle, the plan would hold the simulation's objects until a collection.
        self._matches: Matches = weakref.proxy(matches)
        #: Those whose live partner must not be written to, though its members may be.
        self.spared: set[Saved] = set()
        #: Objects of modules and classes that stand in for no live partner.
        self.borrowed: dict[Saved, Any] = {}
        self._copied_from_tables: set[Saved] = set()
        #: Constants that the simulation points at now, and did not at the save.
        self._pointed_away: set[Entry] = set()
        self._respect_homes()
        self._spare_native_parts()
        holders = find_outside_holders(matches, outside, self._pointed_away)
        for saved, entry in matches.partners.items():
            if entry in holders.spared and not self._is_unchanged_constant(saved, entry):
                self.spared.add(saved)
        self.warnings = list(holders.warnings())

    def _respect_homes(self) -> None:
        named = dict(members.note(self._matches.tree.root.node, members.HOMES, tuple, ()))
        for saved in self._matches.tree.objects.values():
            home, partner = named.get(saved.path), self._matches.partners.get(saved)
            if saved is self._matches.tree.root or self._matches.rule(saved).fixed:
                continue
            resident = (
                self._matches.module_constants.objects.get(home)
                if home and home[0] != LOOSE
                else None
            )
            if partner is not None:
                live_home = self._matches.module_constants.of(partner.obj)
                if live_home is not None and (live_home == home or resident is partner.obj):
                    continue
                if (
                    live_home
                    and live_home.startswith(GLOBAL_GENERATOR)
                    and not self._matches.notes_sharing
                ):
                    continue
                if live_home is not None or is_frozen(partner.rule.cls):
                    self.spared.add(saved)
                if live_home is not None:
                    self._pointed_away.add(partner)
            is_in_table = resident is not None and str(home).endswith("]")
            if not is_in_table or self.may_write_constant(saved, resident):
                self._borrow(saved, resident)

    def _is_unchanged_constant(self, saved: Saved, partner: Entry) -> bool:
        is_home = (
            partner not in self._pointed_away
            and self._matches.module_constants.of(partner.obj) is not None
        )
        return is_home and has_state(self._matches.tree, saved, partner.obj)

    def may_write_constant(self, saved: Saved, constant: Any) -> bool:
        """Whether a row of a module's table is the saved object, rather than another run's log."""
        if has_state(self._matches.tree, saved, constant):
            return True
        holder, name = self._matches.tree.attribute_holding(saved)
        use = attribute_use(self._matches.rule(holder).cls if holder else object)
        if name in use.written:
            return True
        self._copied_from_tables.add(saved)
        if name not in use.replaced and holder not in self._copied_from_tables:
            warn_inexact(
                f"{saved.path}: this was part of a module's table at the save, and that part has "
                "other contents now. The table stays as it is, and the simulation gets a copy"
            )
        return False

    def _borrow(self, saved: Saved, resident: Any) -> None:
        """Have a constant take the state, and its own attributes that of theirs."""
        pending = [(saved, resident)]
        for each, obj in pending:
            is_alike = obj is not None and same_name(name_of(type(obj)), each.classname)
            if not is_alike or each in self.borrowed or self._matches.rule(each).fixed:
                continue
            self.spared.add(each)
            self.borrowed[each] = obj
            rule = self._matches.rule(each)
            is_function = rule.cls is types.FunctionType
            parts: Any = vars(obj) if rule.has_dict else {}
            parts = (rule.adapter.save(obj)[1] or {}) if rule.adapter and is_function else parts
            pending += (
                (self._matches.tree.objects[member.path], parts.get(member.key))
                for _, member in each.group(MAPPING if is_function else ATTRIBUTES)
                if member.path in self._matches.tree.objects
            )

    def _spare_native_parts(self) -> None:
        """What a native object gave as its state may be its own memory, which it trusts."""
        pending = [
            each
            for each in self._matches.partners
            if isinstance(self._matches.rule(each).adapter, Pickled)
        ]
        for saved in pending:
            for member in saved.members.values():
                part = self._matches.tree.objects.get(member.path)
                if part and member.group != ATTRIBUTES and not self._matches.rule(part).fixed:
                    self.spared.add(part)
                    pending.append(part)
