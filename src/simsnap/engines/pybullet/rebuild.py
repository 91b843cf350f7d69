"""Rebuilds a connection by repeating a journal, and writing the fields that follow it."""

from __future__ import annotations

import contextlib
import os
from collections import deque
from collections.abc import Callable
from typing import Any

from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet._native import Connection
from simsnap.engines.pybullet.call_effects import EFFECTS, REPLAYED
from simsnap.engines.pybullet.history import History
from simsnap.engines.pybullet.journal_records import (
    BODIES,
    CARRIED,
    COUNTERS,
    FIELDS,
    NEXT_CONSTRAINT,
    SETTINGS,
    SKIPPED,
    Call,
    function_numbers,
    ids_in,
    own_record,
    read_calls,
)
from simsnap.engines.pybullet.model_files import Finder
from simsnap.engines.pybullet.tables import DTYPES, fields_of
from simsnap.model.errors import FormatError, MismatchError

import numpy as np

_BODY = ("bodyUniqueId", "bodyIndex", "objectUniqueId")
# Each argument that holds link indices, and those that may name its body.
_BODY_OF_LINK = {
    "linkIndex": _BODY,
    "linkIndices": _BODY,
    "jointIndex": _BODY,
    "jointIndices": _BODY,
    "endEffectorLinkIndex": _BODY,
    "endEffectorLinkIndices": _BODY,
    "linkIndexA": ("bodyUniqueIdA", "bodyA", *_BODY),
    "linkIndexB": ("bodyUniqueIdB", "bodyB"),
    "parentLinkIndex": ("parentBodyUniqueId", "parentObjectUniqueId"),
    "childLinkIndex": ("childBodyUniqueId",),
}
_KEEP_BODIES = ("change", "motor", "kinematics", "soft query")
_MOST_TEXTURES = 1 << 22
_ONE_PIXEL = b"\0\0\2\0\0\0\0\0\0\0\0\0\1\0\1\0\x18\0\0\0\0"  # A TGA file.

BeforeCall = Callable[[], object]


def rebuild(
    connection: Connection, history: History, finder: Finder, before_call: BeforeCall
) -> None:
    """Give `connection` the state and the journal of `history`. An error leaves it half built."""
    search_path = connection.search_path
    repeat_calls(connection, history, finder, before_call)
    everything = len(history.calls), len(history.files)
    Player(connection, history, finder, before_call, *everything).finish(search_path)


def repeat_calls(
    connection: Connection, history: History, finder: Finder, before_call: BeforeCall
) -> None:
    """The first part of `rebuild`. The connection keeps the result, and goes on from it next time.

    Planners restore many states of one world, and managers go from one to a later one.
    """
    earlier, state = connection.notes.get("last built", (None, None))
    if earlier and history.continues(earlier):
        connection.restore(state)
        done = len(earlier.calls), len(earlier.files)
        if done == (len(history.calls), len(history.files)):
            return
    else:
        connection.rebuild()
        done = 0, 0
    Player(connection, history, finder, before_call, *done).play_calls()
    connection.notes["last built"] = history, connection.save()


def render(connection: Connection, calls: bytes, before_call: BeforeCall) -> None:
    """Draw a pixel with each of these calls, since the options of a picture last."""
    for call in read_calls(calls, {"rendering"}) if calls else ():
        if call.function >= 0:
            before_call()
            with contextlib.suppress(Exception):
                arguments = {**call.arguments, "width": 1, "height": 1}
                _native.Replay(connection).call(call.function, arguments, b"")
            connection.journal.note_rendering(call.argument_set, calls[call.start : call.end])


def step(connection: Connection) -> None:
    """A step that enters no journal, for trials."""
    _native.Replay(connection).call(function_numbers()["stepSimulation"], {}, b"")


class Player:
    """Repeats a history on a connection that has its first `journaled` bytes and `files` files."""

    def __init__(
        self,
        connection: Connection,
        history: History,
        finder: Finder,
        before_call: BeforeCall,
        journaled: int,
        files: int,
    ) -> None:
        self.native = _native.Replay(connection)
        self.journal = connection.journal
        self.journal.spans_resets = history.spans_resets
        self._journaled = journaled
        self._connection = connection
        self._history = history
        self._finder = finder
        self._before_call = before_call
        self._files = deque(history.files[files:])
        self._link_counts: dict[int, int] = {}

    def play_calls(self) -> None:
        for call in read_calls(self._history.calls, REPLAYED, self._journaled):
            self._before_call()
            self._play(call)
        self._catch_up(len(self._history.calls))
        self.native.note_counters()

    def finish(self, own_search_path: bytes) -> None:
        """Set all that follows the calls."""
        history = self._history
        render(self._connection, history.rendering, self._before_call)
        if history.fields:
            self._before_call()
            fields = fields_of(history.fields)
            self.native.write_fields(fields)
            self.journal.calls.append(own_record(FIELDS, list(zip(DTYPES, fields, strict=True))))
        self.native.counters = history.counters or self.native.counters
        # The recorded folder may be of another machine.
        moved = history.search_path and not os.path.isdir(history.search_path.replace(b"\0", b""))
        self.native.change_search_path(own_search_path if moved else history.search_path)

    def _catch_up(self, position: int) -> None:
        """Bring the journal up to `position`, with the files that a call there may read."""
        self.journal.calls.append(self._history.calls[self._journaled : position])
        self._journaled = position
        while self._files and self._files[0].position <= position:
            file = self._files.popleft()
            self.native.shelve(os.fsencode(file.path), self._finder.contents(file), noted=True)

    def _play(self, call: Call) -> None:
        if self._files and self._files[0].position <= call.start:
            self._catch_up(call.start)
        arguments = call.arguments
        if call.function < 0:
            self._play_own(call)
        # PyBullet ignores or refuses some missing links, and writes out of bounds for others.
        elif not arguments or self._links_exist(arguments):
            self._repeat(call)

    def _play_own(self, call: Call) -> None:
        arguments = call.arguments
        if call.function in (SETTINGS, CARRIED, SKIPPED):
            self.journal.building.append(self._history.calls[call.start : call.end])
        if call.function == SETTINGS:
            path = arguments["search_path"].encode(errors="surrogateescape")
            self.native.change_settings(
                float(arguments["threshold"]), int(arguments["caching"]), path
            )
        elif call.function == CARRIED:
            self._carry_over(arguments)
        elif call.function == BODIES:
            self.native.set_next_bodies(ids_in(arguments["ids"]))
        elif call.function == NEXT_CONSTRAINT:
            self.native.set_next_constraint(int(arguments["id"]))
        elif call.function == SKIPPED:
            self.native.repeat_textures(ids_in(arguments["textures"]))
            self.native.counters = int(arguments["names"]), self.native.counters[1]
        elif call.function == COUNTERS:
            self.native.counters = int(arguments["names"]), int(arguments["contact_order"])
        else:
            tables = {name: np.frombuffer(data, np.uint8) for name, data in arguments["tables"]}
            self.native.write_fields(fields_of(tables))

    def _repeat(self, call: Call) -> None:
        record = self._history.calls[call.start : call.end]
        outcome = self._outcome(call.function, call.arguments, record)
        effect = EFFECTS[call.name]
        if effect not in _KEEP_BODIES or call.name == "removeBody":
            self._link_counts.clear()
            if effect == "soft body":
                self.journal.has_soft_bodies = True
            if (caching := int(call.arguments.get("enableFileCaching", -1))) >= 0:
                self.journal.caches_files = bool(caching)
            if self.native.first_missing:
                raise MismatchError(
                    f"the saved run read {os.fsdecode(self.native.first_missing)!r}, which is "
                    "missing or has changed; put it back there, or under PyBullet's search path"
                )
        if outcome != call.outcome or type(outcome) is not type(call.outcome):
            raise FormatError(
                f"{call.name} at byte {call.start} of PyBullet's journal gave {_told(outcome)}, "
                f"but {_told(call.outcome)} in the saved run; use another snapshot"
            )

    def _outcome(self, function: int, arguments: dict[str, Any], record: bytes = b"") -> int | None:
        try:
            result = self.native.call(function, arguments, record)
        except Exception:
            return False
        return result if type(result) is int else None

    def call(self, name: str, **arguments: Any) -> int | None:
        """Make a call that enters no journal."""
        return self._outcome(function_numbers()[name], arguments)

    def _links_exist(self, arguments: dict[str, Any]) -> bool:
        for keyword in _BODY_OF_LINK.keys() & arguments.keys():
            body = next((arguments[k] for k in _BODY_OF_LINK[keyword] if k in arguments), -1)
            count = self._link_count(int(body))
            value = arguments[keyword]
            for link in value if isinstance(value, list) else (value,):
                index = link[0] if isinstance(link, list) and link else link
                if type(index) is not int or not -1 <= index < count:
                    return False
        return True

    def _link_count(self, body: int) -> int:
        if body not in self._link_counts:
            self._link_counts[body] = self.call("getNumJoints", bodyUniqueId=body) or 0
        return self._link_counts[body]

    def _carry_over(self, carried: dict[str, Any]) -> None:
        textures = int(carried["textures"])
        if textures > _MOST_TEXTURES:
            raise FormatError(f"PyBullet's journal counts over {_MOST_TEXTURES:,} textures")
        self.call(
            "setPhysicsEngineParameter",
            fixedTimeStep=carried["time_step"],
            numSubSteps=carried["substeps"],
            enableFileCaching=carried["caching"],
        )
        self.call("setRealTimeSimulation", enableRealTimeSimulation=carried["real_time"])
        self.journal.caches_files = bool(carried["caching"])
        self.native.counters = int(carried["names"]), int(carried["contact_order"])
        # Texture ids are handed out in order, and only by loading one.
        self.native.shelve(b"simsnap-pixel.tga", _ONE_PIXEL, noted=False)
        for _ in range(textures):
            self.call("loadTexture", textureFilename="simsnap-pixel.tga")


def _told(outcome: int | None) -> str:
    return "an error" if outcome is False else "no id" if outcome is None else f"the id {outcome}"
