"""The page for `verify --report`."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable

from simsnap.model.snapshot import Snapshot
from simsnap.viewer.page import write_page
from simsnap.viewer.recording import Frame


def write_report(
    path: str | os.PathLike[str],
    *,
    title: str,
    errors: Iterable[tuple[int, float]],
    first_divergence: int | None,
    expected: Snapshot | None,
    found: Snapshot | None,
    notes: Iterable[str],
    step: int | None = None,
) -> None:
    """Write the error's growth, and the two runs' snapshots one over the other.

    `errors` pairs steps with their largest absolute error. The snapshots are those at
    `step`, by default at `first_divergence`.
    """
    # JSON has no infinity: null marks an error that no number measures.
    growth = [(int(step), float(error) if math.isfinite(error) else None) for step, error in errors]
    step = first_divergence if step is None else step
    labelled = {"expected": expected, "found": found}
    frames = [Frame(each, step, label) for label, each in labelled.items() if each is not None]
    report = {"errors": growth, "firstDivergence": first_divergence, "notes": list(notes)}
    write_page(path, title, frames, len(frames), {"report": report})
