"""`simsnap.save`."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Iterable
from typing import Any

from simsnap.capture import _native, exclusion, unknown
from simsnap.capture._native import Capture, Kind
from simsnap.capture.failure import located
from simsnap.capture.naming import name_of
from simsnap.capture.outline import Outline
from simsnap.model.errors import SnapshotError, UnsupportedError
from simsnap.model.snapshot import Origin, Snapshot
from simsnap.model.tree import Node

# A tree shares no memory with other snapshots, so only the last few decoded are kept.
_KEPT_TREES = 4
_decoded_lately: deque[weakref.ref[CapturedSnapshot]] = deque()


class CapturedSnapshot(Snapshot):
    """A snapshot of live objects. Its tree is built when someone reads it."""

    __slots__ = ("_capture", "_exclude", "_sim")

    def __init__(self, sim: Any, capture: Capture, exclude: tuple[str, ...]) -> None:
        self._sim = sim
        self._capture = capture
        self._exclude = exclude

    def _decoded(self, *, for_file: bool = False) -> tuple[Node, Origin]:
        contents: tuple[Node, Origin] | None = getattr(self, "_contents", None)
        if contents is not None:
            return contents
        from simsnap.capture.portable.writer import write_tree

        root, origin, is_whole = write_tree(self._capture, for_file=for_file)
        if is_whole:
            self._contents = root, origin
            _decoded_lately.append(weakref.ref(self))
            if len(_decoded_lately) > _KEPT_TREES and (oldest := _decoded_lately.popleft()()):
                oldest._contents = None  # type: ignore[assignment]
        return root, origin


def save(sim: Any, exclude: Iterable[str] = ()) -> Snapshot:
    """Take a snapshot of `sim` without disturbing it.

    `exclude` lists paths, such as `"/agent/replay"`, that a restore leaves as they then are.
    """
    if not exclude:
        capture = Capture()
        try:
            if capture.save(sim, ()):
                return CapturedSnapshot(sim, capture, ())
        except Exception as error:
            raise locate(error, capture, "saving")  # noqa: B904  (`locate` sets the cause)
        return _settled(sim, capture, ())
    patterns = (exclude,) if isinstance(exclude, str) else tuple(exclude)
    return _settled(sim, take(sim, exclusion.places(sim, patterns, must_exist=True)), patterns)


def _settled(sim: Any, capture: Capture, exclude: tuple[str, ...]) -> Snapshot:
    if capture.empty:
        _refuse_root(sim)
    if capture.doubtful:
        outline = Outline(capture)
        if unknown.adopted(outline):
            capture = take(sim, exclusion.places(sim, exclude, must_exist=True))
            outline = Outline(capture)
        unknown.settle(outline)
    return CapturedSnapshot(sim, capture, exclude)


def take(sim: Any, excluded: Iterable[exclusion.Place]) -> Capture:
    """Walk `sim`. Unknown objects are passed over, for the caller to refuse."""
    capture = Capture()
    skipped = tuple(p.value for p in excluded if id(p.value) not in p.ancestors) if excluded else ()
    try:
        capture.save(sim, skipped)
    except Exception as error:
        raise locate(error, capture, "saving")  # noqa: B904  (`locate` sets the cause)
    if capture.empty:
        _refuse_root(sim)
    for place in excluded:
        capture.exclude(place.parent, place.is_attribute, place.key)
    return capture


def locate(error: Exception, capture: Capture, doing: str) -> SnapshotError:
    """`error`, with the path of the object that the native walk was working on."""
    entries = Outline(capture, complete=False).entries
    path = entries[capture.current].path if capture.current < len(entries) else "/"
    return located(error, path, doing)


def _refuse_root(sim: Any) -> None:
    reason = "is not state" if _native.rule_for(sim).kind == Kind.ALONE else "cannot change"
    raise UnsupportedError(
        f"a {name_of(type(sim))} {reason}; pass the object, dict or list that holds the state", "/"
    )
