"""The suite that every engine passes: equal bytes against a run that was never saved.

An engine's test module says `TestExact = suite([Scene(...), ...])`.
"""

import functools
import gc
import hashlib
import os
import struct
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import simsnap
from simsnap.targets import Recipe

import cloudpickle
import numpy as np
import pytest

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Scene:
    """`step(sim, t)` takes its inputs from `t` alone and returns what to compare."""

    name: str
    build: Callable
    step: Callable
    save_at: int = 40
    steps: int = 300
    #: Done to the abandoned future besides stepping it: destroy bodies, reset, edit the model.
    disturb: Callable | None = None
    #: A way to restore that must not be exact here, such as positions and velocities only.
    inexact: Recipe | None = None
    #: The files that a new process restores. JSON is slow for a model with large textures.
    files: tuple[str, ...] = ("run.simsnap", "run.json")
    #: If it holds something that exists once in a process: words of the error from `copy`.
    copy_refused: str | None = None


def as_bytes(value):
    if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        return f"{value.dtype}{value.shape}".encode() + value.tobytes()
    if isinstance(value, float):
        return struct.pack("<d", value)
    if isinstance(value, Mapping):
        return b"{" + as_bytes(list(value.items())) + b"}"
    if isinstance(value, list | tuple | np.ndarray):
        return b"[" + b",".join(map(as_bytes, value)) + b"]"
    assert value is None or isinstance(value, int | str | bytes), f"cannot compare {type(value)}"
    return repr(value).encode()


def run(scene, sim, start, count):
    """A digest of what each step returned."""
    return [
        hashlib.sha1(as_bytes(scene.step(sim, t))).hexdigest() for t in range(start, start + count)
    ]


def detour(scene, sim, which, count=25):
    run(scene, sim, 10_000 * which, count)
    if scene.disturb:
        scene.disturb(sim)
    run(scene, sim, 10_000 * which + count, 3 * which)


@functools.cache
def never_saved(scene):
    return run(scene, scene.build(), 0, scene.save_at + scene.steps + 30)


def started(scene):
    sim = scene.build()
    run(scene, sim, 0, scene.save_at)
    return sim


def first_difference(scene, digests, start):
    expected = never_saved(scene)[start : start + scene.steps]
    pairs = enumerate(zip(digests, expected, strict=True), start)
    return next((t for t, (found, wanted) in pairs if found != wanted), None)


def diverges_at(scene, sim, start):
    """The first step after `start` that differs from the run never saved, or None."""
    return first_difference(scene, run(scene, sim, start, scene.steps), start)


def continue_from_files(job):
    scene, files = cloudpickle.loads(Path(job).read_bytes())
    for file in files:
        sim = scene.build()
        simsnap.restore(sim, simsnap.read(file))
        Path(f"{file}.digests").write_text(" ".join(run(scene, sim, scene.save_at, scene.steps)))


class Conformance:
    def test_control_diverges(self, scene):
        sim = started(scene)
        saved = scene.inexact.save(sim) if scene.inexact else None
        run(scene, sim, 10_000, 25)
        if scene.inexact:
            scene.inexact.restore(sim, saved)
        assert diverges_at(scene, sim, scene.save_at) is not None

    def test_saving_disturbs_nothing(self, scene):
        sim = started(scene)
        assert simsnap.save(sim).root is not None
        digests = []
        for t in range(scene.save_at, scene.save_at + scene.steps):
            if t % 10 == 0:
                simsnap.save(sim)
            digests += run(scene, sim, t, 1)
        assert first_difference(scene, digests, scene.save_at) is None

    def test_one_snapshot_twice(self, scene):
        sim = started(scene)
        snap = simsnap.save(sim)
        for which in (1, 2):
            detour(scene, sim, which)
            simsnap.restore(sim, snap)
            assert diverges_at(scene, sim, scene.save_at) is None

    def test_several_snapshots_out_of_order(self, scene):
        sim = started(scene)
        snaps = {}
        for start in range(scene.save_at, scene.save_at + 45, 15):
            snaps[start] = simsnap.save(sim)
            run(scene, sim, start, 15)
        detour(scene, sim, 1)
        early, middle, late = snaps
        for start in (middle, early, late):
            simsnap.restore(sim, snaps[start])
            assert diverges_at(scene, sim, start) is None

    def test_second_instance(self, scene):
        snap = simsnap.save(started(scene))
        other = scene.build()
        detour(scene, other, 1)
        # The first, the second and all later restores of one snapshot each take their own way.
        expected = never_saved(scene)[scene.save_at :]
        for count in (scene.steps, 10, 10):
            simsnap.restore(other, snap)
            assert run(scene, other, scene.save_at, count) == expected[:count]

    def test_copy(self, scene):
        expected = never_saved(scene)[scene.save_at :]  # First, as it may draw on a process's seed.
        sim = started(scene)
        if scene.copy_refused:
            with pytest.raises(simsnap.UnsupportedError, match=scene.copy_refused):
                simsnap.copy(sim)
            return
        twin, start = simsnap.copy(sim), scene.save_at
        # In turns, so that anything that they share would be stepped twice.
        for t in range(10):
            assert run(scene, twin, start + t, 1) == run(scene, sim, start + t, 1) == [expected[t]]
        snap = simsnap.save(sim)
        detour(scene, twin, 1, count=5)
        simsnap.restore(twin, snap)
        detour(scene, sim, 2, count=5)
        del sim, snap
        gc.collect()
        assert diverges_at(scene, twin, start + 10) is None

    @pytest.mark.slow
    def test_new_process_from_each_format(self, scene, tmp_path):
        sim = started(scene)
        snap = simsnap.save(sim)
        detour(scene, sim, 1)  # A snapshot is written after the run has moved on.
        files = [tmp_path / name for name in scene.files]
        for file in files:
            snap.write(file)
        job = tmp_path / "job"
        job.write_bytes(cloudpickle.dumps((scene, files)))
        program = "import sys, tests.conformance as c; c.continue_from_files(sys.argv[1])"
        child = subprocess.run(
            [sys.executable, "-c", program, job],
            cwd=ROOT,
            env={**os.environ, "PYTHONHASHSEED": "random"},
            capture_output=True,
            text=True,
        )
        assert child.returncode == 0, child.stderr[-4000:]
        for file in files:
            digests = Path(f"{file}.digests").read_text().split()
            assert first_difference(scene, digests, scene.save_at) is None, file.name


def suite(scenes):
    """A test class that runs every check on every scene."""
    # The quick run takes the first scene alone, and no new process.
    marked = [
        pytest.param(scene, id=scene.name, marks=[pytest.mark.slow] if index else [])
        for index, scene in enumerate(scenes)
    ]
    return pytest.mark.parametrize("scene", marked)(type("TestExact", (Conformance,), {}))
