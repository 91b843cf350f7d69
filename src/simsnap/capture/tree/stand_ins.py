"""What an object that a restore makes gets in place of something that was left alone."""

from __future__ import annotations

import logging
import sys
import threading
from typing import Any

from simsnap.capture.error_paths import warn_inexact
from simsnap.capture.naming import module_of, name_of
from simsnap.capture.object_graph import ObjectGraph

_LOCKS = {"_thread:lock": threading.Lock, "_thread:RLock": threading.RLock}


def new_one(classname: str) -> Any:
    """A new lock or clock, which is as good as the old; None for anything else."""
    if classname == "pygame.time:Clock" and "pygame" in sys.modules:
        return sys.modules["pygame"].time.Clock()
    return _LOCKS[classname]() if classname in _LOCKS else None


class StandIns:
    """For one restore into the simulation that `live` describes."""

    def __init__(self, live: ObjectGraph) -> None:
        self._live = live
        self._first_locks: dict[object, Any] = {}
        self._by_class: dict[str, Any] = {}

    def make(self, classname: str, owner: object, owner_class: type, path: str | None) -> Any:
        """A new one where that is as good, else None.

        `path` is given if the restore has made the owner, which then cannot have opened one yet. It
        gets the simulation's only one, or else None and a warning.
        """
        if classname in _LOCKS:
            lock = new_one(classname)
            self._first_locks.setdefault(owner, lock)
            return lock
        if classname == "threading:Condition":
            # A queue's conditions all share its one lock.
            return threading.Condition(self._first_locks.get(owner))
        if classname in ("logging:Logger", "logging:RootLogger"):
            return logging.getLogger(module_of(owner_class) if "Root" not in classname else None)
        if path is None:
            return None
        if (made := new_one(classname)) is not None:
            return made
        if classname not in self._by_class:
            self._by_class[classname] = self._only_one(classname, path, owner_class)
        return self._by_class[classname]

    def _only_one(self, classname: str, path: str, owner_class: type) -> Any:
        values = (each.value for entry in self._live.entries for each in entry.members.values())
        alike = {id(value): value for value in values if name_of(type(value)) == classname}
        if len(alike) == 1:
            return alike.popitem()[1]
        warn_inexact(
            f"{path}: a {classname} is not in a snapshot, and this {owner_class.__name__} is made "
            "by the restore, so it gets None instead"
        )
        return None
