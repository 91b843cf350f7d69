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
_MOST, _ENOUGH = 10_000, 100e6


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
    charted: bool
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
        self.row, self.step, self.save, self.restore = row, row.target.step, save, restore
        self.times, self.step_times = [], []
        self.start()

    def start(self):
        self.sim, self.t, self.held = self.row.target.build(), 0, None
        for _ in range(self.row.warm_up):
            self.advance()

    def advance(self):
        self.step(self.sim, self.t)
        self.t += 1

    def block(self):
        """Enough rounds in a row that the caches are its own."""
        for _ in range(_BLOCK):
            self.round()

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
        ours.block()
        try:
            theirs.block()
        except simsnap.SnapshotError:
            # An inexact restore can break a scene, as SOFA's text does to chainAll.
            theirs.start()
    spreads = map(Spread.of, (ours.times, theirs.times, ours.step_times))
    size = len(dumps(simsnap.save(Runner(row, None, None).sim)))
    return Timing(row.target.name, peer.name, row.charted, *spreads, size)


def bytes_per_snapshot(row, fewest):
    """How many snapshots were taken along one run, and the growth of resident memory for each."""
    runner = Runner(row, None, None)
    gc.collect()
    before, snapshots = _resident(), []
    # A few small snapshots fit in memory that the process already has.
    while len(snapshots) < fewest or (len(snapshots) < _MOST and _resident() - before < _ENOUGH):
        for _ in range(_BLOCK):
            snapshots.append(simsnap.save(runner.sim))
            runner.advance()
    return len(snapshots), (_resident() - before) / len(snapshots)


def _resident(process="self"):
    """With that of child processes, since a SOFA scene lives in one."""
    folder = Path("/proc", process)
    children = [pid for file in folder.glob("task/*/children") for pid in file.read_text().split()]
    own = int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return own + sum(map(_resident, children))
