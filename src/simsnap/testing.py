"""For users' own test suites."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from simsnap.checking.verify import verify

__all__ = ["assert_restorable"]


def assert_restorable(
    build: Callable[[], Any], step: Callable[[Any, int], Any], steps: int = 300, **options: Any
) -> None:
    """Fail, with the whole report, unless `simsnap.verify` finds the simulation exact."""
    __tracebackhide__ = True
    report = verify(build, step, steps, **options)
    if not report.exact:
        raise AssertionError(f"the simulation does not restore exactly\n{report}")
