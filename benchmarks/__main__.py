"""Times simsnap beside each peer, and prints Markdown tables."""

import argparse
import functools
import importlib
import pkgutil
import statistics
import subprocess
import sys

from simsnap.model.errors import SnapshotError, UnsupportedError
from simsnap.model.summary import byte_size
from simsnap.platform.worker_process import call_in_new_process

from benchmarks import planning, rows, timing

_IN_PLACE_COLUMNS = (
    *("Simulation", "Peer", "simsnap, µs", "Peer, µs", "Ratio", "Step, µs", "In memory", "File"),
)
_PLANNING_COLUMNS = (
    *("Simulation", "Into another instance, µs", "Step or restore in place, µs", "Ratio"),
    *("copy, µs", "deepcopy, µs", "Ratio", "Write, read and restore, ms", "In steps"),
)
_IMPORT = (
    "import time, numpy; start = time.perf_counter(); import simsnap; "
    "print(time.perf_counter() - start)"
)


def rows_of(module):
    return importlib.import_module(f"{rows.__name__}.{module}").ROWS


def names_in(module):
    return [row.target.name for row in rows_of(module)]


def on_row(function, module, index, *arguments):
    return function(rows_of(module)[index], *arguments)


def chosen_rows(words):
    """Each row's name, and what calls a function on it in a new process, with a heap of its own."""
    for module in (each.name for each in pkgutil.iter_modules(rows.__path__)):
        for index, name in enumerate(call_in_new_process(names_in, module)):
            if not words or any(word.lower() in f"{module} {name}".lower() for word in words):
                yield name, functools.partial(in_new_process, module, index)


def in_new_process(module, index, function, *arguments):
    return call_in_new_process(on_row, function, module, index, *arguments)


def memory(row, full):
    return timing.bytes_per_snapshot(row, (full and row.snapshots_per_gigabyte) or 10)


def line(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(title, columns):
    print(f"{title}\n")
    line(columns)
    line(["---"] * len(columns))


def in_place_table(chosen, arguments):
    heading("Save plus restore, in place:", _IN_PLACE_COLUMNS)
    for name, measure in chosen:
        result = measure(timing.time_row, arguments.seconds)
        count, size = measure(memory, not arguments.quick)
        times = (str(result.ours), str(result.peer), f"{result.ratio:.3g}")
        sizes = (f"{byte_size(round(size))} (of {count:,})", byte_size(result.file_bytes))
        line([name, result.peer_name, *times, f"{result.step.median:,.0f}", *sizes])
        yield result
    print()


def planning_table(chosen, seconds):
    heading("Other instances, copies and files:", _PLANNING_COLUMNS)
    for name, measure in chosen:
        moved, file = (measure(f, seconds) for f in (planning.another_instance, planning.one_file))
        beside = max(moved["step"], moved["in place"])
        other = (f"{moved['other']:,.0f}", f"{beside:,.0f}", f"{moved['other'] / beside:.3g}")
        files = (f"{file['file'] / 1000:,.2f}", f"{file['file'] / file['step']:,.1f}")
        line([name, *other, *copy_cells(measure, seconds), *files])


def copy_cells(measure, seconds):
    try:
        is_exact = measure(planning.deepcopy_is_exact)
    except SnapshotError:
        is_exact = None
    try:
        times = measure(planning.copies, seconds, is_exact is not None)
    except UnsupportedError:
        return "refused", "", ""
    if is_exact is None:
        return f"{times['copy']:,.0f}", "fails", ""
    peer = f"{times['deepcopy']:,.0f}{'' if is_exact else ', not exact'}"
    return f"{times['copy']:,.0f}", peer, f"{times['copy'] / times['deepcopy']:.3g}"


def import_time():
    runs = [float(subprocess.check_output([sys.executable, "-c", _IMPORT])) for _ in range(7)]
    print(f"\n`import simsnap` takes {statistics.median(runs) * 1000:.0f} ms beyond NumPy.")


def main():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("only", nargs="*", help="the rows whose names hold one of these words")
    parser.add_argument("--seconds", type=float, default=4, help="spent timing each row")
    parser.add_argument("--quick", action="store_true", help="measure memory on fewer snapshots")
    parser.add_argument("--table", choices=("in-place", "planning"), help="print only this one")
    parser.add_argument("--chart", metavar="PNG", help="draw the main rows of the first table")
    arguments = parser.parse_args()
    chosen = list(chosen_rows(arguments.only))
    timings = [] if arguments.table == "planning" else list(in_place_table(chosen, arguments))
    if arguments.table != "in-place":
        planning_table(chosen, arguments.seconds / 3)
    import_time()
    if arguments.chart:
        from benchmarks.chart import draw

        draw([each for each in timings if each.charted], arguments.chart)


if __name__ == "__main__":
    main()
