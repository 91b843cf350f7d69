"""What planners and archives do besides restoring in place, timed on one row.

Each function takes turns between simsnap and what it is compared with, and returns medians in
microseconds. The run moves on by a step in each round, so no snapshot is used twice.
"""

import copy
import gc
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import simsnap
from simsnap.checking.observe import differences, observe

from benchmarks.timing import Runner

_FEWEST_ROUNDS = 3
_COMPARED_STEPS = 20


class Stopwatch:
    def __init__(self, seconds):
        self._seconds, self._times = seconds, defaultdict(list)

    def rounds(self):
        """The first is not timed, since it imports modules and fills caches."""
        yield
        self._times.clear()
        deadline, count = time.monotonic() + self._seconds, 0
        while count < _FEWEST_ROUNDS or time.monotonic() < deadline:
            count += 1
            yield

    def time(self, name, function, *arguments, **options):
        start = time.perf_counter_ns()
        result = function(*arguments, **options)
        self._times[name].append(time.perf_counter_ns() - start)
        return result

    def medians(self):
        return {name: statistics.median(times) / 1000 for name, times in self._times.items()}


def another_instance(row, seconds):
    """A restore of a fresh snapshot into another instance, a step, and a restore in place."""
    source, other, watch = Runner(row, None, None), Runner(row, None, None), Stopwatch(seconds)
    for _ in watch.rounds():
        snap = simsnap.save(source.sim)
        watch.time("step", source.step, source.sim, source.t)
        watch.time("in place", simsnap.restore, source.sim, snap)
        watch.time("other", simsnap.restore, other.sim, snap)
        # Further than the next snapshot, or its restore would have nothing to change.
        other.t = source.t
        other.advance()
        other.advance()
        source.advance()
    return watch.medians()


def copies(row, seconds, with_deepcopy):
    """`simsnap.copy`, and `deepcopy` if asked."""
    runner, watch = Runner(row, None, None), Stopwatch(seconds)
    functions = {"copy": simsnap.copy} | ({"deepcopy": copy.deepcopy} if with_deepcopy else {})
    for _ in watch.rounds():
        for name, function in functions.items():
            twin = watch.time(name, function, runner.sim)
            if name == "copy" and callable(getattr(type(twin), "close", None)):
                twin.close()
            del twin
        runner.advance()
    return watch.medians()


def deepcopy_is_exact(row):
    """Raises, or even crashes, where `deepcopy` does not work at all."""
    runner = Runner(row, None, None)
    twin, steps = copy.deepcopy(runner.sim), range(runner.t, runner.t + _COMPARED_STEPS)
    is_exact = not any(
        differences(observe(runner.step(runner.sim, t)), observe(runner.step(twin, t)))
        for t in steps
    )
    # A copy of PyBullet's client closes the original's connection when it goes.
    twin = None
    gc.collect()
    runner.advance()
    return is_exact


def one_file(row, seconds):
    """Saving to a file without waiting for the disk, reading it, and restoring another instance."""
    source, other, watch = Runner(row, None, None), Runner(row, None, None), Stopwatch(seconds)

    def round_trip(path):
        simsnap.save(source.sim).write(path, sync=False)
        simsnap.restore(other.sim, simsnap.read(path))

    with tempfile.TemporaryDirectory() as folder:
        for _ in watch.rounds():
            watch.time("file", round_trip, Path(folder, "run.simsnap"))
            # A step right after that would find the processor's caches cold.
            source.advance()
            watch.time("step", source.advance)
    return watch.medians()
