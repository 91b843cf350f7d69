"""The adapter of a connection's world."""

from __future__ import annotations

from simsnap.capture.adapter import Adapter, Loader, Replaced, Writer
from simsnap.engines.pybullet._native import Connection, State
from simsnap.engines.pybullet.fields.memory import Unreachable
from simsnap.engines.pybullet.history import History
from simsnap.engines.pybullet.hooks import VERSION
from simsnap.engines.pybullet.readable import describe_world, motion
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

    def restore(self, obj: Connection, state: State) -> None:
        obj.restore(state)

    def engine(self, obj: Connection, state: State | None) -> Engine:
        method = "replay" if state and replay_because(state) else "fields"
        return Engine("PyBullet", VERSION, method=method)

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

    def check(self, obj: Connection, node: Node) -> None:
        _require_capturable(obj)
        history = History.from_world(node)
        if history.digest not in _proven:
            try_in_child(lambda before_call: _try(obj, history, node, before_call))
            _prove(history)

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
        replay(connection, history, known_files, trial)
    except Unreachable as reason:
        raise MismatchError(f"the snapshot's fields cannot be written, since {reason}") from None
    expected, found = motion(node.components), motion(describe_world(connection.save())[1])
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
            "engine; use another connection for plugins and logging"
        )
    if connection.calls_running:
        raise UnsupportedError(
            f"a call on PyBullet's client {connection.id} is still running; wait until it returns"
        )


def _prove(history: History) -> None:
    if len(_proven) >= _MOST_PROVEN:
        _proven.clear()
    _proven.add(history.digest)
