"""Runs functions in a fresh Python process, by `subprocess` and a `multiprocessing` pipe.

`multiprocessing`'s own processes would run the user's script again. loky's cannot be started from a
daemonic process, and import from the working folder, where a `random.py` stops them.
"""

from __future__ import annotations

import contextlib
import faulthandler
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from multiprocessing.connection import Pipe
from typing import Any, TypeVar

from simsnap.model.errors import SnapshotError
from simsnap.platform.interpreter import SAFE_PATH
from simsnap.platform.pickling import answer, pack, result_of
from simsnap.platform.processes import connect_to_parent, kill_child, start_child

T = TypeVar("T")

_PROGRAM = """
import json, sys
descriptor, sys.path[:], sys.argv[:] = json.loads(sys.argv[1])
from simsnap.platform.worker_process import serve
serve(descriptor)
"""
_SECONDS_TO_EXIT = 5


class ProcessDied(SnapshotError):
    """The other process ended without an answer."""


def call_in_new_process(
    function: Callable[..., T], *arguments: Any, env: Mapping[str, str] | None = None
) -> T:
    """`function(*arguments)` in a new interpreter, with `env` added to its environment."""
    call = pack((function, arguments))
    with contextlib.closing(Process(env)) as process:
        process.send(call)
        result: T = process.receive()
    return result


class Process:
    """A new interpreter, with our `sys.path` and directory, that answers one call at a time."""

    def __init__(self, env: Mapping[str, str] | None = None) -> None:
        self.connection, theirs = Pipe()
        self.busy = False
        setup = json.dumps([theirs.fileno(), list(map(str, sys.path)), sys.argv])
        command = [sys.executable, *["-O"] * sys.flags.optimize, *SAFE_PATH, "-c", _PROGRAM, setup]
        with theirs:
            self._child = start_child(command, theirs.fileno(), {**os.environ, **(env or {})})

    def send(self, call: bytes) -> None:
        """Start `pack((function, arguments))`. If the process is dead, `receive` says so."""
        self.busy = True
        with contextlib.suppress(ConnectionError):
            self.connection.send_bytes(call)

    def receive(self) -> Any:
        """Wait for the result of the call."""
        try:
            reply = self.connection.recv_bytes()
        except (EOFError, OSError):
            raise ProcessDied(f"the new process {_fate(self._wait())}") from None
        self.busy = False
        return result_of(reply)

    def close(self) -> None:
        """End the process: at once if it is in a call, else after its own cleanup."""
        self.hang_up()
        self._wait(0 if self.busy else _SECONDS_TO_EXIT)

    def hang_up(self) -> None:
        """Tell it to end. Closing the pipe would not, if a forked child of ours has a copy."""
        if not self.busy:
            with contextlib.suppress(OSError):
                self.connection.send_bytes(b"")
        self.connection.close()

    def _wait(self, seconds: float = _SECONDS_TO_EXIT) -> int:
        try:
            return self._child.wait(seconds)
        except subprocess.TimeoutExpired:
            kill_child(self._child)
            return self._child.wait()


def _fate(status: int) -> str:
    if status >= 0:
        return f"exited with status {status} before it answered"
    return f"was ended by signal {-status} ({signal.strsignal(-status)})"


def serve(descriptor: int) -> None:
    """The child's side: answer calls until the caller hangs up."""
    faulthandler.enable()
    connection = connect_to_parent(descriptor)
    with contextlib.suppress(EOFError, ConnectionError):
        while call := connection.recv_bytes():
            connection.send_bytes(answer(call))
