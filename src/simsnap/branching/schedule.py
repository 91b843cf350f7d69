"""Hands out inputs to workers, and repeats the work of those that die."""

from __future__ import annotations

import logging
import pickle
from collections import Counter, deque
from collections.abc import Callable, Hashable
from typing import Any, Protocol

from simsnap.branching import worker
from simsnap.model.errors import SnapshotError
from simsnap.model.summary import brief
from simsnap.platform.pickling import pack
from simsnap.platform.worker_process import ProcessDied

_log = logging.getLogger("simsnap")

_ATTEMPTS = 3
# Long enough to hide the cost of a message, short enough to lose little with a worker.
_SECONDS_PER_BATCH = 0.05


class RolloutError(SnapshotError):
    """The rollout of `input`, at `index` among the inputs, failed. `__cause__` says how."""

    def __init__(self, cause: str, index: int = 0, input: Any = None) -> None:
        super().__init__(cause)
        self.index = index
        self.input = input


class Pool(Protocol):
    """Workers that each answer one packed call at a time."""

    def cores(self) -> int: ...

    def share(self, call: bytes) -> Any:
        """`call` in the form that is cheapest to send to many workers."""

    def hire(self) -> Hashable:
        """A new worker."""

    def send(self, hired: Any, call: Any) -> None: ...

    def wait(self) -> Hashable:
        """A worker that has answered or died."""

    def receive(self, hired: Any) -> Any:
        """Its answer. On `ProcessDied`, the worker is gone from the pool."""

    def close(self) -> None: ...


class Schedule:
    """One call of `branch`. A worker gets inputs only once it has built its simulation."""

    def __init__(
        self, pool: Pool, setup: Any, inputs: list[Any], workers: int, done: Callable[[int], Any]
    ) -> None:
        self._pool, self._setup, self._inputs = pool, setup, inputs
        self._workers, self._done = workers, done
        self._waiting = deque(range(len(inputs)))
        self._results: dict[int, Any] = {}
        self._batches: dict[Hashable, list[int]] = {}
        self._idle: list[Hashable] = []
        self._deaths: Counter[int] = Counter()
        self._failed_starts = 0
        self._batch_size = 1

    def run(self) -> list[Any]:
        for _ in range(self._workers):
            self._hire()
        while len(self._results) < len(self._inputs):
            self._collect(self._pool.wait())
            while self._idle and self._waiting:
                self._assign(self._idle.pop())
        return [self._results[index] for index in range(len(self._inputs))]

    def _hire(self) -> None:
        self._pool.send(self._pool.hire(), self._setup)

    def _assign(self, hired: Hashable) -> None:
        size = min(self._batch_size, len(self._waiting) // (2 * self._workers))
        batch = [self._waiting.popleft()]
        # After a death, inputs go one at a time, so that a deadly one is singled out.
        while len(batch) < size and batch[0] not in self._deaths:
            batch.append(self._waiting.popleft())
        self._batches[hired] = batch
        self._pool.send(hired, pack((worker.run, ([self._inputs[index] for index in batch],))))

    def _collect(self, hired: Hashable) -> None:
        batch = self._batches.pop(hired, [])
        try:
            outcome = self._pool.receive(hired)
        except ProcessDied as death:
            self._replace(batch, death)
            return
        self._idle.append(hired)
        if not batch:
            self._failed_starts = 0
            return
        if outcome.failure:
            index = batch[len(outcome.results)]
            error = self._error(index, f"raised {outcome.failure.summary}")
            raise error from outcome.failure.original()
        self._results.update(zip(batch, map(pickle.loads, outcome.results), strict=True))
        fitting = len(batch) * _SECONDS_PER_BATCH / max(outcome.seconds, 1e-6)
        self._batch_size = int(min(fitting, 4 * self._batch_size)) or 1
        self._done(len(batch))

    def _replace(self, batch: list[int], death: ProcessDied) -> None:
        self._deaths.update(batch)
        self._failed_starts += not batch
        if self._failed_starts >= _ATTEMPTS * self._workers:
            raise SnapshotError(f"workers keep dying in `build` or the restore: {death}") from death
        if batch and self._deaths[batch[0]] >= _ATTEMPTS:
            raise self._error(batch[0], f"killed {_ATTEMPTS} workers: {death}") from death
        _log.warning("replacing a worker and repeating its work: %s", death)
        self._waiting.extendleft(reversed(batch))
        self._hire()

    def _error(self, index: int, what: str) -> RolloutError:
        given = self._inputs[index]
        return RolloutError(f"the rollout of inputs[{index}] = {brief(given)} {what}", index, given)
