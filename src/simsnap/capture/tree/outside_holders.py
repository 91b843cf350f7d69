"""Keeps a restore from a tree out of what the program holds outside the simulation.

A step often hands out an array that the simulation goes on referring to, and a log keeps it.
Writing the saved state into that array would falsify the log, so the simulation gets a new one.
But a user who holds the simulation's weights wants just those to be filled. Reference counts say
which objects are held outside. Who holds one, and what the code does with it, say which it is.
"""

from __future__ import annotations

import enum
import functools
import gc
import sys
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

from simsnap.capture._native import Kind
from simsnap.capture.builtin.base import Standard
from simsnap.capture.error_paths import program_variables
from simsnap.capture.object_graph import ATTRIBUTES, HOOK, Entry
from simsnap.capture.tree import sharing
from simsnap.capture.tree.attribute_use import attribute_use
from simsnap.capture.tree.changes import changed
from simsnap.capture.tree.matches import Matches

import numpy as np

_PLAIN = (Kind.TUPLE, Kind.LIST, Kind.DICT)
_SEQUENCES = (list, tuple, deque)
_VIEWS = (np.ndarray, np.void)
_PATHS_SHOWN = 5


class _Use(enum.Flag):
    """What the places that hold an object say of it."""

    UNKNOWN = 0
    #: It stands directly in the container that was given as `sim`.
    PASSED = enum.auto()
    REPLACED = enum.auto()
    WRITTEN = enum.auto()
    GIVEN = enum.auto()
    #: An engine refers to it.
    PINNED = enum.auto()


def find_outside_holders(
    matches: Matches, counts: Counter[int], constants: set[Entry]
) -> OutsideHolders:
    """`counts` has, by id, the references to live objects that are not the simulation's own."""
    holders = OutsideHolders(matches, counts, constants)
    if not any(holders.warnings()):
        return holders
    # Some may be from cycles that nobody has collected yet. That is slow, so it is done only now.
    del holders
    objects = [each for entry in matches.live.entries for each in _with_bases(entry.obj)]
    before = Counter({id(each): sys.getrefcount(each) for each in objects})
    gc.collect()
    collected = before - Counter({id(each): sys.getrefcount(each) for each in objects})
    del objects
    return OutsideHolders(matches, counts - collected, constants)


class OutsideHolders:
    """Which live objects a restore must not write to. `constants` are known to be among them."""

    def __init__(self, matches: Matches, counts: dict[int, int], constants: set[Entry]) -> None:
        self._matches, self._live, self._counts = matches, matches.live, counts
        self._attribute_use = functools.cache(attribute_use)
        self._uses: dict[Entry, _Use] = {}
        #: The live objects that must stay as they are.
        self.spared = set(constants)
        self._doubts: dict[bool, list[str]] = {True: [], False: []}
        held = [entry for entry in self._live.placed() if self._outside(entry)]
        if constants or any(entry.rule.is_data and entry is not self._live.root for entry in held):
            self._decide_all()

    def warnings(self) -> Iterator[str]:
        """One for each way in which doubtful objects are treated."""
        outcomes = {
            True: "The simulation gets a new object, and the one outside stays as it is",
            False: "It is restored in place, so the one outside changes too",
        }
        for is_spared, paths in self._doubts.items():
            if paths:
                more = f" and {len(paths) - _PATHS_SHOWN} more" * (len(paths) > _PATHS_SHOWN)
                yield (
                    f"{', '.join(paths[:_PATHS_SHOWN])}{more}: the program also holds this outside "
                    "the simulation, and simsnap cannot tell whether as a record of the past or as "
                    f"a live part. {outcomes[is_spared]}. Keep a copy in a log, and put the holder "
                    "of a live part in sim"
                )

    def _decide_all(self) -> None:
        changes, partners = changed(self._matches), set(self._matches.partners.values())
        groups: dict[int, list[Entry]] = {}
        for entry in self._live.placed():
            groups.setdefault(id(_memory_owner(entry.obj)), []).append(entry)
        for group in groups.values():
            if self._live.root in group or not all(entry.rule.is_data for entry in group):
                continue
            if not self.spared.isdisjoint(group):
                continue
            if partners.isdisjoint(group):
                # What the restore drops stays as it is, and so must its parts if a log holds it.
                is_spared = any(map(self._in_container, group))
            else:
                is_spared = not changes.isdisjoint(group) and self._is_to_be_spared(group)
            if is_spared:
                self.spared.update(group)

    def _is_to_be_spared(self, group: list[Entry]) -> bool:
        """`group` is one object, or the arrays over one block of memory."""
        holders = [holder for entry in group for holder, _ in self._live.places[entry]]
        placements = filter(None, (self._matches.placements.get(entry.path) for entry in group))
        if any(each.within == sharing.ENGINE for each in placements):
            # The memory is its owner's, and is restored with it.
            return False
        if any(entry.path in self._under_pinned_views for entry in group):
            return False
        in_spared = [holder in self.spared for holder in holders]
        if all(in_spared):
            return True
        if not (any(in_spared) or any(map(self._outside, group))):
            return False
        first = max(
            group, key=lambda entry: getattr(entry.obj, "nbytes", 0) if entry.is_array else 0
        )
        use = functools.reduce(_Use.__or__, (self._use(e) & ~_Use.REPLACED for e in group))
        use |= self._use(first)
        in_container = any(in_spared) or any(map(self._in_container, group))
        if _Use.PINNED in use or (_Use.PASSED in use and not (in_container and self._root_lasts)):
            return False
        if self._matches.module_constants.of(first.obj) and use != _Use.REPLACED:
            # The snapshot names the same home, so the saved run changed this very object.
            return False
        if first.is_array and not first.obj.flags.writeable and _Use.PASSED not in use:
            return True
        if first.is_array:
            return self._is_array_spared(first, use, in_container)
        if not in_container or use == _Use.WRITTEN:
            return False
        is_object = first.rule.kind == Kind.OBJECT
        if use == _Use.REPLACED:
            return not is_object or any(in_spared) or self._is_in(first, _SEQUENCES)
        # An object is in tuples for many reasons, such as being a method's argument.
        in_log = self._is_in(first, (list, deque) if is_object else _SEQUENCES)
        return in_log and self._doubt(first, not is_object)

    @functools.cached_property
    def _under_pinned_views(self) -> set[str]:
        """The arrays that a native view, such as a tensor, refers to where no count shows it."""
        views = (entry for entry in self._live.placed() if entry.path in self._matches.placements)
        pinned = (entry for entry in views if _Use.PINNED in self._use(entry))
        return {self._matches.placements[entry.path].owner for entry in pinned}

    def _is_array_spared(self, array: Entry, use: _Use, in_container: bool) -> bool:
        is_row_of_constant = self._matches.module_constants.of(_memory_owner(array.obj)) is not None
        if use == _Use.REPLACED or (is_row_of_constant and _Use.WRITTEN not in use):
            return True
        if use == _Use.WRITTEN or (use == _Use.UNKNOWN and not in_container):
            return False
        return self._doubt(array, in_container and not self._is_an_attribute(array))

    def _doubt(self, entry: Entry, is_spared: bool) -> bool:
        self._doubts[is_spared].append(entry.path)
        return is_spared

    def _use(self, entry: Entry) -> _Use:
        if entry not in self._uses:
            is_pinned = isinstance(own := entry.rule.adapter, Standard) and own.is_pinned(entry.obj)
            self._uses[entry] = use = _Use.PINNED if is_pinned else _Use.UNKNOWN
            for holder, member in self._live.places[entry]:
                adapter = holder.rule.adapter
                if holder in self.spared:
                    continue
                if member.group == ATTRIBUTES:
                    replaced, written, given = self._attribute_use(holder.rule.cls)
                    use |= _Use.REPLACED if member.name in replaced else _Use.UNKNOWN
                    use |= _Use.WRITTEN if member.name in written else _Use.UNKNOWN
                    # What it is given may be this step's input, or the weights from now on.
                    is_given = member.name in given - written - replaced
                    use |= _Use.GIVEN if is_given else _Use.UNKNOWN
                elif member.group == HOOK or getattr(adapter, "holds_values", False):
                    use |= _Use.REPLACED if len(self._live.places[entry]) == 1 else _Use.UNKNOWN
                elif holder is self._live.root:
                    use |= _Use.PASSED
                elif adapter is not None and getattr(adapter, "pins_references", True):
                    use |= _Use.PINNED
                elif holder.rule.kind in _PLAIN and self._use(holder) == _Use.REPLACED:
                    use |= _Use.REPLACED
                elif holder.rule.kind in _PLAIN and self._use(holder) == _Use.PASSED:
                    use |= _Use.UNKNOWN if self._outside(holder) else _Use.PASSED
            self._uses[entry] = use if use == _Use.GIVEN else use & ~_Use.GIVEN
        return self._uses[entry]

    def _outside(self, entry: Entry) -> int:
        return sum(self._counts.get(id(each), 0) for each in self._with_owner(entry))

    def _with_owner(self, entry: Entry) -> list[Any]:
        owner = _memory_owner(entry.obj)
        return [entry.obj] if id(owner) in self._live.by_id else [entry.obj, owner]

    def _in_container(self, entry: Entry) -> bool:
        """Whether more than the program's variables hold it, or it is a row of a larger array."""
        if not self._outside(entry):
            return False
        obj, *owners = self._with_owner(entry)
        if any(id(each) in self._counts and each.nbytes > obj.nbytes for each in owners):
            return True
        return self._outside(entry) > sum(self._variables[id(each)] for each in (obj, *owners))

    @functools.cached_property
    def _variables(self) -> Counter[int]:
        """By id, how many of the program's variables hold an object, or a view of it."""
        values = [value for namespace in program_variables() for value in namespace.values()]
        views = {id(each): each for each in values if type(each) is np.ndarray}.values()
        bases = [view.base for view in views if id(view) not in self._live.by_id]
        return Counter(map(id, values + bases))

    @functools.cached_property
    def _root_lasts(self) -> bool:
        """False for a container written out in the call, whose items only filling can restore."""
        root = self._live.root.obj
        owners = (value for namespace in program_variables() for value in namespace.values())
        return bool(self._variables[id(root)]) or any(
            each is root for owner in owners for each in _attributes(owner)
        )

    def _is_in(self, entry: Entry, kinds: tuple[type, ...]) -> bool:
        return any(type(each) in kinds for each in self._referrers[id(entry.obj)])

    def _is_an_attribute(self, entry: Entry) -> bool:
        """Whether it is known that no log, buffer or cache holds it, but another object does."""
        referrers = self._referrers[id(entry.obj)]
        is_object = [type(each) not in (*_SEQUENCES, dict) for each in referrers]
        return bool(referrers) and all(is_object) and hasattr(referrers[0], "__dict__")

    @functools.cached_property
    def _referrers(self) -> dict[int, list[Any]]:
        """For each live object, what the collector knows to hold it outside simsnap."""
        entries = self._live.entries
        found: dict[int, list[Any]] = {id(entry.obj): [] for entry in entries}
        wanted = tuple(entry.obj for entry in entries if self._in_container(entry))
        inside = ((e.obj, e.namespace, e.items, e.attributes, e.hook) for e in entries)
        ours = {id(each) for parts in inside for each in parts}
        ours |= {id(wanted), *(id(vars(entry)) for entry in entries)}
        for holder in gc.get_referrers(*wanted):
            if id(holder) not in ours and not type(holder).__module__.startswith("simsnap"):
                for each in gc.get_referents(holder):
                    found.get(id(each), []).append(holder)
        return found


def _with_bases(obj: Any) -> list[Any]:
    """An object, then each array or row whose memory it is a view of."""
    chain = [obj]
    while issubclass(type(obj), _VIEWS) and isinstance(obj := obj.base, _VIEWS):
        chain.append(obj)
    return chain


def _memory_owner(obj: Any) -> Any:
    return _with_bases(obj)[-1]


def _attributes(obj: Any) -> list[Any]:
    """What an object refers to, itself or through its dict. Runs none of its code."""
    direct = gc.get_referents(obj)
    return direct + gc.get_referents(*(each for each in direct if type(each) is dict))
