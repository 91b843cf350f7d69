"""Check that XML scenes restore exactly in Python's own process, and print a line for each.

    python -m tests.engines.sofa.live.sweep SCENE... [--search-path DIR]

SOFA's C++ library must be loaded first, as in `test_in_process.py`. A line names each check that is
not exact: `refused` if simsnap said so, with `+` if forcing it was exact, and else `WRONG`.
"""

import argparse
import contextlib
import os
import signal
import sys
import tempfile
import time
import warnings
from pathlib import Path

import simsnap
from simsnap.engines.sofa.build import bridge
from simsnap.engines.sofa.live.state import fields_of, structure_of

import numpy as np

from tests.engines.sofa.live.hosted import Root, by

# A check is skipped if the harder one was exact.
HARDER = {"memory": "retuned", "file": "made"}


def run(root, steps):
    for _ in range(steps):
        root.top.call("step")
    return root._motion()


def retune(root):
    """Change every real number that a user might, and have SOFA take it up."""
    live = structure_of(root.top)
    for address, place, record in zip(
        live.addresses, live.places, fields_of(root.top), strict=True
    ):
        if record.is_node or place.maker or place.is_state or "Loader" in place.cpp_class:
            continue
        small = [f for f in record.data if f.value.dtype == "f8" and len(f.value.content) <= 96]
        for field in small * ("::topology::" not in place.cpp_class):
            numbers = 1.01 * np.frombuffer(field.value.content)
            if numbers.any() and field.name != "bbox":
                root.top.call("read", address, field.name, " ".join(map(str, numbers)))
                root.top.call("reinit", address)
    run(root, 1)


def checks(path, search_paths, most_steps):
    """The steps of a run, and for each check: the root, the snapshot and the motion to come."""
    root = Root("", path, search_paths)
    first, steps, start = simsnap.save(root), 0, time.process_time()
    while steps < most_steps and (steps < 2 or time.process_time() < start + 0.05):
        root.top.call("step")
        steps += 1
    early, snap = root._motion(), simsnap.save(root)
    late, file = run(root, steps), by("file", snap)

    def after(*requests):
        return lambda: ([root.top.call(each) for each in requests], root)[1]

    return steps, {
        "retuned": (lambda: (retune(root), root)[1], snap, late),
        "memory": (after(), snap, late),
        "made": (lambda: Root("empty"), file, late),
        "file": (lambda: Root("", path, search_paths), file, late),
        "start": (after("reset"), first, early),
        "init": (after("init"), snap, late),
        "unload": (after("unload"), snap, late),
    }


def verdict(root, snap, wanted, steps):
    try:
        with warnings.catch_warnings(record=True) as doubts:
            warnings.simplefilter("always", simsnap.InexactWarning)
            simsnap.restore(root, snap, force=True)
    except simsnap.SnapshotError as error:
        return f"refused ({error.cause:.400}{getattr(error, '__notes__', '')})"
    is_exact = run(root, steps) == wanted
    if doubts:
        return f"refused{'+' * is_exact} ({doubts[0].message!s:.400})"
    return "" if is_exact else "WRONG"


def forked(work, seconds):
    """What `work` returns, from a copy of this process."""
    with tempfile.TemporaryFile("w+") as result:
        if not (child := os.fork()):
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(1, 2)
            try:
                print(work(result) or "", end="", file=result, flush=True)
            except Exception as error:
                print(f"error ({error!r:.200})", end="", file=result, flush=True)
            os._exit(0)
        status = os.waitpid(child, 0)[1]
        result.seek(0)
        return result.read() + (f"ended by {signal.Signals(status & 127).name}" if status else "")


def line(path, options):
    steps, all_checks = checks(path, options.search_path, options.steps)
    found = {}
    for name, (prepare, snap, wanted) in all_checks.items():

        def check(result, prepare=prepare, snap=snap, wanted=wanted):
            root = prepare()
            print("@", end="", file=result, flush=True)
            return verdict(root, snap, wanted, steps)

        is_implied = HARDER.get(name) in found.get("", ())
        if name in options.only.split(",") if options.only else not is_implied:
            outcome = forked(check, options.seconds)
            outcome = outcome[1:] if outcome.startswith("@") else "not tried, as SOFA fails"
            found.setdefault(outcome, []).append(name)
    found.pop("", None)
    return "; ".join(f"{','.join(names)}: {outcome}" for outcome, names in found.items()) or "exact"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", type=Path, nargs="+")
    parser.add_argument("--search-path", type=Path, action="append", default=[])
    parser.add_argument("--steps", type=int, default=20, help="at most; slow scenes take fewer")
    parser.add_argument("--seconds", type=float, default=5, help="of processor time, per check")
    parser.add_argument("--only", help="some of the checks, with commas between")
    options = parser.parse_args()
    is_wrong = False
    bridge()
    for path in [each.resolve() for each in options.scenes]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            found = forked(lambda _, path=path: line(path, options), options.seconds / 3)
        print(f"{path.name}: {found}", flush=True)
        is_wrong |= "WRONG" in found
    return is_wrong


if __name__ == "__main__":
    sys.exit(main())
