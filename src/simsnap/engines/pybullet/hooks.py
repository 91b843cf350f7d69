"""Puts the native hooks into the `pybullet` module, if it is a build that they are known to fit."""

from __future__ import annotations

import os
from types import ModuleType
from typing import Any

from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet.effects import EFFECTS, OUTLINED

VERSION = "3.2.7"
JOURNAL_VARIABLE = "SIMSNAP_PYBULLET_JOURNAL_MB"
_DEFAULT_JOURNAL_MB = 256

#: Why the hooks are not installed; None once they are.
problem: str | None = "pybullet was imported before simsnap; import simsnap first"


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
    try:
        _confirm_version(module)
        _native.install(module, EFFECTS, OUTLINED, _client_id, _journal_limit())
    except RuntimeError as error:
        problem = (
            f"this PyBullet cannot be captured: {error}; install pybullet=={VERSION} from PyPI"
        )
    else:
        problem = None


def _client_id(number: int, connection: _native.Connection | None) -> ClientId:
    client_id = ClientId(number)
    client_id.connection = connection
    return client_id


def _confirm_version(module: ModuleType) -> None:
    # The module has no version of its own, and importlib.metadata is slow to import.
    folder = os.path.dirname(module.__file__ or "")
    if os.path.isdir(os.path.join(folder, f"pybullet-{VERSION}.dist-info")):
        return
    from importlib import metadata

    found = [each.version for each in metadata.distributions(name="pybullet", path=[folder])]
    if VERSION not in found:
        raise RuntimeError(f"its version is {found[0] if found else 'unknown'}")


def _journal_limit() -> int:
    text = os.environ.get(JOURNAL_VARIABLE, "")
    return min(int(text) if text.isdecimal() else _DEFAULT_JOURNAL_MB, 1 << 30) << 20
