"""A running simulation, and what the page can ask of it."""

from __future__ import annotations

import io
import itertools
import math
import os
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.formats import Member, files, storage
from simsnap.model.errors import InexactWarning, SnapshotError
from simsnap.model.snapshot import Snapshot
from simsnap.targets import Target
from simsnap.viewer.page import ROOM_FOR_FIRST_FRAME
from simsnap.viewer.recording import Frame, Recorder, status_record

# After a slow stretch, playing catches up by at most this much.
_SECONDS_OF_BACKLOG = 0.25
_FAILED = "after a failed step"


class Session:
    """Not for several threads: an engine is only ever called from the thread that built it."""

    def __init__(self, target: Target, directory: Path, every: int | None = None) -> None:
        self._target, self._directory, self._every = target, directory, every
        try:
            self._sim = target.build()
        except Exception as error:
            raise SnapshotError(f"cannot be built: {_explained(error)}", target.name) from error
        #: Nothing is ever dropped, so a snapshot's id is its position here.
        self._frames: list[Frame] = []
        #: Every page gets each of these records once, and the present moment after them.
        self._log: list[bytes] = []
        self._recorder = Recorder()
        self._step = 0
        #: The id of the snapshot that the run went on from, and whether it has moved since.
        self._last: int | None = None
        self._moved = True
        #: Whether a step that raised has left the simulation half way through it.
        self._halfway = False
        self._present = b""
        self._version = 0
        self._seconds_per_step = 0.0
        self._due: float | None = None
        self._message, self._failed = "", False
        self._keep()

    def command(self, name: str, number: int, upload: bytes, file_name: str = "") -> None:
        """Carry out one of the page's buttons. What goes wrong is shown there, under its name."""
        actions: dict[str, tuple[str, Callable[[], str | None]]] = {
            "play": ("Steps/s", lambda: self._play(number)),
            "pause": ("Pause", self._pause),
            "step": ("Step", self._single_step),
            "save": ("Save to memory", self._save),
            "write": ("Save to file", self._write),
            "restore": ("Load selected", lambda: self._restore(number)),
            "load": ("Load file", lambda: self._load(upload, file_name)),
            "rewind": ("Rewind to", lambda: self._rewind(number)),
        }
        if name not in actions:
            raise SnapshotError(f"there is no command {name!r}")
        self._message, self._failed = "", False
        self._attempt(*actions[name])

    def seconds_to_wait(self) -> float:
        """Until `tick` has a step to take."""
        return math.inf if self._due is None else max(0, self._due - time.monotonic())

    def tick(self) -> None:
        """Take a step if one is due."""
        if self._due is not None and self._due <= (now := time.monotonic()):
            self._due = max(self._due, now - _SECONDS_OF_BACKLOG) + self._seconds_per_step
            if not self._attempt("Play", self._advance):
                self._pause()

    def news(self, seen: int, version: int) -> bytes:
        """The records for a page that has `seen` of the log and last drew `version`."""
        if version == self._version:
            return b""
        message, failed = self._message, self._failed
        try:
            self._present = self._present or self._record_present()
        except SnapshotError as error:
            message, failed = f"{message} Step {self._step} cannot be shown: {error}".strip(), True
        status = {
            "seen": len(self._log),
            "version": self._version,
            "step": self._step,
            "playing": self._due is not None,
            "message": message,
            "failed": failed,
        }
        return b"".join([*self._log[seen:], self._present, status_record(status)])

    def _attempt(self, control: str, action: Callable[[], str | None]) -> bool:
        self._version += 1
        self._present = b""
        try:
            self._message = " ".join(filter(None, [action(), self._message]))
        except Exception as error:
            self._message, self._failed = f"{control}: {_explained(error)}", True
            return False
        return True

    def _play(self, steps_per_second: int) -> None:
        if steps_per_second < 1:
            raise SnapshotError(f"enter a whole number from 1 up, not {steps_per_second}")
        self._seconds_per_step, self._due = 1 / steps_per_second, time.monotonic()

    def _pause(self) -> None:
        self._due = None

    def _single_step(self) -> None:
        self._pause()
        self._advance()

    def _take_step(self) -> None:
        self._moved = self._halfway = True
        try:
            self._target.step(self._sim, self._step)
        except (Exception, SystemExit) as error:
            raise SnapshotError(f"step {self._step} raised {_explained(error)}") from error
        self._step, self._halfway = self._step + 1, False

    def _advance(self) -> None:
        self._take_step()
        if self._every and self._step % self._every == 0:
            self._keep()

    def _frame(self, label: str = "") -> Frame:
        remarks = (_FAILED,) * self._halfway
        return Frame(save(self._sim), self._step, label, self._last, remarks)

    def _record_present(self) -> bytes:
        """The record of a moment that is not kept, and so has no id."""
        names, record = self._recorder.record(
            self._frame("now"), ROOM_FOR_FIRST_FRAME, passing=True
        )
        self._log += filter(None, [names])
        return record

    def _add(self, frame: Frame) -> int:
        frame = replace(frame, id=len(self._frames))
        self._log += filter(None, self._recorder.record(frame, ROOM_FOR_FIRST_FRAME))
        self._frames.append(frame)
        return len(self._frames) - 1

    def _keep(self, label: str = "") -> Frame:
        if self._moved or self._last is None:
            self._last, self._moved = self._add(self._frame(label)), False
        return self._frames[self._last]

    def _save(self) -> str:
        return f"Saved step {self._keep().step} to memory."

    def _write(self) -> str:
        suffixes = itertools.chain([""], map("-{}".format, itertools.count(2)))
        names = (self._directory / f"step-{self._step}{suffix}.simsnap" for suffix in suffixes)
        path = next(name for name in names if not os.path.lexists(name))
        frame = self._keep()
        member = Member(lambda: frame.snapshot, step=self._step, label=", ".join(frame.remarks))
        with storage.naming(self._directory, "write"):
            self._directory.mkdir(parents=True, exist_ok=True)
        with storage.replacing(path) as file:
            files.write_members(file, path.name, [member], group=False, compress=False)
        return f"Wrote {path}."

    def _go_to(self, snapshot: Snapshot) -> None:
        """Restore, and keep where the run had got to as a branch. A refusal changes nothing."""
        left, remarks = None, []
        try:
            left = self._frame() if self._moved else None
        except SnapshotError as error:
            remarks.append(f"Step {self._step} could not be kept: {error}")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", InexactWarning)
            restore(self._sim, snapshot)
        self._pause()
        if left:
            self._add(left)
        remarks += (f"Warning: {each.message}" for each in caught)
        self._message, self._failed = " ".join(remarks), bool(remarks)

    def _go_to_saved(self, number: int) -> None:
        frame = self._frames[number]
        self._go_to(frame.snapshot)
        self._step, self._last = frame.step or 0, number
        self._moved, self._halfway = False, _FAILED in frame.remarks

    def _restore(self, number: int) -> str:
        if not 0 <= number < len(self._frames):
            raise SnapshotError("select a saved snapshot on the timeline first")
        self._go_to_saved(number)
        return f"Loaded step {self._step}."

    def _load(self, content: bytes, file_name: str) -> str:
        name = f"the file {file_name}".strip()
        member = files.only(
            files.members_in(storage.opener(name, lambda: io.BytesIO(content)), name), name
        )
        self._go_to(member.snapshot)
        # A history of its own: nothing saved so far is known to lead to the file.
        self._step, self._last, self._halfway = member.step, None, False
        self._keep("from a file")
        return f"Loaded step {self._step} from {name}."

    def _rewind(self, step: int) -> str:
        frames, branch, ancestor = self._frames, [], self._last
        while ancestor is not None:
            branch.append(ancestor)
            ancestor = frames[ancestor].parent
        first = frames[branch[-1]].step or 0
        if not first <= step <= self._step:
            raise SnapshotError(f"enter a step from {first} to {self._step}, not {step}")
        if step < self._step or self._halfway:
            self._go_to_saved(next(each for each in branch if _leads_to(frames[each], step)))
        self._pause()
        while self._step < step:
            self._take_step()
        return f"Rewound to step {step}."


def _leads_to(frame: Frame, step: int) -> bool:
    """What a failed step leaves is already past that step's start."""
    return (frame.step or 0) + (_FAILED in frame.remarks) <= step


def _explained(error: BaseException) -> str:
    return str(error) if isinstance(error, SnapshotError) else f"{type(error).__name__}: {error}"
