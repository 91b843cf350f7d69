"""`simsnap.save`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from simsnap.capture import exclusion, implied, unknown_objects
from simsnap.capture._native import Capture
from simsnap.capture.captured_snapshot import CapturedSnapshot
from simsnap.capture.live.walk import add_error_path, capture_graph, refuse_root
from simsnap.capture.object_graph import ObjectGraph
from simsnap.model.snapshot import Snapshot


def save(sim: Any, exclude: Iterable[str | type] = ()) -> Snapshot:
    """Take a snapshot of a simulation, without disturbing it.

    Args:
        sim: An environment, an engine's object, or any object, dict or list that holds those
            beside your own state.
        exclude: Paths, such as `"/agent/replay"`, and classes to leave out. A restore leaves those
            places, and the instances of those classes, as they then are.

    Returns:
        A snapshot that never changes. It keeps the simulation's objects alive.

    Raises:
        UnsupportedError: Something in `sim` cannot be captured. The message has its path.
        PathError: A path in `exclude` leads nowhere.

    Examples:
        >>> import simsnap
        >>> snap = simsnap.save({"time": 1.5, "log": []}, exclude=["/log"])
        >>> snap["/.time"]
        1.5
    """
    if not exclude:
        capture = Capture()
        try:
            is_settled = capture.save(sim, (), ())
        except Exception as error:
            raise add_error_path(error, capture, "saving")  # noqa: B904
        if is_settled:
            return CapturedSnapshot(sim, capture, ())
        return _settled(sim, capture, ())
    exclude = exclusion.as_tuple(exclude)
    return _settled(sim, capture_graph(sim, exclusion.find(sim, exclude, must_exist=True)), exclude)


def _settled(sim: Any, capture: Capture, exclude: tuple[str | type, ...]) -> Snapshot:
    if capture.empty:
        refuse_root(sim)
    if capture.doubtful:
        graph = ObjectGraph(capture)
        if unknown_objects.adopted(graph):
            capture = capture_graph(sim, exclusion.find(sim, exclude, must_exist=True))
            graph = ObjectGraph(capture)
        unknown_objects.settle(graph)
    if not capture.has_engine:
        implied.warn_of_caller_s_engine()
    return CapturedSnapshot(sim, capture, exclude)
