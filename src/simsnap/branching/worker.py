"""What a worker process does, wherever it runs."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.model import paths
from simsnap.model.snapshot import Snapshot
from simsnap.model.tree import EXCLUDED
from simsnap.platform.pickling import Failure, pack_reply


@dataclass(frozen=True)
class Outcome:
    """The pickled results of a batch, up to the rollout that failed if one did."""

    results: list[bytes]
    failure: Failure | None
    seconds: float


_job: tuple[Any, Snapshot, Callable[[Any, Any], Any]]


def start(build: Callable[[], Any], snap: Snapshot, rollout: Callable[[Any, Any], Any]) -> None:
    global _job
    sim = build()
    restore(sim, snap)
    # A snapshot taken here restores from memory, which is far faster than from the tree.
    _job = sim, save(sim, exclude=_excluded(snap)), rollout


def run(inputs: list[Any]) -> Outcome:
    sim, snap, rollout = _job
    results, failure, started = [], None, time.perf_counter()
    try:
        for each in inputs:
            restore(sim, snap)
            # Pickled at once: a result may be a view of state that the next restore overwrites.
            results.append(pack_reply(rollout(sim, each)))
    except (Exception, SystemExit) as error:
        failure = Failure.of(error)
    return Outcome(results, failure, time.perf_counter() - started)


def _excluded(snap: Snapshot) -> list[str]:
    return [
        f"{path}.{name}"
        for path, node in paths.walk(snap.root)
        for name, leaf in paths.leaves(node).items()
        if leaf.type == EXCLUDED
    ]
