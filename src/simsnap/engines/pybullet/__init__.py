"""PyBullet: heap capture in memory, and a journal of calls for files.

This runs at `import pybullet`, so it imports little.
"""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING

from simsnap.engines.pybullet.hooks import install

if TYPE_CHECKING:
    from simsnap.capture.adapter import Adapter


def on_import(module: ModuleType) -> None:
    """Give each DIRECT connection that is opened from now on a heap and a journal."""
    install(module)


def adapter_for(subject: object) -> Adapter | None:
    """The adapter for a class of PyBullet's, or for the module itself."""
    from simsnap.engines.pybullet import adapters

    return adapters.adapter_for(subject)
