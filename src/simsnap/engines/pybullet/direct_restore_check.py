"""Tries a journal and its fields in another process, before they are trusted in this one."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import gc
import os
import signal
from collections.abc import Callable

from simsnap.engines.pybullet import _native, helper_process
from simsnap.engines.pybullet.helper_process import SECONDS_PER_CALL, Helper, with_helper
from simsnap.engines.pybullet.history import History
from simsnap.engines.pybullet.model_files import Finder
from simsnap.engines.pybullet.rebuild import rebuild, step
from simsnap.engines.pybullet.tables import Fields, fields_of, tables_of
from simsnap.model.errors import FormatError, MismatchError, SnapshotError

import pybullet

# In the helper: the contents of the last world's files, by digest.
_files: dict[str, bytes] = {}


def fields_after(
    history: History, finder: Finder, steps: int, meanwhile: Callable[[], object] = lambda: None
) -> Fields:
    """Rebuild `history` in the helper. If it has fields, give them as they are `steps` later.

    This process calls `meanwhile` while the helper works.
    """
    fields = fields_of(history.fields) if history.fields else []
    bare = dataclasses.replace(history, fields={})

    def ask(helper: Helper) -> Fields:
        found = {
            a.digest: finder.contents(a) for a in history.files if a.digest not in helper.files
        }
        sent = {digest: contents for digest, contents in found.items() if contents is not None}
        helper.files = (helper.files | sent.keys()) & {each.digest for each in history.files}
        helper.start(_run, bare, fields, sent, steps)
        meanwhile()
        result: Fields = helper.receive()
        return result

    result: Fields = with_helper(ask)
    return result


def _run(history: History, fields: Fields, sent: dict[str, bytes], steps: int) -> Fields:
    """The helper's side."""
    for unused in _files.keys() - {each.digest for each in history.files}:
        del _files[unused]
    _files.update(sent)
    connection = _connection()
    history = dataclasses.replace(history, fields=tables_of(fields) if fields else {})
    try:
        rebuild(connection, history, Finder(_files.values(), ""), _start_timer)
        for _ in range(steps if fields else 0):
            _start_timer()
            step(connection)
        return list(connection.save().read_fields()) if fields else []
    except _native.Unreachable as reason:
        raise MismatchError(f"its fields do not fit, since {reason}") from None
    except SnapshotError:
        raise
    except Exception as error:
        cause = f"PyBullet's journal cannot be repeated ({error!r}); use another snapshot"
        raise FormatError(cause) from None


@functools.cache
def _connection() -> _native.Connection:
    pybullet.connect(pybullet.DIRECT)
    return _native.connections()[0]


def _start_timer() -> None:
    signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_CALL)


def try_in_fork(action: Callable[[Callable[[], object]], object]) -> None:
    """Raise if `action(before_call)` crashes or hangs. Its other errors are left to the real run.

    Only for files of a world that was built before simsnap was imported. They go on from the
    target's own world, which no new process could build. If another thread holds a lock that the
    child needs, the child times out and the restore is refused.
    """
    reader, writer = os.pipe()
    with open(reader, "rb") as answer:
        with open(writer, "wb", buffering=0) as report:
            if (child := os.fork()) == 0:
                try:
                    gc.disable()  # A finalizer might act outside the process.
                    helper_process.silence()
                    action(lambda: signal.alarm(SECONDS_PER_CALL))
                finally:
                    report.write(b"!")
                    os._exit(0)
        survived = answer.read(1)
    with contextlib.suppress(ChildProcessError):  # The program may ignore SIGCHLD.
        os.waitpid(child, 0)
    if not survived:
        raise FormatError(helper_process.CRASHED)
