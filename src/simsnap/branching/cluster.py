"""Workers as actors on a Ray cluster."""

from __future__ import annotations

import time
from typing import Any

from simsnap.model.errors import SnapshotError
from simsnap.platform.pickling import answer, result_of
from simsnap.platform.worker_process import ProcessDied

import ray
from ray.exceptions import RayError

# Ray takes a moment to free the CPUs of actors that have just ended.
_SECONDS_TO_FREE_A_CPU = 10
# Another program may take a CPU first. Starting an actor may also mean installing its runtime_env.
_SECONDS_TO_START = 600
_NO_CPU = (
    "Ray has no free CPU for a worker: of the cluster's {total:g}, none came free in {seconds} "
    "seconds. Close other pools and actors, or add a node"
)


class _Actor:
    # Calls reach it as bytes, so simsnap is imported before anything of the user's.
    def answer(self, call: bytes) -> bytes:
        return answer(call)

    def is_running(self) -> bool:
        return True


class RayBackend:
    def __init__(self) -> None:
        if not ray.is_initialized():
            raise SnapshotError("Ray is not connected to a cluster; call ray.init() first")
        self._actor_class: Any = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_Actor)
        #: For each actor, what is ready once it has been given a CPU.
        self._started: dict[Any, Any] = {}
        self._replies: dict[Any, Any] = {}
        self._last_start = 0.0

    def cores(self) -> int:
        return max(1, int(ray.cluster_resources().get("CPU", 1)))

    def room_for(self, count: int) -> int:
        deadline = time.monotonic() + _SECONDS_TO_FREE_A_CPU
        while not (free := int(ray.available_resources().get("CPU", 0))):
            if time.monotonic() > deadline:
                raise _no_cpu(_SECONDS_TO_FREE_A_CPU)
            time.sleep(0.1)
        return min(count, free)

    def share(self, call: bytes) -> Any:
        return ray.put(call)

    def start(self) -> Any:
        actor = self._actor_class.remote()
        self._started[actor], self._last_start = actor.is_running.remote(), time.monotonic()
        return actor

    def send(self, process: Any, call: Any) -> None:
        self._replies[process] = process.answer.remote(call)

    def wait(self, processes: list[Any], seconds: float) -> list[Any]:
        by_reply = {self._replies[each]: each for each in processes}
        ready, _ = ray.wait(list(by_reply), timeout=seconds)
        is_late = not ready and time.monotonic() > self._last_start + _SECONDS_TO_START
        if is_late and not ray.wait(list(self._started.values()), timeout=0)[0]:
            raise _no_cpu(_SECONDS_TO_START)
        return [by_reply[each] for each in ready]

    def receive(self, process: Any) -> Any:
        try:
            reply = ray.get(self._replies.pop(process))
        except RayError as error:
            raise ProcessDied(f"Ray lost the worker: {error}") from error
        return result_of(reply)

    def stop(self, process: Any) -> None:
        del self._started[process]
        self._replies.pop(process, None)
        # After a shutdown the actors are gone, and a call to Ray would start it again.
        if ray.is_initialized():
            ray.kill(process)

    def close(self) -> None:
        for actor in list(self._started):
            self.stop(actor)


def _no_cpu(seconds: int) -> SnapshotError:
    total = ray.cluster_resources().get("CPU", 0)
    return SnapshotError(_NO_CPU.format(total=total, seconds=seconds))
