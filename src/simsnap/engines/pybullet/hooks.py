"""Puts the native hooks into the `pybullet` module, if it is a build that they are known to fit."""

from __future__ import annotations

import os
import re
from importlib import metadata
from types import ModuleType
from typing import Any

from simsnap.engines.pybullet import _native, connection_owners
from simsnap.engines.pybullet.call_effects import BUILDING, EFFECTS
from simsnap.model.errors import SnapshotError

_OLDEST = 3, 2, 5
JOURNAL_VARIABLE = "SIMSNAP_PYBULLET_JOURNAL_MB"
_DEFAULT_JOURNAL_MB = 256

#: Why the hooks are not installed, as a clause; None once they are.
problem: str | None = "simsnap did not see it being imported"
version = "of an unknown version"


class ClientId(int):
    """What `pybullet.connect` returns: an id that leads to its world."""

    #: None unless it is DIRECT.
    connection: _native.Connection | None

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)

    def __copy__(self) -> ClientId:
        return self

    def __deepcopy__(self, memo: object) -> ClientId:
        return self


def install(module: ModuleType) -> None:
    """Never raises: a build that does not fit runs untouched, and saving it is refused."""
    global problem, version
    if problem is None:
        return
    try:
        version = metadata.version("pybullet")
        if tuple(map(int, re.findall(r"\d+", version))) < _OLDEST:
            raise RuntimeError("its structures are older than those that simsnap knows")
        on_reset = connection_owners.note_reset
        _native.install(module, EFFECTS, BUILDING, _client_id, on_reset, _journal_limit())
        problem = None
    except metadata.PackageNotFoundError:
        problem = "no package metadata tells its version"
    except (RuntimeError, SnapshotError) as error:
        problem = str(error)


def _client_id(number: int, connection: _native.Connection | None) -> ClientId:
    client_id = ClientId(number)
    client_id.connection = connection
    if connection:
        connection_owners.note_opened(connection)
    return client_id


def _journal_limit() -> int:
    text = os.environ.get(JOURNAL_VARIABLE, "")
    return min(int(text) if text.isdecimal() else _DEFAULT_JOURNAL_MB, 1 << 30) << 20
