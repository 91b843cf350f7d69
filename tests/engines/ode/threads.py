"""Runs the work of several threads, which take turns very often. As a program: in a new process."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import simsnap
from simsnap.formats import dumps, loads

from tests.conformance import as_bytes


def together(work, count=4):
    """What `work()` gives in each of `count` threads that start at the same moment."""
    start, interval = threading.Barrier(count), sys.getswitchinterval()

    def started():
        start.wait()
        return work()

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(count) as pool:
            return [each.result() for each in [pool.submit(started) for _ in range(count)]]
    finally:
        sys.setswitchinterval(interval)


def history(build, step, *, saving, rounds=4):
    """What a run shows. With `saving`, each part of it comes after a detour and a restore."""
    sim, seen = build(), []
    for part in range(rounds):
        if saving:
            snap = simsnap.save(sim)
            for t in range(1000, 1006):
                step(sim, t)
            simsnap.restore(sim, loads(dumps(snap)) if part % 2 else snap)
        seen += [step(sim, t) for t in range(12 * part, 12 * part + 12)]
    return as_bytes(seen)
