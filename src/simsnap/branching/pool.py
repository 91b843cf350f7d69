"""`simsnap.Pool` and `simsnap.branch`."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

from simsnap.branching import worker
from simsnap.branching.job import Job
from simsnap.branching.local import LocalBackend
from simsnap.branching.scheduler import Backend, Scheduler
from simsnap.branching.thread_counts import ThreadCounts
from simsnap.formats import dumps
from simsnap.model.errors import SnapshotError
from simsnap.model.snapshot import Snapshot
from simsnap.platform.pickling import pack

from tqdm import tqdm

Input = TypeVar("Input")
Result = TypeVar("Result")

_SECONDS_BEFORE_PROGRESS = 2


class Pool:
    """Worker processes that each build the simulation once, and then run rollouts on request.

    Use it as a context manager, or call `close`.

    Args:
        build: Makes the simulation. Each worker calls it once.
        workers: How many. By default there is one for each core of this machine, or of the cluster.
        backend: `"ray"` starts them on the cluster that `ray.init` connected to.
        timeout: The seconds that one rollout may take, unless `branch` is given another limit.

    Raises:
        SnapshotError: `build` raised or keeps crashing, or Ray has no free CPU.

    Examples:
        >>> import simsnap
        >>> with simsnap.Pool(lambda: {"x": 0}, workers=2) as pool:
        ...     for x in (10, 20):
        ...         pool.branch(simsnap.save({"x": x}), lambda sim, dx: sim["x"] + dx, [1, 2, 3])
        [11, 12, 13]
        [21, 22, 23]
    """

    def __init__(
        self,
        build: Callable[[], Any],
        workers: int | None = None,
        *,
        backend: Literal["local", "ray"] = "local",
        timeout: float | None = None,
    ) -> None:
        _check(workers, timeout, build=build)
        self._timeout, self._lock = timeout, threading.Lock()
        #: The last snapshot, with the file that the workers were sent of it.
        self._sent: tuple[weakref.ref[Snapshot], bytes] | None = None
        processes = _backend(backend)
        start = pack((worker.start, (pack(build), ThreadCounts.here())))
        self._scheduler = Scheduler(processes, start, workers or processes.cores())
        self._closer = weakref.finalize(self, processes.close)
        try:
            self._scheduler.start()
        except BaseException:
            self.close()
            raise

    def branch(
        self,
        snap: Snapshot,
        rollout: Callable[[Any, Input], Result],
        inputs: Iterable[Input],
        *,
        timeout: float | None = None,
        progress: bool | None = None,
    ) -> list[Result]:
        """Run `rollout(sim, input)` for each input, each time starting from `snap`.

        A worker that dies is replaced, and its rollouts are run again. The pool can still be used
        after an error.

        Args:
            snap: A snapshot of a simulation that `build` made.
            rollout: Steps the simulation and returns a result that can be pickled.
            inputs: One for each rollout.
            timeout: The seconds that one rollout may take; by default the pool's limit, if any.
            progress: Whether to show a progress bar. By default a long run on a terminal has one.

        Returns:
            The results in the order of the inputs, with the same bytes as a plain loop gives.

        Raises:
            RolloutError: A rollout raised, ran past `timeout`, or killed three workers.
            SnapshotError: The snapshot does not fit, or the pool is closed.

        Examples:
            >>> import simsnap
            >>> with simsnap.Pool(lambda: [0], workers=1) as pool:
            ...     pool.branch(simsnap.save([5]), lambda sim, n: sim.pop() * n, [1, 2], timeout=60)
            [5, 10]
        """
        _check(None, timeout, rollout=rollout)
        _check_snapshot(snap)
        inputs = list(inputs)
        with self._lock:
            if not self._closer.alive:
                raise SnapshotError("this pool is closed; make another")
            if not inputs:
                return []
            if self._sent is None or self._sent[0]() is not snap:
                self._sent = weakref.ref(snap), dumps(snap)
            with tqdm(
                total=len(inputs),
                unit="rollout",
                disable=None if progress is None else not progress,
                delay=0 if progress else _SECONDS_BEFORE_PROGRESS,
            ) as bar:
                job = Job(
                    self._sent[1], pack(rollout), inputs, timeout or self._timeout, bar.update
                )
                return self._scheduler.run(job)

    def close(self) -> None:
        """End the workers. Calling it again does nothing.

        Examples:
            >>> import simsnap
            >>> simsnap.Pool(dict, workers=1).close()
        """
        self._closer()

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def branch(
    build: Callable[[], Any],
    snap: Snapshot,
    rollout: Callable[[Any, Input], Result],
    inputs: Iterable[Input],
    workers: int | None = None,
    *,
    backend: Literal["local", "ray"] = "local",
    timeout: float | None = None,
    progress: bool | None = None,
) -> list[Result]:
    """Run `rollout(sim, input)` for each input in new processes, each time starting from `snap`.

    This makes a `Pool`, uses it once and closes it. To branch again and again, keep a `Pool`.

    Args:
        build: Makes the simulation. Each worker calls it once.
        snap: A snapshot of a simulation that `build` made.
        rollout: Steps the simulation and returns a result that can be pickled.
        inputs: One for each rollout.
        workers: How many processes; by default one for each core, but no more than inputs.
        backend: `"ray"` starts them on the cluster that `ray.init` connected to.
        timeout: The seconds that one rollout may take.
        progress: Whether to show a progress bar. By default a long run on a terminal has one.

    Returns:
        The results in the order of the inputs, with the same bytes as a plain loop gives.

    Raises:
        RolloutError: A rollout raised, ran past `timeout`, or killed three workers.
        SnapshotError: `build` raised, the snapshot does not fit, or Ray has no free CPU.

    Examples:
        >>> import simsnap
        >>> simsnap.branch(lambda: [0], simsnap.save([5]), lambda sim, n: sim.pop() * n, [1, 2])
        [5, 10]
    """
    _check_snapshot(snap)
    _check(workers, timeout, build=build, rollout=rollout)
    cores, inputs = _backend(backend).cores(), list(inputs)
    if not inputs:
        return []
    # In one pickle, so that the two functions go on sharing their globals.
    both = functools.partial(worker.build_and_keep, build, rollout)
    with Pool(both, min(workers or cores, len(inputs)), backend=backend, timeout=timeout) as pool:
        return pool.branch(snap, worker.kept_rollout, inputs, progress=progress)


def _check_snapshot(snap: object) -> None:
    if not isinstance(snap, Snapshot):
        raise SnapshotError(f"branch needs a snapshot, not a {type(snap).__name__}")


def _check(workers: int | None, timeout: float | None, **functions: object) -> None:
    for name, function in functions.items():
        if not callable(function):
            raise SnapshotError(f"`{name}` must be a function, not a {type(function).__name__}")
    if workers is not None and workers < 1:
        raise SnapshotError(f"`workers` must be 1 or more, or None for all cores, not {workers}")
    if timeout is not None and not timeout > 0:
        raise SnapshotError(f"`timeout` must be more than 0 seconds, or None, not {timeout}")


def _backend(name: str) -> Backend:
    if name == "local":
        return LocalBackend()
    if name != "ray":
        raise SnapshotError(f"`backend` must be 'local' or 'ray', not {name!r}")
    try:
        from simsnap.branching.cluster import RayBackend
    except ModuleNotFoundError as error:
        raise SnapshotError("Ray is not installed; install simsnap's `ray` extra") from error
    return RayBackend()
