"""The checks of `simsnap.verify`, in order, and the search for the cause if one fails."""

from __future__ import annotations

import contextlib
import statistics
import tempfile
import time
from collections.abc import Generator
from pathlib import Path

from simsnap.capture.restore import restore
from simsnap.checking import causes, reference_state
from simsnap.checking.detours import offered_by
from simsnap.checking.diff import diff
from simsnap.checking.observe import differences
from simsnap.checking.report import Check, Findings
from simsnap.checking.subprocess_run import NewProcess
from simsnap.checking.trial import Trial

_FILES = {"new process, binary file": "run.simsnap", "new process, JSON file": "run.json"}
_TIMED_ROUNDS = 21
_TIMED_SECONDS = 2.0


def run_checks(trial: Trial, report: Findings, *, every_step: bool, in_new_process: bool) -> None:
    """Fill `report`. The checks stop at the first that diverges."""
    new_process = NewProcess(trial) if in_new_process else None
    _record(trial, report)
    with contextlib.closing(_checks(trial, report, new_process, every_step)) as checks:
        for check in checks:
            report.checks.append(check)
            if not check.exact:
                break
    report.notes += trial.detour_failures.values()
    if not report.exact:
        _explain(trial, report, new_process)
    if trial.mode_changes and report.exact:
        report.notes.append(f"floating-point mode: {trial.mode_changes[0]}; restore refuses that")


def _record(trial: Trial, report: Findings) -> None:
    trial.record()
    first, *rest = trial.reference
    if not any(differences(first, each) for each in rest):
        report.notes.append("step always returns the same, so the whole state was compared")
        trial.watch_tree = True
        trial.record()


def _checks(
    trial: Trial, report: Findings, new_process: NewProcess | None, every_step: bool
) -> Generator[Check, None, None]:
    yield trial.repeated()
    yield trial.saving()
    with tempfile.TemporaryDirectory(prefix="simsnap-") as folder:
        files = {name: Path(folder, file) for name, file in _FILES.items()}
        _measure(trial, report, list(files.values())[: None if new_process else 1])
        report.detours = list(dict.fromkeys(each.name for each in trial.detours))
        yield trial.restored()
        if every_step:
            yield trial.every_step()
        for name, file in files.items():
            if new_process:
                yield new_process.run(Trial.from_file, name, str(file))


def _measure(trial: Trial, report: Findings, files: list[Path]) -> None:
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


def _explain(trial: Trial, report: Findings, new_process: NewProcess | None) -> None:
    reference_state.find(trial, report, new_process)
    failed = report.checks[-1]
    if report.expected is not None and failed.state is not None:
        report.differences = diff(report.expected, failed.state)
    if len(report.checks) == 1:
        report.deterministic = False
        report.causes = causes.of_unequal_runs(trial, report.differences)
    elif new_process and failed.name in _FILES:
        report.causes = causes.of_unequal_processes(trial, new_process)
        report.deterministic = not report.causes
    report.causes = (
        report.causes
        or causes.of_incomplete_restore(trial, failed.detour, new_process)
        or causes.unexplained(failed.state)
    )
