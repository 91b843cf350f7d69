"""Proves a tier on a build that our tests have never seen.

A small scene is run, saved, disturbed, restored and compared. That happens in a new process, so
that a build with another memory layout cannot crash or disturb the user's program.
"""

from __future__ import annotations

import importlib
import sys

from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.engines._kit.gate import FAILED, CheckScene, Unconfirmed, explain
from simsnap.formats import dumps, loads

_SAVE_AT, _COMPARED, _DETOUR_FROM = 40, 60, 1000


def check(scene: CheckScene) -> None:
    """Raise Unconfirmed unless the scene restores exactly, in memory and from a file."""

    def run(sim: object, start: int, count: int) -> list[bytes]:
        return [scene.step(sim, t) for t in range(start, start + count)]

    never_saved = run(scene.build(), 0, _SAVE_AT + _COMPARED)[_SAVE_AT:]
    sim = scene.build()
    run(sim, 0, _SAVE_AT)
    snap = save(sim)
    run(sim, _DETOUR_FROM, _COMPARED)
    if run(sim, _SAVE_AT, _COMPARED) == never_saved:
        raise Unconfirmed("its self-check proves nothing, as the scene repeats without a restore")
    for way, target, source in (
        ("in memory", sim, snap),
        ("from a file", scene.build(), loads(dumps(snap))),
    ):
        restore(target, source)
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
        print(FAILED + explain(error), flush=True)
        sys.exit(1)
