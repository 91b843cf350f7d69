"""Gives an error the path at which it happened, and a warning the user's own line."""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Iterator
from types import FrameType
from typing import Any

from simsnap.model.errors import InexactWarning, SnapshotError


def located(error: Exception, path: str, doing: str) -> Exception:
    """`error` as a SnapshotError that names `path`, unless it names a place already."""
    if isinstance(error, InexactWarning):
        return error
    if isinstance(error, SnapshotError):
        error.path = error.path or path
        return error
    wrapped = SnapshotError(f"{doing} failed: {type(error).__name__}: {error}", path)
    wrapped.__cause__ = error
    return wrapped


def warn_inexact(message: str) -> None:
    """Warn at the line of the program that called simsnap."""
    ours = next((depth for depth, frame in enumerate(_frames()) if not _is_ours(frame)), 1)
    warnings.warn(message, InexactWarning, stacklevel=ours)


def program_frames() -> Iterator[FrameType]:
    """The frames of this thread that are not simsnap's, innermost first."""
    return (frame for frame in _frames() if not _is_ours(frame))


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_ours(frame: FrameType) -> bool:
    # contextlib stands between our own frames where a decorator pauses the collector.
    return str(frame.f_globals.get("__name__")).partition(".")[0] in ("simsnap", "contextlib")


def program_variables() -> list[dict[str, Any]]:
    """The variables of the functions that are running, and of their modules."""
    modules, functions = {}, []
    for frame in program_frames():
        modules[id(frame.f_globals)] = frame.f_globals
        if frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            variables = frame.f_locals
            functions.append(dict(variables))
            # Before Python 3.13 the frame keeps this copy, which would keep the objects alive.
            if type(variables) is dict and sys.gettrace() is None:
                variables.clear()
    return [*modules.values(), *functions]
