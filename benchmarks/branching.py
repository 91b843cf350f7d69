"""How much faster `simsnap.branch` is than a loop, and what it adds to each rollout.

Run as `python -m benchmarks.branching [--ray]`; `--ray` adds a local cluster of two nodes.
"""

import argparse
import os
import statistics
import time

import simsnap
from simsnap.targets import resolve

EMPTY_ROLLOUTS = 200_000


def median_seconds(repeats, function, *arguments, **options):
    """The median time of a call, and its last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def measure(arguments, backends):
    target = resolve(arguments.target)
    sim = target.build()
    for t in range(20):
        target.step(sim, t)
    snap = simsnap.save(sim)

    def rollout(sim, number):
        for t in range(number * arguments.steps, (number + 1) * arguments.steps):
            result = target.step(sim, t)
        return repr(result)

    def nothing(sim, number):
        return number

    def loop(rollout, count):
        results = []
        for number in range(count):
            simsnap.restore(sim, snap)
            results.append(rollout(sim, number))
        return results

    def branch(rollout, count, workers, backend):
        return simsnap.branch(
            target.build, snap, rollout, range(count), workers, backend=backend, progress=False
        )

    def timed(*call):
        return median_seconds(arguments.repeats, *call)

    serial, expected = timed(loop, rollout, arguments.rollouts)
    restores, _ = timed(loop, nothing, EMPTY_ROLLOUTS)
    print(f"{target.name}: {arguments.rollouts} rollouts of {arguments.steps} steps")
    print(f"A loop takes {serial:.2f} s; a restore, {restores / EMPTY_ROLLOUTS * 1e6:.1f} µs.\n")
    print("| Backend | Workers | Time | Speed-up | Start-up | Overhead per rollout |")
    print("|---|---|---|---|---|---|")
    for backend, workers in backends:
        total, results = timed(branch, rollout, arguments.rollouts, workers, backend)
        if results != expected:
            raise SystemExit(f"{backend}: the results differ from the loop's")
        # With one worker and rollouts that do nothing, all but the restores is overhead.
        start_up, _ = timed(branch, nothing, 1, 1, backend)
        empty, _ = timed(branch, nothing, EMPTY_ROLLOUTS, 1, backend)
        overhead = (empty - start_up - restores) / EMPTY_ROLLOUTS
        print(
            f"| {backend} | {workers} | {total:.2f} s | {serial / total:.2f} | {start_up:.2f} s "
            f"| {overhead * 1e6:.0f} µs |"
        )


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="gym:Ant-v5")
    parser.add_argument("--rollouts", type=int, default=600)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--ray", action="store_true")
    arguments = parser.parse_args(argv)
    local = ("local", len(os.sched_getaffinity(0)))
    if arguments.ray:
        from tests.branching.ray_cluster import two_nodes

        with two_nodes():
            measure(arguments, [local, ("ray", 2)])
    else:
        measure(arguments, [local])


if __name__ == "__main__":
    main()
