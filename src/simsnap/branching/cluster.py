"""Workers as actors on a Ray cluster."""

from __future__ import annotations

from typing import Any

from simsnap.model.errors import SnapshotError
from simsnap.platform.pickling import answer, result_of
from simsnap.platform.worker_process import ProcessDied

import ray
from ray.exceptions import RayError


class _Actor:
    # Calls reach it as bytes, so simsnap is imported before anything of the user's.
    def answer(self, call: bytes) -> bytes:
        return answer(call)


class RayPool:
    def __init__(self) -> None:
        if not ray.is_initialized():
            raise SnapshotError("Ray is not connected to a cluster; call ray.init() first")
        self._actor_class: Any = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_Actor)
        self._actors: list[Any] = []
        self._replies: dict[Any, Any] = {}

    def cores(self) -> int:
        return max(1, int(ray.cluster_resources().get("CPU", 1)))

    def share(self, call: bytes) -> Any:
        return ray.put(call)

    def hire(self) -> Any:
        self._actors.append(self._actor_class.remote())
        return self._actors[-1]

    def send(self, hired: Any, call: Any) -> None:
        self._replies[hired] = hired.answer.remote(call)

    def wait(self) -> Any:
        (ready,), _ = ray.wait(list(self._replies.values()))
        return next(actor for actor, reply in self._replies.items() if reply == ready)

    def receive(self, hired: Any) -> Any:
        try:
            reply = ray.get(self._replies.pop(hired))
        except RayError as error:
            self._actors.remove(hired)
            ray.kill(hired)  # It may only be out of reach, and would hold on to its core.
            raise ProcessDied(f"Ray lost the worker: {error}") from error
        return result_of(reply)

    def close(self) -> None:
        for actor in self._actors:
            ray.kill(actor)
