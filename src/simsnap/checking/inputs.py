"""What a caller may add to the checks: other ways to save, and other ways to go astray."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """The way that an engine's users save and restore without simsnap."""

    name: str
    save: Callable[[Any], Any]
    restore: Callable[[Any, Any], object]


@dataclass(frozen=True)
class Detour:
    """What `verify` does between a save and its restore. `change` gets `sim` and that snapshot."""

    name: str
    change: Callable[[Any, Any], object]
    #: Whether steps with other inputs follow the change.
    then_steps: bool = False
    #: The user's own, so it is an error if it fails. Others are only attempts.
    required: bool = False
