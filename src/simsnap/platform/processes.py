"""Child processes that talk to their parent over a pipe, and do not outlive it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from multiprocessing import connection
from typing import Any

from simsnap.platform.c_library import C_LIBRARY

_PR_SET_PDEATHSIG = 1


def start_child(
    command: Sequence[str], pipe: int, env: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    """Start a process that inherits `pipe`. Ctrl-C goes to the caller alone, who then ends it."""
    options: dict[str, Any]
    if sys.platform == "win32":
        os.set_handle_inheritable(pipe, True)
        options = {
            "startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [pipe]}),
            "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP,
        }
    else:
        options = {"pass_fds": [pipe], "start_new_session": True}
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, env=env, **options)


def kill_child(child: subprocess.Popen[bytes]) -> None:
    """End a process from `start_child` and, except on Windows, the processes that it started."""
    if sys.platform == "win32":
        child.kill()
    else:
        os.killpg(child.pid, signal.SIGKILL)


def connect_to_parent(pipe: int) -> connection.Connection[Any, Any]:
    """In the child: its end of the pipe.

    A copy in a process that the child starts would hide its death, so none is passed on. Linux
    ends the child with its parent; elsewhere it ends when it finds the pipe closed.
    """
    if sys.platform == "win32":
        os.set_handle_inheritable(pipe, False)
        return connection.PipeConnection(pipe)
    if sys.platform == "linux":
        C_LIBRARY.prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    os.set_inheritable(pipe, False)
    parent: connection.Connection[Any, Any] = connection.Connection(pipe)
    after_fork(parent.close)
    return parent


def after_fork(function: Callable[[], object]) -> None:
    """Have each forked child call `function`, on systems that fork."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=function)


def usable_cores() -> int:
    """How many cores this process may run on."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
