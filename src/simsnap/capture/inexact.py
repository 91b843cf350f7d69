"""Refuses a restore that could not be exact, unless it is forced."""

from __future__ import annotations

from contextvars import ContextVar

from simsnap.capture import _native
from simsnap.capture.error_paths import warn_inexact
from simsnap.model.errors import MismatchError

#: The `force` of the restore that is under way, for adapters that pass it to `refuse_unless`.
FORCED = ContextVar("forced", default=False)


def refuse_unless(force: bool, difference: str, path: str = "/") -> None:
    """Refuse a restore that could not be exact, or warn if it is forced."""
    if not force:
        raise MismatchError(f"{difference}; force=True (--force) goes on, but not exactly", path)
    warn_inexact(f"{difference}; the run may not go on exactly")


def check_float_mode(saved: str, force: bool) -> None:
    """Refuse to go on under another floating-point mode than the saved one."""
    now = _native.describe_float_mode(_native.float_mode())
    if saved != now:
        refuse_unless(force, f"the floating-point mode was '{saved}' at the save and is '{now}'")
