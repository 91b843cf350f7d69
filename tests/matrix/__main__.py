"""Tests simsnap in the environments that tests/matrix/rows describes.

Each row is installed as it installs itself, then simsnap, which must move no package. A run of
all rows rewrites the tables in docs/versions.md.
"""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from tests.matrix import builds, table
from tests.matrix.row import ROOT, MatrixError, read_rows, select
from tests.matrix.running import Result, run_row

_LINES_SHOWN = 60


def parse(arguments):
    parser = argparse.ArgumentParser(prog="scripts/matrix", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help="names such as 'mujoco-3.*', or of a file, such as mujoco")
    add("--ci", action="store_true", help="only the rows that CI runs")
    add("--list", action="store_true", help="list the rows, and run none")
    add("--jobs", type=int, default=2, help="rows at a time (default: 2)")
    add("--table", action="store_true", help="write these rows' results into the manual")
    add("--from-logs", action="store_true", help="run nothing: write the logs' results there")
    add("--logs", type=Path, default=ROOT / "build/matrix", help="default: build/matrix")
    add("--keep", type=Path, metavar="DIR", help="keep each row's environment in DIR")
    simsnap = parser.add_mutually_exclusive_group().add_argument
    simsnap("--wheels", type=Path, metavar="DIR", help="use the wheels in DIR, and build none")
    simsnap("--source", action="store_true", help="use src, with the native modules built there")
    return parser.parse_args(arguments)


def run_rows(rows, options):
    versions = dict.fromkeys(row.python for row in rows)
    needs = {version: _prepare(version, options) for version in versions}
    options.logs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(options.jobs) as pool:
        folders = (options.keep or Path(temporary)).resolve()
        folders.mkdir(parents=True, exist_ok=True)

        def run(row):
            folder = folders / row.name
            places = {"folder": folder, "logs": options.logs, "source": options.source}
            result = run_row(row, *needs[row.python], **places)
            if not options.keep:
                shutil.rmtree(folder, ignore_errors=True)
            return result

        futures = [pool.submit(run, row) for row in rows]
        try:
            for future in as_completed(futures):
                _show(future.result(), options.logs)
        finally:
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


def _prepare(version, options):
    """The interpreter, and the arguments that install simsnap."""
    print(f"Preparing Python {version}", flush=True)
    if options.source:
        return builds.interpreter(version), builds.source_dependencies(version)
    return builds.interpreter(version), [builds.wheel(version, options.wheels)]


def _show(result, logs):
    log = logs / f"{result.name}.log"
    if result.failure:
        print(*log.read_text(errors="replace").splitlines()[-_LINES_SHOWN:], sep="\n")
    verdict = f"FAILED: {result.failure}; see {log}" if result.failure else "passed"
    print(f"{result.name:32} {result.seconds:5} s  {verdict}", flush=True)


def main(arguments):
    options = parse(arguments)
    every_row = read_rows()
    rows = [row for row in select(every_row, options.rows) if row.ci or not options.ci]
    if not rows:
        raise MatrixError("CI runs none of these rows")
    if options.list:
        for row in rows:
            print(f"{row.name:32} {row.group:10} {row.python:5} {'CI' if row.ci else ''}")
        return 0
    if options.from_logs:
        results = [result for row in rows if (result := Result.read(options.logs, row.name))]
    else:
        results = run_rows(rows, options)
    if options.table or options.from_logs or not (options.rows or options.ci):
        table.PAGE.write_text(table.merged(table.PAGE.read_text(), every_row, results))
    failed = [result.name for result in results if result.failure]
    print(f"{len(results) - len(failed)} of {len(rows)} rows passed.", *failed, sep="\nFailed: ")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except MatrixError as error:
        print(f"matrix: {error}", file=sys.stderr)
        sys.exit(2)
