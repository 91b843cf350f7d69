"""Calls, results and exceptions as bytes for another process. cloudpickle lets lambdas travel."""

from __future__ import annotations

import contextlib
import functools
import io
import pickle
import sys
import traceback
from dataclasses import dataclass
from typing import Any

from simsnap.model.errors import SnapshotError, add_note

import cloudpickle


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
