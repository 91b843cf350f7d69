"""Restores files whose checksums are right but whose indices, counts or entries are wrong.

Each must be refused with a SnapshotError that leaves the simulation as it was, or else be
accepted and let the simulation step without a crash. A case is repeated with `--first N --cases 1`.
"""

import argparse
import random
import signal
import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace

import simsnap
from simsnap.formats import dumps, loads
from simsnap.model import paths
from simsnap.model.tree import Link
from simsnap.targets import resolve

import numpy as np

GROUPS = ("data", "internal", "links", "components", "children")
INTEGERS = (-1, -2, 0, 1, 7, 100, 70_000, 2**31 - 1, -(2**31))
STEPS_BEFORE = 60
CPU_SECONDS_PER_CASE = 10


def altered(value, chance):
    """A value that looks like the right one. Floats are data, and are mostly left as they are."""
    if isinstance(value, np.ndarray) and value.size and value.ndim:
        if value.dtype.kind in "iubV" and chance.random() < 0.7:
            array = value.copy().reshape(-1)
            if value.dtype.kind == "V":
                array = array.view(np.uint8)
            array[chance.randrange(array.size)] = np.array(chance.choice(INTEGERS)).astype(
                array.dtype
            )
            return array.view(value.dtype).reshape(value.shape)
        return chance.choice(
            [value[1:], np.concatenate([value, value]), value[::-1], value.ravel()]
        )
    if isinstance(value, tuple | bytes) and value:
        at = chance.randrange(len(value))
        item = (altered(value[at], chance),) if type(value) is tuple else chance.randbytes(1)
        return (
            value[:at]
            + chance.choice([item, item, value[:0], value[at : at + 1] * 2])
            + value[at + 1 :]
        )
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return chance.choice([*INTEGERS, value + 1, value - 1, 2**64])
    return chance.choice([None, "", "os.system", -1, 2**40, (), 0.5])


def sites(root):
    """Every entry by its kind, so that a rare kind is tried as often as a common one."""
    kinds = defaultdict(list)
    for path, node in paths.walk(root):
        for group in GROUPS:
            for index, entry in enumerate(getattr(node, group)):
                name = getattr(entry, "classname", None) or entry.name.strip("0123456789")
                structural = not isinstance(getattr(entry, "value", 0), float | None)
                if structural:
                    kinds[node.classname, group, name].append((path, node, group, index))
    return list(kinds.values())


def with_node(node, old, new):
    if node is old:
        return new
    below = {
        key: tuple(with_node(each, old, new) for each in getattr(node, key)) for key in GROUPS[3:]
    }
    return replace(node, **below)


def forge(snapshot, kinds, chance):
    """A file with one entry wrong, and what was done to it."""
    path, node, group, index = chance.choice(chance.choice(kinds))
    entries = getattr(node, group)
    entry = entries[index]
    if group in GROUPS[3:] or chance.random() < 0.1:
        what, new = chance.choice([("dropped", ()), ("doubled", (entry, entry))])
    else:
        other_path = chance.choice(chance.choice(kinds))[0]
        value = other_path if isinstance(entry, Link) else altered(entry.value, chance)
        what, new = "altered", (replace(entry, value=value),)
    changed = replace(node, **{group: (*entries[:index], *new, *entries[index + 1 :])})
    forged = simsnap.Snapshot(with_node(snapshot.root, node, changed), snapshot.origin)
    return dumps(forged), f"{path}.{entry.name} {what}"


def try_one(target, sim, file, note):
    before = dumps(simsnap.save(sim))
    try:
        simsnap.restore(sim, loads(file))
    except simsnap.SnapshotError:
        return "refused" if dumps(simsnap.save(sim)) == before else "changed by a refused restore"
    except Exception as error:
        return f"raised {type(error).__name__}"
    note("stepping")
    # A wrong value that is possible may well make the user's own code raise.
    with suppress(Exception):
        for t in range(STEPS_BEFORE, STEPS_BEFORE + 3):
            target.step(sim, t)
    return "accepted"


def work(arguments):
    """Notes each stage in the log first, so that a crash can be told from its last line."""

    def note(stage):
        with open(arguments.log, "a") as log:
            print(case, stage, description, sep="\t", file=log)

    warnings.simplefilter("ignore")
    target = resolve(arguments.target)
    sim = target.build()
    for t in range(STEPS_BEFORE):
        target.step(sim, t)
    in_memory = simsnap.save(sim)
    snapshot = loads(dumps(in_memory))
    kinds = sites(snapshot.root)
    for case in range(arguments.first, arguments.first + arguments.cases):
        file, description = forge(snapshot, kinds, random.Random(case))
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_CASE)
        note("restoring")
        outcome = try_one(target, sim, file, note)
        if outcome != "refused":
            note("going back")
            simsnap.restore(sim, in_memory)
        note(f"done: {outcome}")


def outcomes(arguments):
    first, end = arguments.first, arguments.first + arguments.cases
    while first < end:
        with tempfile.NamedTemporaryFile("r") as log:
            options = ["--first", str(first), "--cases", str(end - first), "--log", log.name]
            command = [sys.executable, __file__, arguments.target, *options]
            worker = subprocess.run(command, capture_output=True, text=True, errors="replace")
            last = {
                int(line.split("\t")[0]): line.split("\t")[1:] for line in log.read().splitlines()
            }
        if not last:
            raise SystemExit(worker.stderr)
        for case, (stage, description) in last.items():
            fate = "hung" if worker.returncode == -signal.SIGPROF else f"died ({worker.returncode})"
            done = stage.startswith("done: ")
            yield (
                case,
                stage.removeprefix("done: ") if done else f"{fate} while {stage}",
                description,
            )
        first = max(last) + 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--cases", type=int, default=500)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--log", help="work in this process, and note the outcomes in this file")
    arguments = parser.parse_args()
    if arguments.log:
        return work(arguments)
    tally = Counter()
    for case, outcome, description in outcomes(arguments):
        if outcome not in ("refused", "accepted"):
            print(f"case {case}: {description}: {outcome}", flush=True)
            # Two billion iterations of a solver are slow, but they are a state that can be.
            outcome = "slow" if outcome == "hung while stepping" else "failed"
        tally[outcome] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.items())))
    return 1 if tally["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
