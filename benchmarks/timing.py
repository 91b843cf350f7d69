"""Times one row: simsnap and its peer in turn, on two instances that take the same steps."""

import gc
import os
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import simsnap
from simsnap.formats import dumps

_BLOCK = 10
_FEWEST_BLOCKS = 2


@dataclass(frozen=True)
class Spread:
    """Quartiles, in microseconds."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, nanoseconds):
        return cls(*(each / 1000 for each in statistics.quantiles(nanoseconds, n=4)))

    def __str__(self):
        digits = int(self.median < 100)
        return f"{self.median:,.{digits}f} ({self.low:,.{digits}f} to {self.high:,.{digits}f})"


@dataclass(frozen=True)
class Timing:
    name: str
    peer_name: str
    at_most: float | None
    ours: Spread
    peer: Spread
    step: Spread
    file_bytes: int

    @property
    def ratio(self):
        return self.ours.median / self.peer.median


class Runner:
    """Saves, steps, restores, and steps again, so that the run moves on as a planner's does."""

    def __init__(self, row, save, restore):
        self.step, self.save, self.restore = row.target.step, save, restore
        self.sim, self.t = row.target.build(), 0
        self.held = None
        self.times, self.step_times = [], []
        for _ in range(row.warm_up):
            self.advance()

    def advance(self):
        self.step(self.sim, self.t)
        self.t += 1

    def round(self):
        clock = time.perf_counter_ns
        start = clock()
        # Dropping the previous snapshot is part of the price.
        self.held = self.save(self.sim)
        saved = clock()
        self.step(self.sim, self.t)
        stepped = clock()
        self.restore(self.sim, self.held)
        self.times.append(saved - start + clock() - stepped)
        self.step_times.append(stepped - saved)
        self.advance()


def time_row(row, seconds):
    peer = row.target.baseline
    ours = Runner(row, simsnap.save, simsnap.restore)
    theirs = Runner(row, peer.save, peer.restore)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or len(ours.times) < _BLOCK * _FEWEST_BLOCKS:
        for runner in (ours, theirs):
            for _ in range(_BLOCK):
                runner.round()
    spreads = map(Spread.of, (ours.times, theirs.times, ours.step_times))
    size = len(dumps(simsnap.save(Runner(row, None, None).sim)))
    return Timing(row.target.name, peer.name, row.at_most, *spreads, size)


def bytes_per_snapshot(row, count):
    """The growth of resident memory for each of `count` snapshots along one run."""
    runner = Runner(row, None, None)
    gc.collect()
    before, snapshots = _resident(), []
    for _ in range(count):
        snapshots.append(simsnap.save(runner.sim))
        runner.advance()
    return max(0, _resident() - before) / count


def _resident(process="self"):
    """With that of child processes, since a SOFA scene lives in one."""
    folder = Path("/proc", process)
    children = [pid for file in folder.glob("task/*/children") for pid in file.read_text().split()]
    own = int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return own + sum(map(_resident, children))
