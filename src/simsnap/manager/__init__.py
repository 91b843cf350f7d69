"""Many snapshots of one run: when to take them, where to keep them, and how to go back."""

from simsnap.formats import Member
from simsnap.manager.directory import DamagedFileWarning, read_members
from simsnap.manager.manager import SnapshotManager
from simsnap.manager.policies import (
    EverySeconds,
    EverySteps,
    KeepBest,
    KeepBytes,
    KeepEvery,
    KeepLast,
)

__all__ = [
    "DamagedFileWarning",
    "EverySeconds",
    "EverySteps",
    "KeepBest",
    "KeepBytes",
    "KeepEvery",
    "KeepLast",
    "Member",
    "SnapshotManager",
    "read_members",
]
