"""A process in which PyBullet may crash or hang at no cost. It stays between trials.

It is a new interpreter and no fork, so the program's other threads cannot leave it a held lock.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import faulthandler
import os
import resource
import signal
from collections.abc import Callable, Iterator
from typing import Any

from simsnap.model.errors import FormatError, SnapshotError
from simsnap.platform.c_library import C_LIBRARY
from simsnap.platform.pickling import pack
from simsnap.platform.processes import after_fork
from simsnap.platform.worker_process import Process, ProcessDied

SECONDS_PER_CALL = 60
CRASHED = (
    "in a trial, PyBullet's journal crashed the engine or kept it in one call for "
    f"{SECONDS_PER_CALL} s; use another snapshot"
)


class Helper(Process):
    def __init__(self) -> None:
        super().__init__({"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
        #: The digests of the files that it has been sent.
        self.files: set[str] = set()
        self.start(silence)
        self.receive()

    def start(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Start `function(*arguments)` there, with the floating-point mode of this thread."""
        mode = ctypes.create_string_buffer(256)
        C_LIBRARY.fegetenv(mode)
        self.send(pack((_call_in_mode, (mode.raw, function, arguments))))


# A thread takes the helper out while it uses it, so no lock is needed.
_idle: list[Helper] = []


def with_helper(action: Callable[[Helper], Any]) -> Any:
    """Give or raise what `action(helper)` does, or raise FormatError if the helper dies of it."""
    for helper in _helpers():
        try:
            return action(helper)
        except ProcessDied:
            continue
        finally:
            if helper.busy or _idle:
                helper.close()
            else:
                _idle.append(helper)
    raise FormatError(CRASHED)


def _helpers() -> Iterator[Helper]:
    # The last one may have died of something else: Linux ends it with the thread that started it.
    with contextlib.suppress(IndexError):
        yield _idle.pop()
    try:
        started = Helper()
    except (OSError, ProcessDied) as error:
        raise SnapshotError(f"no process could be started to try the snapshot ({error})") from None
    yield started


def silence() -> None:
    """In a process for trials: leave no trace of a crash, and print nothing."""
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for timer in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(timer, signal.SIG_DFL)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def _call_in_mode(mode: bytes, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    C_LIBRARY.fesetenv(mode)
    return function(*arguments)


@atexit.register
def _end_helpers() -> None:
    while _idle:
        _idle[-1].busy = True  # It has nothing to clean up, so there is no need to wait for it.
        _idle.pop().close()


def _leave_helpers_to_parent() -> None:
    while _idle:
        _idle.pop().connection.close()


after_fork(_leave_helpers_to_parent)
