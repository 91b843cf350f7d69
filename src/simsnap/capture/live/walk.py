"""Runs the native walk over a simulation."""

from __future__ import annotations

from typing import Any

from simsnap.capture import _native, exclusion
from simsnap.capture._native import Capture, Kind
from simsnap.capture.error_paths import located
from simsnap.capture.naming import name_of
from simsnap.capture.object_graph import ObjectGraph
from simsnap.model.errors import UnsupportedError


def capture_graph(sim: Any, excluded: exclusion.Exclusions = exclusion.NOTHING) -> Capture:
    """Walk `sim`. Unknown objects are passed over, for the caller to refuse."""
    capture = Capture()
    places, classes, _ = excluded
    skipped = tuple(place.value for place in places if id(place.value) not in place.ancestors)
    outer = exclusion.OF_THIS_WALK.set(excluded)
    try:
        capture.save(sim, skipped, classes)
    except Exception as error:
        raise add_error_path(error, capture, "saving")  # noqa: B904
    finally:
        exclusion.OF_THIS_WALK.reset(outer)
    if capture.empty:
        refuse_root(sim)
    for place in places:
        capture.exclude(place.parent, place.is_attribute, place.key)
    return capture


def add_error_path(error: Exception, capture: Capture, doing: str) -> Exception:
    """`error`, with the path of the object that the native walk was working on."""
    graph = ObjectGraph(capture, complete=False)
    current = graph.capture.current
    path = graph.entries[current].path if current < len(graph.entries) else "/"
    return located(error, path, doing)


def refuse_root(sim: Any) -> None:
    """Raise for a simulation in which the walk found nothing to capture."""
    reason = "is not state" if _native.rule_for(sim).kind == Kind.ALONE else "cannot change"
    raise UnsupportedError(
        f"a {name_of(type(sim))} {reason}; pass the object, dict or list that holds the state", "/"
    )
