"""Keeps a pool's workers busy, and replaces those that die or overrun.

A worker builds its simulation once. For each job it is prepared once, and then runs batches.
"""

from __future__ import annotations

import contextlib
import functools
import logging
import math
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Protocol

from simsnap.branching import worker
from simsnap.branching.job import ATTEMPTS, Job
from simsnap.branching.thread_counts import ThreadCounts
from simsnap.model.errors import SnapshotError
from simsnap.platform.pickling import pack
from simsnap.platform.worker_process import ProcessDied

_log = logging.getLogger("simsnap")

# Once one worker has built its simulation. Those that take longer join in when they can.
_SECONDS_FOR_THE_REST = 30
# After an error, for the other rollouts to end by themselves, which spares a new `build`.
_SECONDS_OF_GRACE = 1
# Systems limit how long one wait may be.
_LONGEST_WAIT = 10


class Backend(Protocol):
    """Processes that each answer one packed call at a time."""

    def cores(self) -> int: ...

    def room_for(self, count: int) -> int:
        """How many of `count` processes can start now. Raises if none can."""

    def share(self, call: bytes) -> Any:
        """`call` in the form that is cheapest to send to many."""

    def start(self) -> Hashable: ...

    def send(self, process: Any, call: Any) -> None: ...

    def wait(self, processes: list[Any], seconds: float) -> list[Any]:
        """Those that have answered or died, as soon as there are any, or after `seconds`."""

    def receive(self, process: Any) -> Any:
        """Its answer; or raises what the call raised, or `ProcessDied`."""

    def stop(self, process: Any) -> None: ...

    def close(self) -> None: ...


@dataclass(eq=False)
class _Worker:
    process: Hashable
    is_busy: bool = True
    #: What it is, or is being, prepared for. None while it builds, and before its first job.
    job: Job | None = None
    #: The file whose state it holds.
    file: bytes | None = None
    batch: list[int] = field(default_factory=list)
    deadline: float = math.inf


class Scheduler:
    def __init__(self, backend: Backend, start_call: bytes, count: int) -> None:
        self._backend, self._start_call, self._count = backend, backend.share(start_call), count
        self._workers: dict[Hashable, _Worker] = {}
        self._failed_starts = 0

    def start(self) -> None:
        """Returns when the workers have built their simulations."""
        expected, deadline = self._backend.room_for(self._count), math.inf
        while (built := sum(not each.is_busy for each in self._workers.values())) < expected:
            if built:
                deadline = min(deadline, time.monotonic() + _SECONDS_FOR_THE_REST)
                if time.monotonic() > deadline:
                    return
            self._fill_up()
            self._collect(None, deadline)

    def run(self, job: Job) -> list[Any]:
        self._failed_starts, counts = 0, ThreadCounts.here()

        @functools.cache
        def preparation(with_file: bool) -> Any:
            arguments = (job.file if with_file else None, job.rollout, counts)
            return self._backend.share(pack((worker.prepare, arguments)))

        try:
            while len(job.results) < len(job.inputs):
                self._fill_up()
                for each in self._workers.values():
                    if job.waiting and not each.is_busy:
                        if each.job is job:
                            self._send_batch(each, job)
                        else:
                            self._send(each, preparation(each.file is not job.file))
                            each.job, each.file = job, job.file
                self._collect(job)
        except Exception:
            self._abandon_batches()
            raise
        except BaseException:
            # An interrupt may have cut a message in two.
            for each in list(self._workers.values()):
                self._stop(each)
            raise
        return [job.results[index] for index in range(len(job.inputs))]

    def _fill_up(self) -> None:
        while len(self._workers) < self._count:
            process = self._backend.start()
            self._workers[process] = _Worker(process)
            self._backend.send(process, self._start_call)

    def _send(self, to: _Worker, call: Any) -> None:
        self._backend.send(to.process, call)
        to.is_busy = True

    def _send_batch(self, to: _Worker, job: Job) -> None:
        batch = job.next_batch(self._count)
        self._send(to, pack((worker.run, ([job.inputs[index] for index in batch],))))
        to.batch, to.deadline = batch, time.monotonic() + (job.timeout or math.inf)

    def _collect(self, job: Job | None, until: float = math.inf) -> None:
        """Take in the next answers, if any come in time. Those of other jobs are dropped."""
        first = min(self._workers.values(), key=lambda each: each.deadline)
        seconds = min(first.deadline, until) - time.monotonic()
        # Once a rollout is overdue, only its own answer counts: the others' may never run out.
        is_overdue = first.deadline <= time.monotonic()
        among = [first] if is_overdue else [each for each in self._workers.values() if each.is_busy]
        seconds = max(0, min(seconds, _LONGEST_WAIT))
        ready = self._backend.wait([each.process for each in among], seconds)
        for process in ready:
            self._receive(self._workers[process], job)
        if is_overdue and not ready:
            self._stop(first)
            if job:
                job.timed_out(first.batch)

    def _receive(self, sender: _Worker, job: Job | None) -> None:
        batch, sender.batch, sender.deadline, sender.is_busy = sender.batch, [], math.inf, False
        try:
            outcome = self._backend.receive(sender.process)
        except ProcessDied as death:
            self._stop(sender)
            self._failed_starts += not batch
            if self._failed_starts >= ATTEMPTS * self._count:
                cause = f"workers keep dying in `build` or the restore: {death}"
                raise SnapshotError(cause) from death
            if job and batch:
                job.lost(batch, death)
            _log.warning("replacing a worker and repeating its work: %s", death)
        except SnapshotError:
            failed, sender.job, sender.file = sender.job, None, None
            if failed is None:
                self._stop(sender)
            if failed is None or failed is job:
                raise
        else:
            if job and batch:
                self._failed_starts = 0
                job.finished(batch, outcome)

    def _abandon_batches(self) -> None:
        until = time.monotonic() + _SECONDS_OF_GRACE
        while any(each.batch for each in self._workers.values()) and time.monotonic() < until:
            with contextlib.suppress(SnapshotError):
                self._collect(None, until)
        for each in [each for each in self._workers.values() if each.batch]:
            self._stop(each)

    def _stop(self, stopped: _Worker) -> None:
        del self._workers[stopped.process]
        self._backend.stop(stopped.process)
