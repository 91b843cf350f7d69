"""`simsnap.save`."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Iterable
from typing import Any

from simsnap.capture import _native, exclusion, implied, unknown
from simsnap.capture._native import Capture, Kind
from simsnap.capture.failure import located
from simsnap.capture.naming import name_of
from simsnap.capture.outline import Outline
from simsnap.model.errors import UnsupportedError
from simsnap.model.snapshot import Origin, Snapshot
from simsnap.model.tree import Node

# A tree shares no memory with other snapshots, so only the last few decoded are kept.
_KEPT_TREES = 4
_decoded_lately: deque[weakref.ref[CapturedSnapshot]] = deque()


class CapturedSnapshot(Snapshot):
    """A snapshot of live objects. Its tree is built when someone reads it."""

    __slots__ = ("_capture", "_exclude", "_sim")

    def __init__(self, sim: Any, capture: Capture, exclude: tuple[str | type, ...]) -> None:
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


def save(sim: Any, exclude: Iterable[str | type] = ()) -> Snapshot:
    """Take a snapshot of `sim` without disturbing it.

    `exclude` lists paths, such as `"/agent/replay"`, and classes. A restore leaves those places,
    and the instances of those classes, as they then are.
    """
    if not exclude:
        capture = Capture()
        try:
            is_settled = capture.save(sim, (), ())
        except Exception as error:
            raise locate(error, capture, "saving")  # noqa: B904  (`locate` sets the cause)
        if is_settled and capture.has_engine:
            return CapturedSnapshot(sim, capture, ())
        return _settled(sim, capture, ())
    exclude = exclusion.as_tuple(exclude)
    return _settled(sim, take(sim, exclusion.find(sim, exclude, must_exist=True)), exclude)


def _settled(sim: Any, capture: Capture, exclude: tuple[str | type, ...]) -> Snapshot:
    if capture.empty:
        _refuse_root(sim)
    if capture.doubtful:
        outline = Outline(capture)
        if unknown.adopted(outline):
            capture = take(sim, exclusion.find(sim, exclude, must_exist=True))
            outline = Outline(capture)
        unknown.settle(outline)
    if not capture.has_engine:
        implied.warn_of_caller_s_engine()
    return CapturedSnapshot(sim, capture, exclude)


def take(sim: Any, excluded: exclusion.Exclusions | tuple[()]) -> Capture:
    """Walk `sim`. Unknown objects are passed over, for the caller to refuse."""
    capture = Capture()
    places, classes = excluded or exclusion.NOTHING
    skipped = tuple(place.value for place in places if id(place.value) not in place.ancestors)
    try:
        capture.save(sim, skipped, classes)
    except Exception as error:
        raise locate(error, capture, "saving")  # noqa: B904  (`locate` sets the cause)
    if capture.empty:
        _refuse_root(sim)
    for place in places:
        capture.exclude(place.parent, place.is_attribute, place.key)
    return capture


def locate(error: Exception, capture: Capture, doing: str) -> Exception:
    """`error`, with the path of the object that the native walk was working on."""
    entries = Outline(capture, complete=False).entries
    path = entries[capture.current].path if capture.current < len(entries) else "/"
    return located(error, path, doing)


def _refuse_root(sim: Any) -> None:
    reason = "is not state" if _native.rule_for(sim).kind == Kind.ALONE else "cannot change"
    raise UnsupportedError(
        f"a {name_of(type(sim))} {reason}; pass the object, dict or list that holds the state", "/"
    )
