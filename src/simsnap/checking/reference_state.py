"""The state of the run that was never saved, at the step where another diverged from it.

That run cannot be saved as it goes, so it is made again. It may not come out the same, if `build`
leaves a global as it is, say; and the state of another run must not pass for it.
"""

from __future__ import annotations

import contextlib
from dataclasses import replace

from simsnap.checking.report import Findings
from simsnap.checking.subprocess_run import NewProcess
from simsnap.checking.trial import Trial
from simsnap.model.errors import SnapshotError

_MOST_PAIRS = 3


def find(trial: Trial, report: Findings, new_process: NewProcess | None) -> None:
    """Set `report.expected`, from a run whose results are the report's."""
    failed = report.checks[-1]
    t = failed.first_divergence
    assert t is not None
    report.expected = None
    if failed.state is None:
        return
    report.expected = trial.reference_state(t)
    if report.expected is None and new_process:
        with contextlib.suppress(SnapshotError):
            report.expected = new_process.run(Trial.reference_state, t)
    if report.expected is None and len(report.checks) == 1:
        with contextlib.suppress(SnapshotError):
            _compare_new_runs(trial, report, t)
    if report.expected is None:
        report.notes.append("the first run could not be made again, so its state is not shown")


def _compare_new_runs(trial: Trial, report: Findings, t: int) -> None:
    """No two runs are alike, so any two will do. The first is saved only after step `t`."""
    for _ in range(_MOST_PAIRS):
        again = replace(trial)
        state = again.record(state_after=t)
        check = again.repeated()
        if check.first_divergence == t:
            report.checks[-1], report.expected = check, state
        if check.first_divergence in (t, None):
            return
        t = check.first_divergence or 0
