"""Restores a file of a world that was built before simsnap was imported.

Its journal does not tell how, so the target's own world is the start: the same code has built it.
"""

from __future__ import annotations

from simsnap.engines.pybullet._native import Connection, State, Unreachable
from simsnap.engines.pybullet.call_effects import REPLAYED
from simsnap.engines.pybullet.history import History
from simsnap.engines.pybullet.journal_records import function_numbers, own_record, read_calls
from simsnap.engines.pybullet.model_files import Finder
from simsnap.engines.pybullet.rebuild import BeforeCall, Player
from simsnap.engines.pybullet.tables import constraint_ids, fields_of
from simsnap.model.errors import FormatError, MismatchError

REMEDY = (
    "that world was built before simsnap was imported, so restore it into one that the same code "
    "has just built"
)


# The note of the first state that is known of a world whose journal does not tell how it was built.
_FIRST = "first state"


def adopt(connection: Connection) -> None:
    """Make a connection that was opened before simsnap was imported ready for its first save."""
    connection.adopt_early()
    connection.notes[_FIRST] = connection.save()


def rebuild_early(
    connection: Connection, history: History, finder: Finder, before_call: BeforeCall
) -> None:
    """Make the calls that the connection has not made yet, and write the fields."""
    search_path = connection.search_path
    now = connection.save()
    for start in dict.fromkeys((connection.notes.get(_FIRST, now), now)):
        connection.restore(start)
        player = Player(connection, history, finder, before_call, _made_already(start, history), 0)
        try:
            player.play_calls()
            _remove_other_constraints(connection, history, player)
            player.finish(search_path)
        except (FormatError, Unreachable) as error:
            reason = str(error).partition("; ")[0]
        else:
            connection.notes.setdefault(_FIRST, start)
            return
    raise MismatchError(f"this world is not made like the snapshot's ({reason}); {REMEDY}")


def _made_already(state: State, history: History) -> int:
    """The length of the longest start of the history with which the state's own calls end."""
    own = [record for record, _ in _records(state.journal.building.read())]
    theirs = _records(history.calls)
    for count in range(min(len(own), len(theirs)), 0, -1):
        if all(own[index - count] == theirs[index][0] for index in range(count)):
            return theirs[count - 1][1]
    return 0


def _records(calls: bytes) -> list[tuple[bytes, int]]:
    """Each call of PyBullet's, and where it ends."""
    made = (call for call in read_calls(calls, REPLAYED) if call.function >= 0)
    return [(calls[call.start : call.end], call.end) for call in made]


def _remove_other_constraints(connection: Connection, history: History, player: Player) -> None:
    """The calls that build a world leave out the removal of constraints."""
    existing = constraint_ids(connection.save().read_fields())
    for number in sorted(existing - constraint_ids(fields_of(history.fields))):
        player.call("removeConstraint", userConstraintUniqueId=number)
        player.journal.calls.append(own_record(function_numbers()["removeConstraint"], number))
