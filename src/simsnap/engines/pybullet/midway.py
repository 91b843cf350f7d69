"""Restores a file of a world that was built before simsnap was imported.

Its journal does not tell how, so the target's own world is the start: the same code has built it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from simsnap.engines.pybullet._native import Connection, State
from simsnap.engines.pybullet.assets import Finder
from simsnap.engines.pybullet.calls import function_numbers, own_record, read_calls
from simsnap.engines.pybullet.early import first_states
from simsnap.engines.pybullet.effects import REPLAYED
from simsnap.engines.pybullet.fields.constraints import constraint_ids
from simsnap.engines.pybullet.fields.inventory import Inventory
from simsnap.engines.pybullet.fields.memory import Unreachable
from simsnap.engines.pybullet.history import History
from simsnap.engines.pybullet.replay import Player
from simsnap.engines.pybullet.trial import BeforeCall
from simsnap.model.errors import FormatError, MismatchError

REMEDY = (
    "that world was built before simsnap was imported, so restore it into one that the same code "
    "has just built"
)


def replay_onto_built_world(
    connection: Connection, history: History, known_files: Iterable[bytes], trial: BeforeCall | None
) -> None:
    """Make the calls that the connection has not made yet, and write the fields."""
    search_path = connection.search_path
    finder = Finder(known_files, os.fsdecode(search_path))
    now = connection.save()
    for start in dict.fromkeys((first_states.get(connection, now), now)):
        connection.restore(start)
        player = Player(connection, history, finder, trial, _made_already(start, history), 0)
        try:
            player.play_calls()
            _remove_other_constraints(connection, history, player)
            player.finish(search_path)
        except (FormatError, Unreachable) as error:
            reason = str(error).partition("; ")[0]
        else:
            first_states.setdefault(connection, start)
            return
    raise MismatchError(f"this world is not made like the snapshot's ({reason}); {REMEDY}")


def _made_already(state: State, history: History) -> int:
    """The length of the longest start of the history with which the state's own calls end."""
    own = [record for record, _ in _records(state.outline())]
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
    world = Inventory(connection)
    for number in sorted(world.user_constraints.keys() - constraint_ids(history.fields)):
        world.call("removeConstraint", userConstraintUniqueId=number)
        player.native.append(own_record(function_numbers()["removeConstraint"], number))
