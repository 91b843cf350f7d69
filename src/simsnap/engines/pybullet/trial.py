"""Runs something in a forked process first, where a crash or a hang costs nothing."""

from __future__ import annotations

import faulthandler
import json
import os
import resource
import signal
import warnings
from collections.abc import Callable

from simsnap.model.errors import FormatError, MismatchError, SnapshotError

_SECONDS_PER_CALL = 60


def try_in_child(action: Callable[[Callable[[], object]], object]) -> None:
    """Raise what `action(before_call)` raises, or FormatError if it crashes or hangs.

    `action` calls `before_call` before each piece of work that must end within the time limit.
    """
    reader, writer = os.pipe()
    with open(reader, "rb") as answers, open(writer, "wb", buffering=0) as report:
        with warnings.catch_warnings(action="ignore"):  # The child needs no other thread.
            child = os.fork()
        if child == 0:
            try:
                report.write(json.dumps(_run_quietly(action)).encode() + b"\n")
            finally:
                os._exit(0)
        report.close()
        try:
            answer = answers.readline()
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        finally:
            _reap(child)
    if not answer:
        raise FormatError(
            f"in a trial, PyBullet's journal crashed the engine or kept it in one call for "
            f"{_SECONDS_PER_CALL} s; use another snapshot"
        )
    is_mismatch, cause = json.loads(answer)
    if cause is not None:
        raise (MismatchError if is_mismatch else FormatError)(cause)


def _run_quietly(action: Callable[[Callable[[], object]], object]) -> tuple[bool, str | None]:
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    try:
        action(lambda: signal.setitimer(signal.ITIMER_PROF, _SECONDS_PER_CALL))
    except SnapshotError as error:
        return isinstance(error, MismatchError), error.cause
    except Exception as error:
        return False, f"PyBullet's journal cannot be repeated ({error!r}); use another snapshot"
    return False, None


def _reap(child: int) -> None:
    try:
        os.waitpid(child, 0)
    except ChildProcessError:  # The program ignores SIGCHLD.
        return
