"""Times save plus restore beside each peer, and prints a Markdown table."""

import argparse
import importlib
import pkgutil
import statistics
import subprocess
import sys

from simsnap.model.summary import byte_size
from simsnap.platform.worker_process import call_in_new_process

from benchmarks import rows, timing

_COLUMNS = (
    *("Simulation", "Peer", "simsnap, µs", "Peer, µs", "Ratio", "Goal", "Step, µs"),
    *("In memory", "File"),
)
_IMPORT = (
    "import time, numpy; start = time.perf_counter(); import simsnap; "
    "print(time.perf_counter() - start)"
)


def rows_of(module):
    return importlib.import_module(f"{rows.__name__}.{module}").ROWS


def names_in(module):
    return [row.target.name for row in rows_of(module)]


def time_row(module, index, seconds):
    return timing.time_row(rows_of(module)[index], seconds)


def measure_memory(module, index, full):
    row = rows_of(module)[index]
    count = row.snapshots_per_gigabyte if full and row.snapshots_per_gigabyte else 10
    return timing.bytes_per_snapshot(row, count)


def line(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def table(arguments):
    line(_COLUMNS)
    line(["---"] * len(_COLUMNS))
    # Each row has processes of its own, so that none inherits another's heap.
    for module in (each.name for each in pkgutil.iter_modules(rows.__path__)):
        for index, name in enumerate(call_in_new_process(names_in, module)):
            if arguments.only and not any(
                w.lower() in f"{module} {name}".lower() for w in arguments.only
            ):
                continue
            result = call_in_new_process(time_row, module, index, arguments.seconds)
            count, size = call_in_new_process(measure_memory, module, index, not arguments.quick)
            missed = result.at_most and result.ratio > result.at_most
            goal = f"{result.at_most:g}{', missed' * bool(missed)}" if result.at_most else ""
            times = (str(result.ours), str(result.peer), f"{result.ratio:.3g}", goal)
            memory = f"{byte_size(round(size))} (of {count:,})"
            step = f"{result.step.median:,.0f}"
            line([name, result.peer_name, *times, step, memory, byte_size(result.file_bytes)])
            yield result


def import_time():
    runs = [float(subprocess.check_output([sys.executable, "-c", _IMPORT])) for _ in range(7)]
    print(f"\n`import simsnap` takes {statistics.median(runs) * 1000:.0f} ms beyond NumPy.")


def main():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("only", nargs="*", help="the rows whose names hold one of these words")
    parser.add_argument("--seconds", type=float, default=4, help="spent timing each row")
    parser.add_argument("--quick", action="store_true", help="measure memory on fewer snapshots")
    parser.add_argument("--chart", metavar="PNG", help="draw the rows that have a goal")
    arguments = parser.parse_args()
    timings = list(table(arguments))
    import_time()
    if arguments.chart:
        from benchmarks.chart import draw

        draw([each for each in timings if each.at_most], arguments.chart)


if __name__ == "__main__":
    main()
