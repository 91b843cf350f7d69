"""Where the time goes on MuJoCo's 60 boxes, and the least that any exact snapshot could take.

python -m benchmarks.floor [--boxes 60] [--seconds 4]
"""

import argparse
import ctypes
import itertools
import time

import simsnap
from simsnap.engines.mujoco import layout
from simsnap.engines.mujoco.adapters.data import copier_of
from simsnap.model.summary import byte_size
from simsnap.targets import Recipe

import numpy as np

from benchmarks.row import Row
from benchmarks.rows.mujoco import boxes
from benchmarks.timing import Runner, Spread

_CACHE_LINE = 64
_compare = ctypes.CDLL(None).memcmp
_compare.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


def extents(data):
    """The address and size of the buffer, and of the used part of the arena."""
    live = layout.live_struct(data, "mjData")
    return [(int(live["buffer"]), int(live["nbuffer"])), (int(live["arena"]), int(live["parena"]))]


def changed_by_a_step(runner):
    """For each extent, the bytes in the cache lines that a step changes."""
    before = [ctypes.string_at(*extent) for extent in extents(runner.sim)]
    runner.advance()
    for old, (address, size) in zip(before, extents(runner.sim), strict=True):
        new = np.frombuffer(ctypes.string_at(address, min(size, len(old))), np.uint8)
        differing = np.flatnonzero(new != np.frombuffer(old, np.uint8, len(new)))
        yield min(len(np.unique(differing // _CACHE_LINE)) * _CACHE_LINE, size)


def copying(name, runs):
    """Copies out and back, into two places in turn, as a loop that drops its snapshots does."""
    rooms = itertools.cycle([[(ctypes.c_char * size)() for _, size in runs] for _ in range(2)])

    def save(_):
        room = next(rooms)
        for place, (address, size) in zip(room, runs, strict=True):
            ctypes.memmove(place, address, size)
        return room

    def restore(_, room):
        for place, (address, size) in zip(room, runs, strict=True):
            ctypes.memmove(address, place, size)

    return Recipe(f"{name} ({byte_size(sum(size for _, size in runs))})", save, restore)


def all_bytes(runner):
    return copying("memcpy of the MjData", extents(runner.sim))


def changed_bytes(runner):
    # Copying the same count from the arena alone is harmless, since a step writes it anew.
    count = sum(changed_by_a_step(runner))
    address, size = extents(runner.sim)[1]
    return copying("memcpy of as many bytes as a step changes", [(address, min(count, size))])


def no_bytes(runner):
    return copying("the calls of that memcpy alone", [(at, 0) for at, _ in extents(runner.sim)])


def reading(runner):
    runs = extents(runner.sim)

    def read(*_):
        for address, size in runs:
            _compare(address, address, size)

    return Recipe("reading the MjData, with no copy", read, read)


def data_alone(runner):
    copier = copier_of(runner.sim)
    return Recipe(
        "simsnap: the MjData alone", lambda _: copier.save(), lambda _, s: copier.restore(s)
    )


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--boxes", type=int, default=60)
    parser.add_argument("--seconds", type=float, default=4)
    arguments = parser.parse_args(argv)
    row = Row(boxes(arguments.boxes), warm_up=20)
    makers = (
        lambda _: row.target.baseline,
        lambda _: Recipe("simsnap", simsnap.save, simsnap.restore),
        *(data_alone, all_bytes, no_bytes, changed_bytes, reading),
    )
    runners = {}
    for make in makers:
        runner = Runner(row, None, None)
        recipe = make(runner)
        runner.save, runner.restore = recipe.save, recipe.restore
        runners[recipe.name] = runner
    deadline = time.monotonic() + arguments.seconds
    while time.monotonic() < deadline or not runner.times:
        for runner in runners.values():
            runner.block()
    spreads = {name: Spread.of(runner.times) for name, runner in runners.items()}
    peer = spreads[row.target.baseline.name].median
    print("| Before and after a step | µs | Ratio |\n|---|---|---|")
    for name, spread in spreads.items():
        print(f"| {name} | {spread} | {spread.median / peer:.2g} |")


if __name__ == "__main__":
    main()
