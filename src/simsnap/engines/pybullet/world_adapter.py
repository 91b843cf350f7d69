"""The adapter of a connection's world."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, Replaced, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines.pybullet._native import Connection, State, Unreachable, begin_restore
from simsnap.engines.pybullet.compat import GATE
from simsnap.engines.pybullet.connection_owners import note_holder, owner_of, refuse_copy
from simsnap.engines.pybullet.copies import WITHOUT_ID, open_for_copy
from simsnap.engines.pybullet.decode import read_history
from simsnap.engines.pybullet.direct_restore_check import fields_after, try_in_fork
from simsnap.engines.pybullet.encode import (
    describe_bodies,
    describe_history,
    describe_world,
    motion,
    shapes,
)
from simsnap.engines.pybullet.history import History
from simsnap.engines.pybullet.model import model_of
from simsnap.engines.pybullet.model_files import Finder
from simsnap.engines.pybullet.rebuild import BeforeCall, rebuild, step
from simsnap.engines.pybullet.rebuild_early import REMEDY, adopt, rebuild_early
from simsnap.engines.pybullet.restore_method import history_of, replay_because
from simsnap.engines.pybullet.transfer import can_transfer, transfer
from simsnap.model.errors import MismatchError, UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Datum, Node

_MOST_PROVEN = 4096

# Digests of the journals that have run in this process or in a trial, and so need none.
_proven: set[str] = set()


class WorldAdapter(Adapter):
    hidden = None

    def save(self, obj: Connection) -> tuple[State, None]:
        _require_capturable(obj)
        obj.notes.pop(WITHOUT_ID, None)
        return obj.save(), None

    def ready(self, obj: Connection, state: State) -> None:
        if not obj.is_open:
            raise Replaced(f"PyBullet's client {obj.id} has disconnected; connect again first")
        _require_capturable(obj)
        begin_restore()

    def restore(self, obj: Connection, state: State) -> None:
        obj.restore(state)

    def engine(self, obj: Connection, state: State | None) -> Engine:
        method = "replay" if state and replay_because(state) else "fields"
        return GATE.engine(method)

    def describe(self, obj: Connection, state: State, writer: Writer) -> Node:
        history = history_of(state)
        _prove(history)
        try:
            data, components = describe_world(state)
        finally:
            obj.resume()
        components += describe_history(history, model_of(state))
        internal = (Datum.of("replay because", replay_because(state)),)
        return Node("", "PyBulletWorld", data, components=components, internal=internal)

    def check_sharing(self, obj: Connection, objects: Iterable[object]) -> None:
        refuse_copy(obj, objects)

    def check(self, obj: Connection, node: Node) -> None:
        _require_capturable(obj)
        history = read_history(node)
        obj.notes["checked"] = node, history
        # Wrong numbers in the fields do their harm in a step, so a trial takes one.
        if history.starts_midway:
            try_in_fork(lambda before_call: _try_early(obj, history, before_call))
        elif history.digest not in _proven:
            fields_after(history, Finder.of(obj.save()), steps=1)
            _prove(history)
        begin_restore()

    def load(self, obj: Connection, cls: type, node: Node, loader: Loader) -> Connection:
        checked, history = obj.notes.pop("checked", (None, None))
        if checked is not node:  # A copy is not checked.
            history = read_history(node)
        build = rebuild_early if history.starts_midway else rebuild
        try:
            build(obj, history, Finder.of(obj.save()), lambda: None)
        except Unreachable as reason:
            raise MismatchError(f"the snapshot's fields do not fit, since {reason}") from None
        _require_as_shown(obj, history, node)
        return obj

    def blank(self, obj: Connection) -> Connection:
        if obj.journal.starts_midway and history_of(obj.save()).starts_midway:
            raise UnsupportedError(
                f"the world of PyBullet's client {obj.id} was built before simsnap was imported, "
                "so it cannot be built again for a copy; import simsnap before you connect"
            )
        begin_restore()
        return open_for_copy(obj)

    def transfer(self, twin: Connection | None, obj: Connection, state: State, twins: Twins) -> Any:
        if twin is not obj and not can_transfer(state):
            return NotImplemented
        if twin is None:
            twin = open_for_copy(obj)
            twins.after(functools.partial(_pass_on_owner, obj, twin, twins))
        self.ready(twin, state)
        if twin is obj:
            obj.restore(state)
        else:
            transfer(twin, state)
        # Only at the end, so that the connections of one restore go on sharing them.
        twins.after(functools.partial(twin.take_counters, state))
        return twin


def _pass_on_owner(original: Connection, copy: Connection, twins: Twins) -> None:
    with contextlib.suppress(KeyError):
        twins.state_of(owner := owner_of(original))
        note_holder(copy, twins[owner])


def _try_early(connection: Connection, history: History, before_call: BeforeCall) -> None:
    rebuild_early(connection, history, Finder.of(connection.save()), before_call)
    before_call()
    step(connection)


def _require_as_shown(connection: Connection, history: History, node: Node) -> None:
    """The readable part of the tree must agree with the world that its history gave."""
    state = connection.save()
    rebuilt = describe_bodies(state, with_shapes=history.starts_midway)
    connection.restore(state)  # It shares the process's counters again.
    if history.starts_midway and shapes(rebuilt) != shapes(node.components):
        raise MismatchError(f"the bodies have other shapes than the snapshot's; {REMEDY}")
    expected, found = motion(node.components), motion(rebuilt)
    if differing := set(expected) ^ set(found):
        path = next(each for each in expected + found if each in differing)[0]
        raise MismatchError(
            f"rebuilding PyBullet's world gave another {path} than the snapshot shows; "
            "restore an unedited snapshot, on the kind of machine that saved it"
        )


def _require_capturable(connection: Connection) -> None:
    if connection.escaped_by:
        raise UnsupportedError(
            f"{connection.escaped_by} gave PyBullet's client {connection.id} state outside the "
            "engine; use another connection for that"
        )
    if connection.calls_running:
        raise UnsupportedError(
            f"a call on PyBullet's client {connection.id} is still running; wait until it returns"
        )
    if connection.lacks_blocks:
        adopt(connection)


def _prove(history: History) -> None:
    if len(_proven) >= _MOST_PROVEN:
        _proven.clear()
    _proven.add(history.digest)
