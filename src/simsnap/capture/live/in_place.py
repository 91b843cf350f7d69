"""Restores a capture into the very objects that it was taken of."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from simsnap.capture import _native, exclusion
from simsnap.capture._native import Capture
from simsnap.capture.inexact import check_float_mode
from simsnap.capture.live.walk import add_error_path, capture_graph


@dataclass
class InPlace:
    """A method of restoring; see `capture/restore.py`."""

    sim: Any
    capture: Capture
    exclude: tuple[str | type, ...]
    force: bool
    #: Something that may fail follows the writing.
    needs_backup: bool

    def check(self) -> None:
        if self.capture.float_mode != _native.float_mode():
            check_float_mode(_native.describe_float_mode(self.capture.float_mode), self.force)
        try:
            self.capture.ready()
        except Exception as error:
            raise add_error_path(error, self.capture, "restoring")  # noqa: B904

    def back_up(self) -> list[Capture]:
        if not (self.capture.fallible or self.needs_backup):
            # Only an interrupt can stop the writing, and then it is finished instead.
            return [self.capture]
        return [capture_graph(self.sim, exclusion.find_again(self.sim, self.exclude))]

    def write(self) -> None:
        try:
            self.capture.restore()
        except Exception as error:
            raise add_error_path(error, self.capture, "restoring")  # noqa: B904
