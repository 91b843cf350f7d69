"""`simsnap.verify`."""

from __future__ import annotations

import contextlib
import statistics
import tempfile
import time
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any

from simsnap.capture.restore import restore
from simsnap.checking import causes, expected
from simsnap.checking.detours import offered_by
from simsnap.checking.diff import diff
from simsnap.checking.observe import differences
from simsnap.checking.report import Check, Report
from simsnap.checking.subprocess_run import Elsewhere
from simsnap.checking.trial import Trial
from simsnap.model.errors import SnapshotError
from simsnap.targets import baseline as baselines
from simsnap.targets.target import Detour, Recipe

_FILES = {"new process, binary file": "run.simsnap", "new process, JSON file": "run.json"}
_OTHER_INPUTS = Detour("other inputs", lambda sim, snap: None, then_steps=True)
_TIMED_ROUNDS = 21
_TIMED_SECONDS = 2.0


def verify(
    build: Callable[[], Any],
    step: Callable[[Any, int], Any],
    steps: int = 300,
    *,
    save_at: int | None = None,
    exclude: Iterable[str | type] = (),
    every_step: bool = False,
    new_process: bool = True,
    baseline: bool = False,
    detours: Iterable[Callable[[Any], object] | Detour] = (),
) -> Report:
    """Check that a simulation restores bit for bit, and if not, find out why.

    `build()` makes it. `step(sim, t)` advances it, for `t` below `steps`, and returns what to
    compare. The snapshot is taken before step `save_at`, by default a quarter of the way in.
    `every_step` also rolls back at each step; `baseline` also tries the engine's own recipe.

    Between a save and its restore, the run is led astray: by steps out of turn, by `reset()` on
    what has one, by destroying and creating bodies, and by each `detour(sim)` in `detours`.
    """
    save_at = steps // 4 if save_at is None else save_at
    if not 0 <= save_at < steps:
        raise SnapshotError(f"cannot save at step {save_at} of a run of {steps} steps")
    exclude = (exclude,) if isinstance(exclude, str | type) else tuple(exclude)
    own = map(_own_detour, [detours] if callable(detours) else detours)
    trial = Trial(build, step, steps, save_at, exclude, (_OTHER_INPUTS, *own))
    elsewhere = Elsewhere(trial) if new_process else None
    report = Report(steps, save_at)
    _record(trial, report)
    with contextlib.closing(_checks(trial, report, elsewhere, every_step)) as checks:
        for check in checks:
            report.checks.append(check)
            if not check.exact:
                break
    report.notes += trial.setbacks.values()
    if not report.exact:
        _explain(trial, report, elsewhere)
    if trial.mode_changes and report.exact:
        report.notes.append(f"floating-point mode: {trial.mode_changes[0]}; restore refuses that")
    if baseline and report.deterministic:
        _try_baseline(trial, report)
    return report


def _own_detour(function: Callable[[Any], object] | Detour) -> Detour:
    if isinstance(function, Detour):
        return function
    name = getattr(function, "__name__", "detour")
    return Detour(f"{name}(sim)", lambda sim, snap: function(sim), required=True)


def _record(trial: Trial, report: Report) -> None:
    trial.record()
    first, *rest = trial.reference
    if not any(differences(first, each) for each in rest):
        report.notes.append("step always returns the same, so the whole state was compared")
        trial.watch_tree = True
        trial.record()


def _checks(
    trial: Trial, report: Report, elsewhere: Elsewhere | None, every_step: bool
) -> Generator[Check, None, None]:
    yield trial.repeated()
    yield trial.saving()
    with tempfile.TemporaryDirectory(prefix="simsnap-") as folder:
        files = {name: Path(folder, file) for name, file in _FILES.items()}
        _measure(trial, report, list(files.values())[: None if elsewhere else 1])
        report.detours = list(dict.fromkeys(each.name for each in trial.detours))
        yield trial.restored()
        if every_step:
            yield trial.every_step()
        for name, file in files.items():
            if elsewhere:
                yield elsewhere.run(Trial.from_file, name, str(file))


def _measure(trial: Trial, report: Report, files: list[Path]) -> None:
    """Find the detours, write the files, and time saves and restores with a step between them."""
    with trial.built(trial.save_at) as sim:
        snap = trial.save(sim)
        trial.detours += tuple(offered_by(snap))
        for file in files:
            snap.write(file)
        report.snapshot_bytes, report.engines = files[0].stat().st_size, snap.origin.engines
        report.expected = trial.state(sim)
        saves: list[float] = []
        restores: list[float] = []
        deadline = time.monotonic() + _TIMED_SECONDS
        while len(saves) < _TIMED_ROUNDS and time.monotonic() < deadline and not trial.mode_changes:
            start = time.perf_counter()
            snap = trial.save(sim)
            saves.append(time.perf_counter() - start)
            trial.step(sim, trial.save_at)
            start = time.perf_counter()
            restore(sim, snap)
            restores.append(time.perf_counter() - start)
    if saves:
        report.save_seconds, report.restore_seconds = map(statistics.median, (saves, restores))


def _explain(trial: Trial, report: Report, elsewhere: Elsewhere | None) -> None:
    expected.find(trial, report, elsewhere)
    failed = report.checks[-1]
    if report.expected is not None and failed.state is not None:
        report.differences = diff(report.expected, failed.state)
    if len(report.checks) == 1:
        report.deterministic = False
        report.causes = causes.of_unequal_runs(trial, report.differences)
    elif elsewhere and failed.name in _FILES:
        report.causes = causes.of_unequal_processes(trial, elsewhere)
        report.deterministic = not report.causes
    report.causes = (
        report.causes
        or causes.of_incomplete_restore(trial, failed.detour, elsewhere)
        or causes.unseen(failed.state)
    )


def _try_baseline(trial: Trial, report: Report) -> None:
    with trial.built() as sim:
        recipe: Recipe = baselines.recipe(sim) or baselines.DEEPCOPY
    try:
        report.baseline = trial.in_memory(recipe)
    except Exception as error:
        report.notes.append(f"the baseline ({recipe.name}) failed: {type(error).__name__}: {error}")
