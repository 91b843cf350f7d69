"""The adapter of a connection's world."""

from __future__ import annotations

from collections.abc import Iterable

from simsnap.capture.adapter import Adapter, Loader, Replaced, Writer
from simsnap.engines.pybullet._native import Connection, State, begin_restore
from simsnap.engines.pybullet.compat import GATE
from simsnap.engines.pybullet.early import inherit_blocks
from simsnap.engines.pybullet.fields.memory import Unreachable
from simsnap.engines.pybullet.history import History
from simsnap.engines.pybullet.midway import REMEDY, replay_onto_built_world
from simsnap.engines.pybullet.owners import refuse_copy
from simsnap.engines.pybullet.readable import describe_world, motion, shapes
from simsnap.engines.pybullet.replay import replay, step
from simsnap.engines.pybullet.trial import BeforeCall, try_in_child
from simsnap.engines.pybullet.verdict import history_of, replay_because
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
        components += history.to_nodes()
        internal = (Datum.of("replay because", replay_because(state)),)
        return Node("", "PyBulletWorld", data, components=components, internal=internal)

    def check_sharing(self, obj: Connection, objects: Iterable[object]) -> None:
        refuse_copy(obj, objects)

    def check(self, obj: Connection, node: Node) -> None:
        _require_capturable(obj)
        history = History.from_world(node)
        # What a history that starts midway does depends on the world that it finds.
        if history.starts_midway or history.digest not in _proven:
            try_in_child(lambda before_call: _try(obj, history, node, before_call))
            _prove(history)
        begin_restore()

    def load(self, obj: Connection, cls: type, node: Node, loader: Loader) -> Connection:
        _rebuild(obj, History.from_world(node), node, trial=None)
        return obj


def _try(connection: Connection, history: History, node: Node, before_call: BeforeCall) -> bytes:
    _rebuild(connection, history, node, before_call)
    if history.fields:  # Wrong numbers in them do their harm in a step.
        before_call()
        step(connection)
    return b""


def _rebuild(
    connection: Connection, history: History, node: Node, trial: BeforeCall | None
) -> None:
    known_files = [contents for _, _, contents in connection.save().files()]
    try:
        rebuild = replay_onto_built_world if history.starts_midway else replay
        rebuild(connection, history, known_files, trial)
    except Unreachable as reason:
        raise MismatchError(f"the snapshot's fields cannot be written, since {reason}") from None
    state = connection.save()
    rebuilt = describe_world(state)[1]
    connection.restore(state)  # It shares the process's counters again.
    if history.starts_midway and shapes(rebuilt) != shapes(node.components):
        raise MismatchError(f"the bodies have other shapes than the snapshot's; {REMEDY}")
    expected, found = motion(node.components), motion(rebuilt)
    for path in {**expected, **found}:
        if expected.get(path) != found.get(path):
            raise MismatchError(
                f"rebuilding PyBullet's world gave another {path.lstrip('/')} than the snapshot "
                "shows; restore an unedited snapshot, on the kind of machine that saved it"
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
        inherit_blocks(connection)


def _prove(history: History) -> None:
    if len(_proven) >= _MOST_PROVEN:
        _proven.clear()
    _proven.add(history.digest)
