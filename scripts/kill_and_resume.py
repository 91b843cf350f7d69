"""Kills `simsnap run` with SIGKILL at random moments, and checks that nothing is ever lost.

After each kill every file must be whole and no progress undone. Each run that reaches its end
must hold the same bytes as a run that was never killed.
"""

import argparse
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import simsnap
from simsnap.formats import dumps


def command(arguments, directory):
    options = ["--steps", arguments.steps, "--every", arguments.every, "--dir", directory]
    run = [sys.executable, "-m", "simsnap", "run", arguments.target, "--resume", "--keep", "1"]
    return [*run, *map(str, options), *["--share"] * arguments.share]


def files(directory):
    return sorted(directory.glob("step-*.simsnap"))


def latest_step(directory):
    """Reads every file in full."""
    for path in files(directory):
        simsnap.read(path)
    return max(simsnap.SnapshotManager(None, directory).steps(), default=-1)


def final_bytes(directory):
    return dumps(simsnap.read(files(directory)[-1]))


def start_and_wait_for_a_file(arguments, directory, patience):
    known = set(files(directory))
    process = subprocess.Popen(command(arguments, directory), stdout=subprocess.DEVNULL)
    deadline = time.monotonic() + patience
    while process.poll() is None and set(files(directory)) <= known and time.monotonic() < deadline:
        time.sleep(0.001)
    return process


def require(condition, failure):
    if not condition:
        raise SystemExit(f"FAILED: {failure}")


def run_unbroken(arguments, directory):
    """The seconds that it takes to start, and to run."""
    start = time.monotonic()
    process = start_and_wait_for_a_file(arguments, directory, float("inf"))
    started = time.monotonic()
    require(process.wait() == 0, "the unbroken run failed")
    return started - start, time.monotonic() - started


def run_with_kills(arguments, directory, timing, chance, tally):
    starting, running = timing
    reached = -1
    while True:
        # Starting takes longest, so most kills are aimed past it, at the saving.
        early = chance.random() < 0.2
        patience = chance.uniform(0, starting) if early else float("inf")
        process = start_and_wait_for_a_file(arguments, directory, patience)
        if tally["kills"] < arguments.kills:
            time.sleep(0 if early else chance.uniform(0, running / 10))
            process.kill()
        if process.wait() != -signal.SIGKILL:
            require(process.returncode == 0, f"resuming ended with status {process.returncode}")
            return
        tally["kills"] += 1
        tally["left a file half written"] += not early and any(directory.glob(".*.tmp"))
        before, reached = reached, latest_step(directory)
        require(reached >= before, f"step {before} was saved, and now the latest is {reached}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", default="gym:Ant-v5")
    for option, default in {"kills": 200, "steps": 1000, "every": 5, "seed": 0}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    parser.add_argument("--share", action="store_true", help="in a shared directory")
    arguments = parser.parse_args()
    chance, tally = random.Random(arguments.seed), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        timing = run_unbroken(arguments, Path(scratch, "unbroken"))
        expected = final_bytes(Path(scratch, "unbroken"))
        while tally["kills"] < arguments.kills:
            directory = Path(tempfile.mkdtemp(dir=scratch))
            run_with_kills(arguments, directory, timing, chance, tally)
            require(final_bytes(directory) == expected, "it ended unlike the unbroken run")
            tally["runs ended with the same bytes"] += 1
    print(", ".join(f"{count} {what}" for what, count in tally.items()))


if __name__ == "__main__":
    main()
