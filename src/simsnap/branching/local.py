"""Workers as processes on this machine."""

from __future__ import annotations

from multiprocessing.connection import wait
from typing import Any

from simsnap.platform.processes import usable_cores
from simsnap.platform.worker_process import Process


class LocalBackend:
    def __init__(self) -> None:
        self._processes: list[Process] = []

    def cores(self) -> int:
        return usable_cores()

    def room_for(self, count: int) -> int:
        return count

    def share(self, call: bytes) -> bytes:
        return call

    def start(self) -> Process:
        self._processes.append(Process())
        return self._processes[-1]

    def send(self, process: Process, call: bytes) -> None:
        process.send(call)

    def wait(self, processes: list[Process], seconds: float) -> list[Process]:
        ready = wait([each.connection for each in processes], seconds)
        return [each for each in processes if each.connection in ready]

    def receive(self, process: Process) -> Any:
        return process.receive()

    def stop(self, process: Process) -> None:
        self._processes.remove(process)
        process.close()

    def close(self) -> None:
        for process in self._processes:
            process.hang_up()  # So that they all exit at the same time.
        while self._processes:
            self._processes.pop().close()
