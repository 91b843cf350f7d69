"""Runs a program unbroken, and then killed at random moments until it ends.

The program gets its directory of checkpoints as its first argument. Each of its lives is a fork
of a process that has only imported the libraries, which takes longer than these small runs do.
"""

import contextlib
import json
import os
import random
import runpy
import signal
import subprocess
import sys
import traceback
import warnings
from pathlib import Path

import simsnap

ROOT = Path(__file__).parent.parent
KILLS = 3


def lives_of(folder, program, cases, preload, env=()):
    """For each list of arguments: what the unbroken run printed, and what each life did."""
    job = json.dumps([str(folder), str(ROOT / program), cases, preload])
    env = {**os.environ, "OMP_NUM_THREADS": "1", **dict(env)}
    command = [sys.executable, "-m", "tests.killing", job]
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    return json.loads(done.stdout.splitlines()[-1])


def _kill_after_next_checkpoint(seconds):
    """The default action of SIGPROF ends a process as SIGKILL does, and it counts CPU time."""

    def on_event(event, arguments):
        is_checkpoint = event == "os.rename" and str(arguments[1]).endswith(".simsnap")
        if is_checkpoint and not signal.getitimer(signal.ITIMER_PROF)[0]:
            signal.setitimer(signal.ITIMER_PROF, seconds)

    sys.addaudithook(on_event)


def _live(program, directory, arguments, seconds):
    """The lines that one life prints. If it ends, the last is the CPU time since its first save."""
    log = Path(f"{directory}.log")
    if (pid := os.fork()) == 0:
        _run(program, [directory, *arguments], log, seconds)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    # Stable-Baselines3's forked workers outlive a killed parent, and hold its pipes open.
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    assert status in (0, -signal.SIGPROF), f"{arguments} ended with {status}"
    return log.read_text().splitlines()


def _run(program, arguments, log, seconds):
    try:
        os.setpgid(0, 0)
        sys.stdout, sys.argv = log.open("w"), [program, *arguments]
        _kill_after_next_checkpoint(seconds)
        runpy.run_path(program, run_name="__main__")
        print(seconds - signal.setitimer(signal.ITIMER_PROF, 0)[0], flush=True)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def main(folder, program, cases, preload):
    warnings.simplefilter("error", simsnap.InexactWarning)
    for module in preload:
        __import__(module)
    results = []
    for index, arguments in enumerate(cases):
        *unbroken, seconds = _live(program, f"{folder}/{index}-unbroken", arguments, 1e4)
        directory = f"{folder}/{index}-killed"
        limits = [random.uniform(0.02, 0.5 / KILLS) * float(seconds) for _ in range(KILLS)]
        lives = [_live(program, directory, arguments, limit) for limit in limits]
        results.append([unbroken, [*lives, _live(program, directory, arguments, 1e4)[:-1]]])
    print(json.dumps(results))


def assert_resumes(unbroken, lives):
    """The program prints where it starts, and at its end a digest of its weights."""
    assert unbroken[0].endswith(" 0") and unbroken[-1].startswith("weights "), unbroken
    assert lives[0] == unbroken[:1], f"the first life was not cut short: {lives}"
    assert not lives[-1][0].endswith(" 0"), f"the last life started anew: {lives}"
    assert lives[-1][-1] == unbroken[-1], f"{lives} should end as {unbroken}"


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
