"""Makes it cheap to restore one snapshot into another instance again and again.

After the second such restore the instance itself is saved, and later ones restore that in place.
A single restore, as when a run resumes, keeps nothing.
"""

from __future__ import annotations

import weakref
from typing import Any

from simsnap.capture import exclusion
from simsnap.capture.captured_snapshot import CapturedSnapshot
from simsnap.capture.live.walk import capture_graph
from simsnap.model.snapshot import Snapshot

_MOST_PAIRS = 8
# By the ids of the snapshot and the instance. An entry goes when its snapshot does.
_seen: dict[tuple[int, int], tuple[weakref.ref[Snapshot], CapturedSnapshot | None]] = {}


def equivalent(sim: Any, snap: Snapshot) -> CapturedSnapshot | None:
    """A snapshot of `sim` itself that has the state of `snap`."""
    own = _seen.get((id(snap), id(sim)), (None, None))[1]
    return own if own is not None and own._sim is sim else None


def note(sim: Any, snap: Snapshot, exclude: tuple[str | type, ...]) -> None:
    """Called when `sim` has just taken the state of `snap`."""
    key, own = (id(snap), id(sim)), None
    if _seen.pop(key, None) is not None:
        capture = capture_graph(sim, exclusion.find_again(sim, exclude))
        own = None if capture.doubtful else CapturedSnapshot(sim, capture, exclude)
    _seen[key] = weakref.ref(snap, lambda _: _seen.pop(key, None)), own
    if len(_seen) > _MOST_PAIRS:
        _seen.pop(list(_seen)[0], None)  # noqa: RUF015  (another thread may change the dict)
