"""What the command runs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simsnap.checking.inputs import Detour, Recipe

__all__ = ["Detour", "Recipe", "Target"]


@dataclass(frozen=True)
class Target:
    """A simulation that can be built again and stepped.

    `step(sim, t)` takes its inputs from `t` alone, so other values of `t` make a detour, and
    returns what to compare. Both functions are sent to new processes with cloudpickle.
    """

    name: str
    build: Callable[[], Any]
    step: Callable[[Any, int], Any]
    baseline: Recipe | None = None
    #: Besides those that `verify` finds in the simulation itself.
    detours: tuple[Detour, ...] = ()
