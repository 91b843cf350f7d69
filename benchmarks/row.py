"""One line of the benchmark. Each module in `rows` lists its own as `ROWS`."""

from dataclasses import dataclass

from simsnap.targets import Target


@dataclass(frozen=True)
class Row:
    #: Its `baseline` is the peer.
    target: Target
    #: The goal for save plus restore, as a multiple of the peer's time, if there is one.
    at_most: float | None
    #: Steps taken before timing, so that contacts and caches exist.
    warm_up: int = 100
    #: How many snapshots along one run must stay under 1 GB, where there is such a goal.
    snapshots_per_gigabyte: int | None = None
