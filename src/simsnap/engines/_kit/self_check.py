"""Proves a tier on a build that our tests have never seen.

A small scene is run, saved, disturbed, restored and compared. That happens in a new process, so
that a build with another memory layout cannot crash or disturb the user's program.
"""

from __future__ import annotations

import importlib
import os
import subprocess
import sys

import simsnap
from simsnap.engines._kit.gate import CheckScene, Unconfirmed, explain
from simsnap.formats import dumps, loads

_SAVE_AT, _COMPARED, _DETOUR_FROM = 40, 60, 1000
_TIME_LIMIT = 300
_FAILED = "simsnap self-check failed: "
_PROGRAM = f"import sys; sys.path[:] = sys.argv[4:]; import {__name__} as m; m.main(*sys.argv[1:4])"


def run_in_new_process(module: str, tier: str, build: str = "") -> None:
    """Raise Unconfirmed unless the gate in `module` is exact at `tier`."""
    command = [sys.executable, "-c", _PROGRAM, module, tier, build, *map(os.fspath, sys.path)]
    try:
        child = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Unconfirmed(f"its self-check did not end in {_TIME_LIMIT} seconds") from None
    if child.returncode != 0:
        _, found, reason = child.stdout.rpartition(_FAILED)
        ending = f"its self-check ended with status {child.returncode}"
        raise Unconfirmed(reason.strip().partition("\n")[0] if found else ending)


def check(scene: CheckScene) -> None:
    """Raise Unconfirmed unless the scene restores exactly, in memory and from a file."""

    def run(sim: object, start: int, count: int) -> list[bytes]:
        return [scene.step(sim, t) for t in range(start, start + count)]

    never_saved = run(scene.build(), 0, _SAVE_AT + _COMPARED)[_SAVE_AT:]
    sim = scene.build()
    run(sim, 0, _SAVE_AT)
    snap = simsnap.save(sim)
    run(sim, _DETOUR_FROM, _COMPARED)
    if run(sim, _SAVE_AT, _COMPARED) == never_saved:
        raise Unconfirmed("its self-check proves nothing, as the scene repeats without a restore")
    for way, target, source in (
        ("in memory", sim, snap),
        ("from a file", scene.build(), loads(dumps(snap))),
    ):
        simsnap.restore(target, source)
        if run(target, _SAVE_AT, _COMPARED) != never_saved:
            raise Unconfirmed(f"a test scene went on differently after a restore {way}")


def main(module: str, tier: str, build: str = "") -> None:
    """The new process."""
    try:
        compat = importlib.import_module(module)
        gate = compat.gate_for(build) if build else compat.GATE
        gate.assume(tier)
        check(gate.scene())
    except Exception as error:
        print(_FAILED + explain(error), flush=True)
        sys.exit(1)
