"""The target `scene.scn`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simsnap.engines.sofa.scene import Scene, StrPath, load
from simsnap.targets import Target
from simsnap.targets.sofa.baseline import AS_TEXT


def target(argument: str, search_paths: Sequence[StrPath] = ()) -> Target:
    """A scene that runs by itself."""
    return Target(
        Path(argument).name, functools.partial(load, argument, search_paths), step, AS_TEXT
    )


def step(scene: Scene, t: int) -> list[Any]:
    """Advance, and give the time, then the position and velocity of every mechanical state."""
    scene.step()
    return [value.decoded() for value in scene._running().motion()]
