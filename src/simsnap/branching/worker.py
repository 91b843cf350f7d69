"""What a worker process does, wherever it runs."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simsnap.branching.thread_counts import ThreadCounts
from simsnap.capture import exclusion
from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.capture.tree.members import SavedTree
from simsnap.formats import loads
from simsnap.model.snapshot import Snapshot
from simsnap.platform.pickling import Failure, pack_reply

Rollout = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Outcome:
    """The pickled results of a batch, up to the rollout that failed if one did."""

    results: list[bytes]
    failure: Failure | None
    seconds: float


_sim: Any
_snap: Snapshot
_rollout: Rollout
_kept: Rollout


def start(build: bytes, counts: ThreadCounts) -> None:
    global _sim
    # Before unpickling, which imports libraries, and after it.
    counts.apply()
    function = pickle.loads(build)
    counts.apply()
    _sim = function()


def prepare(file: bytes | None, rollout: bytes, counts: ThreadCounts) -> None:
    """Without a file, the snapshot is the same as last time."""
    global _snap, _rollout
    _rollout = pickle.loads(rollout)
    counts.apply()
    if file is not None:
        snap = loads(file)
        restore(_sim, snap)
        excluded = SavedTree(snap.root).excluded_paths()
        # A snapshot taken here restores in place, which is far faster than from the tree.
        _snap = save(_sim, [path for path in excluded if exclusion.leads_somewhere(_sim, path)])


def run(inputs: list[Any]) -> Outcome:
    results, failure, started = [], None, time.perf_counter()
    try:
        for each in inputs:
            restore(_sim, _snap)
            # Pickled at once: a result may be a view of state that the next restore overwrites.
            results.append(pack_reply(_rollout(_sim, each)))
    except (Exception, SystemExit) as error:
        failure = Failure.of(error)
    return Outcome(results, failure, time.perf_counter() - started)


def build_and_keep(build: Callable[[], Any], rollout: Rollout) -> Any:
    """A `build` that brings its rollout along, for `kept_rollout`."""
    global _kept
    _kept = rollout
    return build()


def kept_rollout(sim: Any, given: Any) -> Any:
    return _kept(sim, given)
