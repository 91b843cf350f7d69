"""Puts the native hooks into the `pybullet` module, if it is a build that they are known to fit."""

from __future__ import annotations

import os
import re
from types import ModuleType
from typing import Any

from simsnap.engines.pybullet import _native, owners
from simsnap.engines.pybullet.effects import EFFECTS, OUTLINED

_OLDEST = 3, 2, 5
JOURNAL_VARIABLE = "SIMSNAP_PYBULLET_JOURNAL_MB"
_DEFAULT_JOURNAL_MB = 256

#: Why the hooks are not installed, as a clause; None once they are.
problem: str | None = "simsnap did not see it being imported"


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
    global problem
    if problem is None:
        return
    version = tuple(map(int, re.findall(r"\d+", version_of(module))))
    if version < _OLDEST:
        problem = "its structures are older than those that simsnap knows"
        problem = problem if version else "no package metadata beside it tells its version"
        return
    try:
        _native.install(module, EFFECTS, OUTLINED, _client_id, owners.note_reset, _journal_limit())
    except RuntimeError as error:
        problem = str(error)
    else:
        problem = None


def _client_id(number: int, connection: _native.Connection | None) -> ClientId:
    client_id = ClientId(number)
    client_id.connection = connection
    if connection:
        owners.note_opened(connection)
    return client_id


def version_of(module: ModuleType) -> str:
    """The module has no version of its own, and importlib.metadata is slow to import."""
    for name in os.listdir(os.path.dirname(module.__file__ or "") or "."):
        if found := re.fullmatch(r"pybullet-(\d[^-]*)(-py[\d.]+)?\.(dist|egg)-info", name):
            return found[1]
    return "of an unknown version"


def _journal_limit() -> int:
    text = os.environ.get(JOURNAL_VARIABLE, "")
    return min(int(text) if text.isdecimal() else _DEFAULT_JOURNAL_MB, 1 << 30) << 20
