"""For users' own test suites."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from simsnap.verification import verify

__all__ = ["assert_restorable"]


def assert_restorable(
    build: Callable[[], Any], step: Callable[[Any, int], Any], steps: int = 300, **options: Any
) -> None:
    """Fail a test unless `simsnap.verify` finds that the simulation restores bit for bit.

    Args:
        build: Makes the simulation.
        step: `step(sim, t)` advances it and returns what to compare.
        steps: The length of each run.
        **options: Passed on to `verify`.

    Returns:
        Nothing, if every run was exact.

    Raises:
        AssertionError: A run diverged. The message is the whole report.
        SnapshotError: As for `verify`.

    Examples:
        >>> import random
        >>> assert_restorable(lambda: random.Random(0), lambda rng, t: rng.random(), steps=20)
    """
    __tracebackhide__ = True
    report = verify(build, step, steps, **options)
    if not report.exact:
        raise AssertionError(f"the simulation does not restore exactly\n{report}")
