"""Runs many futures from one snapshot, across cores or machines."""

from simsnap.branching.job import RolloutError
from simsnap.branching.pool import Pool, branch

__all__ = ["Pool", "RolloutError", "branch"]
