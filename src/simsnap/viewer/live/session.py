"""A running simulation, and what the page can ask of it."""

from __future__ import annotations

import io
import itertools
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import simsnap
from simsnap.formats import Member, files, storage
from simsnap.manager import SnapshotManager
from simsnap.model.errors import SnapshotError
from simsnap.targets import Target
from simsnap.viewer.page import ROOM_FOR_FIRST_FRAME
from simsnap.viewer.recording import Frame, Recorder, status_record

# After a slow stretch, playing catches up by at most this much.
_SECONDS_OF_BACKLOG = 0.25


class Session:
    """Not for several threads: an engine is only ever called from the thread that built it."""

    def __init__(self, target: Target, directory: Path, every: int | None = None) -> None:
        self._target, self._directory, self._every = target, directory, every
        try:
            self._sim = target.build()
        except Exception as error:
            raise SnapshotError(f"cannot be built: {_explained(error)}", target.name) from error
        self._step = 0
        self._manager = SnapshotManager(self._sim)
        self._saved: list[tuple[SnapshotManager, Member]] = []
        self._positions: dict[tuple[SnapshotManager, int | None], int] = {}
        self._recorder = Recorder()
        # Every page gets all of these records once, and the present moment after them.
        self._log: list[bytes] = []
        self._present = b""
        self._version = 0
        self._seconds_per_step = 0.0
        self._due: float | None = None
        self._message, self._failed = "", False
        self._keep()

    def command(self, name: str, number: int, upload: bytes) -> None:
        """Carry out one of the page's buttons. What goes wrong is shown on the page."""
        actions: dict[str, Callable[[], str | None]] = {
            "play": lambda: self._play(number),
            "pause": self._pause,
            "step": self._single_step,
            "save": self._save,
            "write": self._write,
            "restore": lambda: self._restore(number),
            "load": lambda: self._load(upload),
            "rewind": lambda: self._rewind(number),
        }
        if name not in actions:
            raise SnapshotError(f"there is no command {name!r}")
        self._attempt(actions[name])

    def seconds_to_wait(self) -> float:
        """Until `tick` has a step to take."""
        return math.inf if self._due is None else max(0, self._due - time.monotonic())

    def tick(self) -> None:
        """Take a step if one is due."""
        if self._due is not None and self._due <= (now := time.monotonic()):
            self._due = max(self._due, now - _SECONDS_OF_BACKLOG) + self._seconds_per_step
            self._attempt(self._advance)

    def news(self, seen: int, version: int) -> bytes:
        """The records for a page that has `seen` of the log and last drew `version`."""
        if version == self._version:
            return b""
        if not self._present:
            frame = Frame(simsnap.save(self._sim), self._step, "now", self._current_position())
            names, self._present = self._recorder.record(frame, ROOM_FOR_FIRST_FRAME, passing=True)
            self._log += filter(None, [names])
        status = {
            "seen": len(self._log),
            "version": self._version,
            "step": self._step,
            "playing": self._due is not None,
            "message": self._message,
            "failed": self._failed,
        }
        return b"".join([*self._log[seen:], self._present, status_record(status)])

    def _attempt(self, action: Callable[[], str | None]) -> None:
        self._version += 1
        self._present = b""
        try:
            message = action()
        except Exception as error:
            self._pause()
            self._message, self._failed = _explained(error), True
        else:
            if message or self._failed:
                self._message, self._failed = message or "", False

    def _play(self, steps_per_second: int) -> None:
        if steps_per_second < 1:
            raise SnapshotError("play needs at least 1 step per second")
        self._seconds_per_step, self._due = 1 / steps_per_second, time.monotonic()

    def _pause(self) -> None:
        self._due = None

    def _single_step(self) -> None:
        self._pause()
        self._advance()

    def _step_from(self, sim: Any, step: int) -> None:
        self._step = step  # Where the run is, should the step fail.
        self._target.step(sim, step)
        self._step += 1

    def _advance(self) -> None:
        self._step_from(self._sim, self._step)
        if self._every and self._step % self._every == 0:
            self._keep()

    def _keep(self, label: str = "") -> Member:
        current = self._manager.current
        if current and current.step == self._step:
            return current
        parent = self._current_position()
        member = self._manager.save(self._step, label=label, now=True)
        assert member is not None
        frame = Frame(member.snapshot, self._step, label, parent)
        self._log += filter(None, self._recorder.record(frame, ROOM_FOR_FIRST_FRAME))
        self._positions[self._manager, member.id] = len(self._saved)
        self._saved.append((self._manager, member))
        return member

    def _current_position(self) -> int | None:
        current = self._manager.current
        return self._positions.get((self._manager, current.id if current else None))

    def _save(self) -> str:
        return f"Saved step {self._keep().step} to memory."

    def _write(self) -> str:
        suffixes = itertools.chain([""], map("-{}".format, itertools.count(2)))
        names = (self._directory / f"step-{self._step}{suffix}.simsnap" for suffix in suffixes)
        path = next(name for name in names if not name.exists())
        alone = replace(self._keep(), id=0, parent=None, ancestry=())
        self._directory.mkdir(parents=True, exist_ok=True)
        with storage.replacing(path) as file:
            files.write_members(file, path.name, [alone], group=False, compress=False)
        return f"Wrote {path}."

    def _restore(self, position: int) -> str:
        if not 0 <= position < len(self._saved):
            raise SnapshotError("select a saved snapshot on the timeline first")
        manager, member = self._saved[position]
        self._step, self._manager = manager.restore(member), manager
        self._pause()
        return f"Loaded step {self._step}."

    def _load(self, content: bytes) -> str:
        name = "the file"
        member = files.only(
            files.members_in(storage.opener(name, lambda: io.BytesIO(content)), name), name
        )
        simsnap.restore(self._sim, member.snapshot)
        # A history of its own: nothing saved so far is known to lead to the file.
        self._step, self._manager = member.step, SnapshotManager(self._sim)
        self._keep("from a file")
        self._pause()
        return f"Loaded step {self._step} from the file."

    def _rewind(self, step: int) -> str:
        if step > self._step:
            raise SnapshotError(f"cannot rewind to step {step}: the run is at step {self._step}")
        self._step = self._manager.rewind(step, self._step_from)
        self._pause()
        return f"Rewound to step {self._step}."


def _explained(error: Exception) -> str:
    return str(error) if isinstance(error, SnapshotError) else f"{type(error).__name__}: {error}"
