"""One line of the benchmark. Each module in `rows` lists its own as `ROWS`."""

from dataclasses import dataclass

from simsnap.targets import Target


@dataclass(frozen=True)
class Row:
    #: Its `baseline` is the peer.
    target: Target
    #: Whether the README's chart shows it.
    charted: bool = False
    #: Steps taken before timing, so that contacts and caches exist.
    warm_up: int = 100
    #: Memory is measured over this many snapshots of one run, which should take less than 1 GB.
    snapshots_per_gigabyte: int | None = None
