"""Tells a copy of an environment from the original, with which it shares one world.

`copy.deepcopy` copies a connection's number, and a second instance may call into the first one's
connection. A restore into either would move the original too.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import sys
import weakref
from collections.abc import Iterable, Iterator
from types import FrameType

from simsnap.engines.pybullet._native import Connection
from simsnap.model.errors import MismatchError

_MOST_FRAMES = 6

# The object whose method opened each connection, or else the BulletClient that was saved first.
_owners: dict[int, weakref.ref[object]] = {}


def note_opened(connection: Connection) -> None:
    for caller in itertools.islice(_callers(), 1):
        note_holder(connection, caller)


def note_holder(connection: Connection, holder: object) -> None:
    """Make it the owner, unless there is one."""
    if (serial := connection.serial) not in _owners:
        with contextlib.suppress(TypeError):
            _owners[serial] = weakref.ref(holder, functools.partial(_owners.pop, serial))


def forget(connection: Connection) -> None:
    _owners.pop(connection.serial, None)


def note_reset(connection: Connection) -> None:
    """An instance that clears the world of an earlier one takes its place."""
    if (owner := owner_of(connection)) is None:
        return
    caller = next((each for each in _callers() if type(each) is type(owner)), owner)
    if caller is not owner:
        forget(connection)
        note_holder(connection, caller)


def refuse_copy(connection: Connection, objects: Iterable[object]) -> None:
    """Raise if `objects` have another instance in place of the connection's owner."""
    owner = owner_of(connection)
    alike = [each for each in objects if type(each) is type(owner)] if owner is not None else []
    if alike and not any(each is owner for each in alike):
        raise MismatchError(
            f"this {type(owner).__name__} shares PyBullet's client {connection.id} with the one "
            "that opened it, as a deepcopy does, so a restore would move that one too; build an "
            "instance with a connection of its own, and restore into that"
        )


def owner_of(connection: Connection) -> object | None:
    reference = _owners.get(connection.serial)
    return reference() if reference else None


def _callers() -> Iterator[object]:
    """The `self` of each method that the running call of PyBullet's comes from, innermost first."""
    frame: FrameType | None = sys._getframe()
    for _ in range(_MOST_FRAMES + 3):  # Three are ours.
        if frame is None:
            return
        if frame.f_code.co_varnames[:1] == ("self",) and "self" in frame.f_locals:
            yield frame.f_locals["self"]
        frame = frame.f_back
