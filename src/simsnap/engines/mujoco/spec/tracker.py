"""Follows one MjSpec: saves it at the cost of a comparison while it does not change."""

from __future__ import annotations

import weakref
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

from simsnap.capture.adapter import Replaced
from simsnap.capture.object_graph import ObjectGraph
from simsnap.engines._kit.memory import write_word
from simsnap.engines.mujoco._native import MemoryWatch
from simsnap.engines.mujoco.per_object_cache import keep
from simsnap.engines.mujoco.spec import handles, rebuild
from simsnap.engines.mujoco.spec.handles import Handles, SpecMemory
from simsnap.engines.mujoco.spec.hidden_layout import offsets
from simsnap.engines.mujoco.spec.layout import kinds
from simsnap.engines.mujoco.spec.memory import spec_address, target
from simsnap.engines.mujoco.spec.tables import Description, Reading, configs_of, difference

import numpy as np


@dataclass(frozen=True, eq=False)
class SpecState:
    """What a snapshot holds of a spec."""

    description: Description
    handles: Handles
    #: The captures that hold this, and for each whether it has arrays over the spec, once known.
    captures: weakref.WeakKeyDictionary[Any, bool | None] = field(
        default_factory=weakref.WeakKeyDictionary
    )

    def has_views(self) -> bool:
        """Whether the simulation held an array such as `body.pos`."""
        for capture, known in list(self.captures.items()):
            if known is None:
                arrays = (entry.obj for entry in ObjectGraph(capture).entries if entry.is_array)
                self.captures[capture] = any(map(_is_view, arrays))
        return any(self.captures.values())


def _is_view(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    owner = getattr(array, "owner", array)  # A restore from a tree makes views of `live_bytes`.
    return type(owner).__module__ == "mujoco._specs"


class SpecTracker:
    """It holds no handle for long, since a handle keeps its spec alive."""

    def __init__(self) -> None:
        self._home = SpecMemory()
        self._watch: MemoryWatch | None = None
        self._state: weakref.ref[SpecState] | None = None
        #: The states that the spec is in, as long as it has not changed.
        self._current: weakref.WeakSet[SpecState] = weakref.WeakSet()
        self._reading: Reading
        self._prepared: tuple[Description, tuple[Any, Reading]] | None = None

    def _is_unchanged(self, spec: Any) -> bool:
        if not offsets().lists or self._watch is None or not self._watch.unchanged():
            return False
        last = self._reading.description
        return (
            spec.assets == last.assets
            and spec.override_assets == last.override_assets
            and (not last.configs or configs_of(spec.plugins) == last.configs)
        )

    def _adopt(self, reading: Reading) -> None:
        self._reading, self._watch = reading, MemoryWatch(reading.seen)
        self._state, self._current = None, weakref.WeakSet()

    def save(self, spec: Any) -> SpecState:
        """The same state for as long as the spec does not change."""
        if not self._is_unchanged(spec):
            self._adopt(Reading(spec))
        state = self._state() if self._state else None
        if state is None:
            description = self._reading.description
            if description.flag("is_attached"):
                listed = {target(each) for name in kinds() for each in getattr(spec, name)}
                keep(handles.lent, spec, set()).update(listed)
                found = Handles([], self._reading.addresses, {})
            else:
                found = handles.collect(spec, self._reading, self._home)
            state = SpecState(description, found)
            self._state = weakref.ref(state)
            self._current.add(state)
            _recent.append(state)
        return state

    def is_in(self, spec: Any, state: SpecState) -> bool:
        """Whether restoring it would change nothing."""
        return state in self._current and self._is_unchanged(spec)

    def prepare(self, spec: Any, state: SpecState) -> None:
        """Build the spec that a restore will need, so that a refusal comes before any change."""
        self._prepared = None
        if self.is_in(spec, state):
            return
        saved, live = state.description, self.save(spec)
        if saved.flag("is_attached") and live.description.flag("is_attached"):
            return
        is_in_place = rebuild.only_values_differ(saved, live.description)
        has_moved = not is_in_place or state.handles.addresses != live.handles.addresses
        if has_moved and state.has_views():
            raise Replaced("the elements that arrays are views of have to be made again")
        if not is_in_place:
            self._prepared = saved, rebuild.build(saved)

    def restore(self, spec: Any, state: SpecState) -> None:
        """The handles of the snapshot stand for the restored elements afterwards."""
        if not self.is_in(spec, state):
            self._become(spec, state.description, state.handles)
            for (table, row, offset), handle in state.handles.placed:
                handles.point(handle, self._reading.addresses[table][row] + offset, self._home)
            self._state = None
            self._current.add(state)

    def load(self, spec: Any, saved: Description) -> None:
        """The live handles stand for the elements of the same names, or else places, afterwards."""
        live = self.save(spec)
        if difference(saved, live.description):
            self._become(spec, saved, None)
            rows = {name: _same_rows(live.description, saved, name) for name in saved.tables}
            for (table, row, offset), handle in live.handles.placed:
                if row in rows[table] and not saved.flag("is_attached"):
                    address = self._reading.addresses[table][rows[table][row]]
                    handles.point(handle, address + offset, self._home)
            self._state = None

    def _become(self, spec: Any, saved: Description, held: Handles | None) -> None:
        handles.release_unused()
        live = self.save(spec)  # This also finds the handles that were made since.
        if saved.flag("is_attached") and live.description.flag("is_attached"):
            return
        prepared, self._prepared = self._prepared, None
        kept = _to_keep(saved, live, held)
        reading = None if kept is None else rebuild.amend(spec, self._reading, saved, kept)
        if reading is None:
            built, reading = (
                prepared[1] if prepared and prepared[0] is saved else rebuild.build(saved)
            )
            self._exchange(spec, built)
        self._adopt(reading)

    def _exchange(self, spec: Any, built: Any) -> None:
        old, new = spec_address(spec), spec_address(built)
        write_word(target(spec), new)
        write_word(target(built), old)
        spec.assets.clear()
        spec.assets.update(built.assets)
        spec.override_assets = built.override_assets
        self._home.spec, self._home = built, SpecMemory()
        handles.lent.get(id(spec), set()).clear()


def _to_keep(
    saved: Description, live: SpecState, held: Handles | None
) -> dict[str, set[int]] | None:
    """The live elements that the saved ones can be, if the spec has at most grown since."""
    now = {name: set(live.handles.addresses[name]) for name in kinds()}
    if held is not None and held.elements:
        then = {name: set(map(target, handles)) for name, handles in held.elements.items()}
        if all(then[name] <= now[name] for name in kinds()):
            return then
    return now if rebuild.same_elements(saved, live.description) else None


def _same_rows(old: Description, new: Description, table: str) -> dict[int, int]:
    """Rows are matched by name, and those without one by their order within what holds them."""
    places = {key: row for row, key in enumerate(_keys(new, table))}
    return {row: places[key] for row, key in enumerate(_keys(old, table)) if key in places}


def _keys(description: Description, name: str) -> list[Any]:
    table = description.tables["defaults" if name.startswith("default_") else name]
    in_body = name in kinds() and kinds()[name].in_body
    keys: list[Any] = []
    bodies = _keys(description, "bodies") if in_body and name != "bodies" else keys
    unnamed: Counter[Any] = Counter()
    for row in range(description.count(name)):
        parent = table["parent"][row] if in_body else -1
        holder = bodies[parent] if parent >= 0 else None
        own = table["name"][row] if "name" in table else ""
        unnamed[holder] += not own
        keys.append(own or (holder, unnamed[holder]))
    return keys


_trackers: dict[int, SpecTracker] = {}
# So that a loop which drops each snapshot does not collect the handles again for the next.
_recent: deque[SpecState] = deque(maxlen=4)


def tracker_of(spec: Any) -> SpecTracker:
    """What saves and restores this MjSpec, for as long as it lives."""
    return _trackers.get(id(spec)) or keep(_trackers, spec, SpecTracker())
