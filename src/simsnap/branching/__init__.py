"""Runs many futures from one snapshot, across cores or machines."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

from simsnap.branching import worker
from simsnap.branching.local import LocalPool
from simsnap.branching.schedule import Pool, RolloutError, Schedule
from simsnap.model.errors import SnapshotError
from simsnap.model.snapshot import Snapshot
from simsnap.platform.pickling import pack

from tqdm import tqdm

__all__ = ["RolloutError", "branch"]

Input = TypeVar("Input")
Result = TypeVar("Result")

_SECONDS_BEFORE_PROGRESS = 2


def branch(
    build: Callable[[], Any],
    snap: Snapshot,
    rollout: Callable[[Any, Input], Result],
    inputs: Iterable[Input],
    workers: int | None = None,
    *,
    backend: Literal["local", "ray"] = "local",
    progress: bool | None = None,
) -> list[Result]:
    """`rollout(sim, input)` for each input, each from `snap`; the results in the inputs' order.

    Each worker is a new process that calls `build()` once. By default there is one per core, of
    this machine or of the Ray cluster that `ray.init` connected to. A worker that dies is
    replaced and its work repeated. `progress` is by default shown on a terminal, for long runs.
    """
    if not isinstance(snap, Snapshot):
        raise SnapshotError(f"branch needs a snapshot, not a {type(snap).__name__}")
    for name, function in (("build", build), ("rollout", rollout)):
        if not callable(function):
            raise SnapshotError(f"`{name}` must be a function, not a {type(function).__name__}")
    if workers is not None and workers < 1:
        raise SnapshotError(f"`workers` must be 1 or more, or None for all cores, not {workers}")
    pool = _pool(backend)
    inputs = list(inputs)
    if not inputs:
        return []
    # In one pickle, so that the two functions go on sharing their globals.
    setup = pack((worker.start, (build, snap, rollout)))
    bar = tqdm(
        total=len(inputs),
        unit="rollout",
        disable=None if progress is None else not progress,
        delay=0 if progress else _SECONDS_BEFORE_PROGRESS,
    )
    with bar, contextlib.closing(pool):
        count = min(workers or pool.cores(), len(inputs))
        return Schedule(pool, pool.share(setup), inputs, count, bar.update).run()


def _pool(backend: str) -> Pool:
    if backend == "local":
        return LocalPool()
    if backend != "ray":
        raise SnapshotError(f"`backend` must be 'local' or 'ray', not {backend!r}")
    try:
        from simsnap.branching.cluster import RayPool
    except ModuleNotFoundError as error:
        raise SnapshotError("Ray is not installed; install simsnap's `ray` extra") from error
    return RayPool()
