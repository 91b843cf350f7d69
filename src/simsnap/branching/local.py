"""Workers as processes on this machine."""

from __future__ import annotations

from multiprocessing.connection import wait
from typing import Any

from simsnap.platform.processes import usable_cores
from simsnap.platform.worker_process import Process, ProcessDied


class LocalPool:
    def __init__(self) -> None:
        self._processes: list[Process] = []

    def cores(self) -> int:
        return usable_cores()

    def share(self, call: bytes) -> bytes:
        return call

    def hire(self) -> Process:
        self._processes.append(Process())
        return self._processes[-1]

    def send(self, hired: Process, call: bytes) -> None:
        hired.send(call)

    def wait(self) -> Process:
        busy = [each for each in self._processes if each.busy]
        ready = wait([each.connection for each in busy])
        chosen = next(each for each in busy if each.connection in ready)
        # To the back, so that no worker's answer waits forever behind the others'.
        self._processes.remove(chosen)
        self._processes.append(chosen)
        return chosen

    def receive(self, hired: Process) -> Any:
        try:
            return hired.receive()
        except ProcessDied:
            self._processes.remove(hired)
            hired.close()
            raise

    def close(self) -> None:
        for process in self._processes:
            process.connection.close()  # So that they all exit at the same time.
        for process in self._processes:
            process.close()
