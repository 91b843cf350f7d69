"""`simsnap.verify`: joins the checks to the engines' own recipes and to the viewer."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable
from typing import Any

from simsnap.capture.exclusion import as_tuple
from simsnap.checking.checks import run_checks
from simsnap.checking.inputs import Detour
from simsnap.checking.report import Findings
from simsnap.checking.trial import Trial
from simsnap.model.errors import SnapshotError
from simsnap.targets.baseline import DEEPCOPY, recipe
from simsnap.viewer import page
from simsnap.viewer.recording import Frame

_OTHER_INPUTS = Detour("other inputs", lambda sim, snap: None, then_steps=True)


class Report(Findings):
    """What `verify` returns. Print it for a summary; `Findings` lists its attributes."""

    def write_page(self, path: str | os.PathLike[str], title: str = "simsnap verify") -> None:
        """Write a web page with the error's growth, and the two runs' states one over the other.

        Args:
            path: The HTML file to write.
            title: The page's heading.

        Raises:
            SnapshotError: The `view` extra is not installed, or the file cannot be written.

        Examples:
            >>> import simsnap, tempfile
            >>> report = simsnap.verify(list, list.append, steps=4, new_process=False)
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     report.write_page(f"{folder}/report.html")
        """
        last = self.checks[-1]
        step = self.save_at if self.exact else last.first_divergence
        states = {"expected": self.expected, "found": last.state}
        frames = [Frame(each, step, label) for label, each in states.items() if each is not None]
        report = {
            # JSON has no infinity: null marks an error that no number measures.
            "errors": [(t, error if math.isfinite(error) else None) for t, error in last.errors],
            "firstDivergence": last.first_divergence,
            "notes": [self.verdict, *map(str, self.causes), *self._summary()],
        }
        page.write_page(path, title, frames, len(frames), {"report": report})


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
    """Check that a simulation restores bit for bit, and if it does not, find out why.

    Runs that are saved and restored are compared with one that never was. Between a save and its
    restore, each takes a detour: steps with other inputs, a reset, bodies created and destroyed.

    Args:
        build: Makes the simulation. It is called several times.
        step: `step(sim, t)` advances it, with inputs that depend on `t` alone, and returns what to
            compare.
        steps: The length of each run.
        save_at: The step before which to save; by default a quarter of the way in.
        exclude: Paths and classes to leave out, as for `save`.
        every_step: Also save and roll back at each step.
        new_process: Also restore from files in new processes. Turn it off for functions that
            cloudpickle cannot send.
        baseline: Also try the engine's own way to save, or `deepcopy` where there is no engine.
        detours: Your own functions `detour(sim)`, each called between a save and its restore.

    Returns:
        A report with `exact`, `first_divergence` and `causes`. Print it for a summary.

    Raises:
        SnapshotError: `build`, `step` or one of your detours raised, the simulation holds
            something that cannot be saved, or `save_at` is outside the run.

    Examples:
        >>> import random, simsnap
        >>> report = simsnap.verify(lambda: random.Random(0), lambda rng, t: rng.random(), steps=20)
        >>> report.exact, report.first_divergence
        (True, None)
    """
    save_at = steps // 4 if save_at is None else save_at
    if not 0 <= save_at < steps:
        raise SnapshotError(f"cannot save at step {save_at} of a run of {steps} steps")
    own = map(_own_detour, [detours] if callable(detours) else detours)
    trial = Trial(build, step, steps, save_at, as_tuple(exclude), (_OTHER_INPUTS, *own))
    report = Report(steps, save_at)
    run_checks(trial, report, every_step=every_step, in_new_process=new_process)
    if baseline and report.deterministic:
        _try_baseline(trial, report)
    return report


def _own_detour(function: Callable[[Any], object] | Detour) -> Detour:
    if isinstance(function, Detour):
        return function
    name = getattr(function, "__name__", "detour")
    return Detour(f"{name}(sim)", lambda sim, snap: function(sim), required=True)


def _try_baseline(trial: Trial, report: Report) -> None:
    with trial.built() as sim:
        usual = recipe(sim) or DEEPCOPY
    try:
        report.baseline = trial.in_memory(usual)
    except Exception as error:
        report.notes.append(f"the baseline ({usual.name}) failed: {type(error).__name__}: {error}")
