"""One call of `branch`: its inputs, cut into batches, and their results."""

from __future__ import annotations

import pickle
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from simsnap.branching.worker import Outcome
from simsnap.model.errors import SnapshotError
from simsnap.model.summary import brief

#: How many workers may die of one cause before that is an error.
ATTEMPTS = 3
# Long enough to hide the cost of a message, short enough to lose little with a worker.
_SECONDS_PER_BATCH = 0.05


class RolloutError(SnapshotError):
    """A rollout raised, ran past its time limit, or kept killing workers.

    Its `__cause__` is the rollout's exception, with the worker's traceback, or a `TimeoutError`.

    Attributes:
        input: What the rollout was given.
        index: The position of that among the inputs.
    """

    def __init__(self, cause: str, index: int = 0, input: Any = None) -> None:
        super().__init__(cause)
        self.index = index
        self.input = input


class Job:
    """A batch is a list of positions among the inputs."""

    def __init__(
        self,
        file: bytes,
        rollout: bytes,
        inputs: list[Any],
        timeout: float | None,
        on_progress: Callable[[int], object],
    ) -> None:
        self.file, self.rollout, self.inputs, self.timeout = file, rollout, inputs, timeout
        self.waiting = deque(range(len(inputs)))
        self.results: dict[int, Any] = {}
        self._on_progress = on_progress
        self._deaths: Counter[int] = Counter()
        self._batch_size = 1

    def next_batch(self, workers: int) -> list[int]:
        """Batches shrink towards the end, so that all workers finish together."""
        size = min(self._batch_size, len(self.waiting) // (2 * workers))
        batch = [self.waiting.popleft()]
        # A rollout goes alone if it is timed, or if it may be the one that killed a worker.
        while len(batch) < size and not self.timeout and batch[0] not in self._deaths:
            batch.append(self.waiting.popleft())
        return batch

    def finished(self, batch: list[int], outcome: Outcome) -> None:
        if outcome.failure:
            error = self._error(batch[len(outcome.results)], f"raised {outcome.failure.summary}")
            raise error from outcome.failure.original()
        self.results.update(zip(batch, map(pickle.loads, outcome.results), strict=True))
        fitting = len(batch) * _SECONDS_PER_BATCH / max(outcome.seconds, 1e-6)
        self._batch_size = int(min(fitting, 4 * self._batch_size)) or 1
        self._on_progress(len(batch))

    def lost(self, batch: list[int], death: Exception) -> None:
        """Its worker died, so it waits again."""
        self._deaths.update(batch)
        if self._deaths[batch[0]] >= ATTEMPTS:
            raise self._error(batch[0], f"killed {ATTEMPTS} workers: {death}") from death
        self.waiting.extendleft(reversed(batch))

    def timed_out(self, batch: list[int]) -> None:
        what = f"timed out: it was stopped after timeout={self.timeout:g} seconds"
        raise self._error(batch[0], what) from TimeoutError(what)

    def _error(self, index: int, what: str) -> RolloutError:
        given = self.inputs[index]
        return RolloutError(f"the rollout of inputs[{index}] = {brief(given)} {what}", index, given)
