"""Runs functions in a fresh Python process. They travel by cloudpickle, so lambdas work."""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from multiprocessing.connection import Pipe
from typing import Any, TypeVar

from simsnap.model.errors import SnapshotError, add_note
from simsnap.platform.interpreter import SAFE_PATH
from simsnap.platform.processes import connect_to_parent, kill_child, start_child

import cloudpickle

T = TypeVar("T")

# The caller's script is not run again, so it needs no `__main__` guard.
_PROGRAM = """
import json, sys
descriptor, sys.path[:], sys.argv[:] = json.loads(sys.argv[1])
from simsnap.checking.process import serve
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
        self.connection.close()
        self._wait(0 if self.busy else _SECONDS_TO_EXIT)

    def _wait(self, seconds: float = _SECONDS_TO_EXIT) -> int:
        try:
            return self._child.wait(seconds)
        except subprocess.TimeoutExpired:
            kill_child(self._child)
            return self._child.wait()


@dataclass(frozen=True)
class Failure:
    """An exception on its way to another process, even one that cannot be pickled."""

    summary: str
    trace: str
    pickled: bytes | None

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        try:
            pickled = pack_reply(error)
        except SnapshotError:
            pickled = None
        trace = "".join(traceback.format_exception(error))
        return cls(f"{type(error).__name__}: {error}", trace, pickled)

    def original(self) -> BaseException:
        """The exception itself where it can be rebuilt, with its traceback as a note."""
        error: BaseException = RuntimeError(self.summary)
        with contextlib.suppress(Exception):
            error = pickle.loads(self.pickled or b"")
        add_note(error, f"In the other process:\n{self.trace}")
        return error

    def error(self) -> SnapshotError:
        """A SnapshotError as it was raised; anything else as the cause of one."""
        original = self.original()
        if isinstance(original, SnapshotError):
            return original
        error = SnapshotError(f"the new process raised {self.summary}")
        error.__cause__ = original
        return error


def pack(value: Any, pickler: Any = cloudpickle.Pickler) -> bytes:
    """`value` as bytes for another process."""
    stream = io.BytesIO()
    try:
        pickler(stream).dump(value)
    except SnapshotError:
        raise
    except Exception as error:
        raise SnapshotError(
            f"cannot send a value to another process ({error}); functions, what they refer to "
            "and what they return must be picklable, so create engine objects inside `build`"
        ) from error
    return stream.getvalue()


def pack_reply(value: Any) -> bytes:
    """`value` as bytes for the process that made the call."""
    return pack(value, _ReplyPickler)


class _ReplyPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        # Sent back by value, a script's class would overwrite the caller's with our copy.
        if isinstance(obj, type) and obj.__module__ == "__main__" and "<" not in obj.__qualname__:
            return _script_class, (obj.__qualname__, pack(obj))
        return super().reducer_override(obj)


def _script_class(name: str, by_value: bytes) -> Any:
    try:
        return functools.reduce(getattr, name.split("."), sys.modules["__main__"])
    except AttributeError:
        return pickle.loads(by_value)


def _fate(status: int) -> str:
    if status >= 0:
        return f"exited with status {status} before it answered"
    return f"was ended by signal {-status} ({signal.strsignal(-status)})"


def serve(descriptor: int) -> None:
    """The child's side: answer calls until the caller hangs up."""
    faulthandler.enable()
    connection = connect_to_parent(descriptor)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(answer(connection.recv_bytes()))


def answer(call: bytes) -> bytes:
    """Make a packed call, and pack its result or its exception."""
    try:
        function, arguments = pickle.loads(call)
        return pack_reply(function(*arguments))
    except (Exception, SystemExit) as error:
        return pack_reply(Failure.of(error))
    finally:
        sys.stdout.flush()


def result_of(reply: bytes) -> Any:
    """The result in what `answer` gave; raises the exception if there is one instead."""
    result = pickle.loads(reply)
    if isinstance(result, Failure):
        raise result.error()
    return result
