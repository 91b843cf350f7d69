"""The part of simsnap that runs inside the workers of an AsyncVectorEnv."""

from __future__ import annotations

import ctypes
import sys
import warnings
from types import FrameType
from typing import Any

from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.engines.gymnasium import worker_loop
from simsnap.engines.gymnasium.library import LIBRARIES
from simsnap.formats import dumps, loads
from simsnap.model.errors import InexactWarning, SnapshotError, UnsupportedError
from simsnap.model.snapshot import Snapshot

CUSTOM_WORKER = (
    "a custom `worker` may keep state in variables that simsnap does not know; use Gymnasium's own"
)


class Agent:
    """Put on a worker's environment by `set_attr`, and called by the worker's loop.

    An exception would end the worker, so errors are returned. The agent stays out of the saved
    state, since environments' adapters hide its attribute.
    """

    def __init__(self) -> None:
        self._sim: dict[str, Any] = {}
        self._staged: Snapshot | None = None

    def __call__(self, action: str, file: bytes) -> Any:
        loop = sys._getframe(1)
        try:
            _require_own(loop)
            variables, names = loop.f_locals, worker_loop.state_variables(loop.f_code)
            self._sim.clear()
            self._sim.update({name: variables[name] for name in names})
            if action == "save":
                return dumps(save(self._sim))
            if action == "stage":
                return self._stage(loads(file))
            return self._commit(loop)
        except SnapshotError as error:
            return error
        except Exception as error:
            return SnapshotError(f"{type(error).__name__}: {error}")

    def _stage(self, snap: Snapshot) -> None:
        """Try the restore and undo it, keeping the result in a form that cannot be refused."""
        before = save(self._sim)
        with warnings.catch_warnings():
            # The parent has compared versions and platforms, for all workers at once.
            warnings.simplefilter("ignore", InexactWarning)
            restore(self._sim, snap, force=True)
        try:
            self._staged = save(self._sim)
        finally:
            restore(self._sim, before)

    def _commit(self, loop: FrameType) -> None:
        assert self._staged is not None
        restore(self._sim, self._staged)
        self._staged = None
        names = worker_loop.state_variables(loop.f_code)
        loop.f_locals.update({name: self._sim[name] for name in names if name in self._sim})
        if sys.version_info < (3, 13):
            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(loop), ctypes.c_int(0))


def _require_own(loop: FrameType) -> None:
    """The loop must be the library's, and be all that the process runs."""
    frames = (loop, loop.f_back or loop)
    inner, outer = (frame.f_globals["__name__"].partition(".")[0] for frame in frames)
    if inner not in LIBRARIES or outer != "multiprocessing":
        raise UnsupportedError(CUSTOM_WORKER)
