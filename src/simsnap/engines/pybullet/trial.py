"""Runs something in a forked process first, where a crash or a hang costs nothing."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import json
import os
import resource
import select
import signal
import warnings
from collections.abc import Callable
from pathlib import Path

from simsnap.model.errors import FormatError, MismatchError, SnapshotError

_SECONDS_PER_CALL = 60
_ATTEMPTS = 3
_MILLISECONDS_ASLEEP = 1000

BeforeCall = Callable[[], object]


class _Stuck(Exception):
    """The child waits for a lock that another thread held at the fork."""


def try_in_child(action: Callable[[BeforeCall], bytes]) -> bytes:
    """Give or raise what `action(before_call)` does, or raise FormatError if it crashes or hangs.

    `action` calls `before_call` before each piece of work that must end within the time limit.
    """
    for _ in range(_ATTEMPTS):
        with contextlib.suppress(_Stuck):
            return _try_once(action)
    raise SnapshotError("other threads kept a lock that a trial needs; try again while they rest")


def _try_once(action: Callable[[BeforeCall], bytes]) -> bytes:
    reader, writer = os.pipe()
    with open(reader, "rb") as answers, open(writer, "wb") as report:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The child needs no other thread.
            child = os.fork()
        if child == 0:
            try:
                is_mismatch, cause, result = _run_quietly(action)
                report.write(json.dumps([is_mismatch, cause, len(result)]).encode() + b"\n")
                report.write(result)
                report.flush()
            finally:
                os._exit(0)
        report.close()
        try:
            _await_answer(reader, child)
            is_mismatch, cause, size = json.loads(answers.readline() or "[false, null, 1]")
            result = answers.read(size)
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        finally:
            _reap(child)
    if len(result) < size:
        raise FormatError(
            f"in a trial, PyBullet's journal crashed the engine or kept it in one call for "
            f"{_SECONDS_PER_CALL} s; use another snapshot"
        )
    if cause is not None:
        raise (MismatchError if is_mismatch else FormatError)(cause)
    return result


def _await_answer(reader: int, child: int) -> None:
    """A trial has nothing to wait for, so one that sleeps will never wake."""
    answered, before = select.poll(), None
    answered.register(reader, select.POLLIN)
    while not answered.poll(_MILLISECONDS_ASLEEP):
        try:
            state, *numbers = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()
        except OSError:  # It has just ended, in a program that ignores SIGCHLD.
            return
        now = state, numbers[10:12]  # Its user and system time.
        if now == before and state == "S":
            raise _Stuck
        before = now


def _run_quietly(action: Callable[[BeforeCall], bytes]) -> tuple[bool, str | None, bytes]:
    gc.disable()  # A finalizer might act outside the process.
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    try:
        result = action(lambda: signal.setitimer(signal.ITIMER_PROF, _SECONDS_PER_CALL))
    except SnapshotError as error:
        return isinstance(error, MismatchError), error.cause, b""
    except Exception as error:
        cause = f"PyBullet's journal cannot be repeated ({error!r}); use another snapshot"
        return False, cause, b""
    return False, None, result


def _reap(child: int) -> None:
    try:
        os.waitpid(child, 0)
    except ChildProcessError:  # The program ignores SIGCHLD.
        return
