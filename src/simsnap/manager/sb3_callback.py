"""The callback that puts a Stable-Baselines3 run in a manager's hands."""

from __future__ import annotations

import random
import signal
import threading
import traceback
import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from numbers import Integral
from types import FrameType
from typing import Any

from simsnap.capture.adapter import NotState
from simsnap.capture.registry import register
from simsnap.formats.storage import FilePath
from simsnap.manager.manager import SnapshotManager
from simsnap.manager.policies import EverySeconds
from simsnap.model.errors import SnapshotError

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

_FINISHED = "finished"
_FIRST_STEP = "first step of learn"


class Checkpoint(BaseCallback):  # type: ignore[misc]
    """Saves a whole run as it trains, and resumes it when the same program runs again.

    It saves the model with its buffers and environments, the other callbacks, and the global
    generators of `random`, NumPy and torch. It does so at the start of a rollout, where `learn`
    has no state of its own, and at the end.

    Args:
        directory: A path or an fsspec URL, for one call of `learn`.
        every: A number of timesteps, or any other policy of `SnapshotManager`. By default it
            saves every ten minutes.
        keep: Which checkpoints stay, as for `SnapshotManager`.
        also: Any state of your own to save and restore with the run.
        signals: On one of these it saves at the next rollout's start, and exits with status 128
            plus the signal's number.
        **options: For `SnapshotManager`, such as `share`, `exclude` or `force`. Files are written
            in the background unless `background=False`.

    Raises:
        SnapshotError: From `learn`, if the run cannot be saved, or the directory holds another.

    Examples:
        >>> import tempfile
        >>> from stable_baselines3 import A2C
        >>> from simsnap.sb3 import Checkpoint
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     model = A2C("MlpPolicy", "CartPole-v1", seed=0)
        ...     model.learn(20, callback=Checkpoint(directory, every=10)).num_timesteps
        20
    """

    def __init__(
        self,
        directory: FilePath,
        every: Any = None,
        keep: Any = 2,
        *,
        also: Any = None,
        signals: Iterable[int] = (signal.SIGTERM,),
        **options: Any,
    ) -> None:
        super().__init__()
        every = EverySeconds(600) if every is None else every
        # A rollout need not start at a multiple of a number, which is all that the manager counts.
        self._interval = int(every) if isinstance(every, Integral) else None
        self._run = {"random": random, "numpy": np.random, "torch": torch, "also": also}
        options = {"background": True} | options
        self._manager = SnapshotManager(self._run, directory, keep, every, **options)
        self._directory = str(directory)
        self._signals = tuple(signals)
        self._cleanup = ExitStack()
        self._received: int | None = None
        self._first_step = self._last_step = self._saved_step = 0
        self._must_restore = False

    def _on_training_start(self) -> None:
        if self.parent is not None:
            raise SnapshotError(
                "pass Checkpoint to learn; another callback's child sees no rollouts"
            )
        self._cleanup.close()
        self._run |= {"model": self.model, "callbacks": self.locals["callback"]}
        self._first_step, self._last_step = self.model.num_timesteps, self.locals["total_timesteps"]
        self._received, self._saved_step = None, -1
        self._cleanup.enter_context(self._manager).lock()
        self._catch_signals()
        members = self._manager.members()
        self._must_restore = bool(members)
        if members and members[-1].metrics.get(_FIRST_STEP) != self._first_step:
            self._cleanup.close()
            raise SnapshotError(
                "holds checkpoints of another call of learn; give each call a directory of its own",
                self._directory,
            )
        # Now, so that `learn` sees that there is nothing left to do.
        if members and _FINISHED in members[-1].tags:
            self._restore()
            # Its file may have been damaged, and an earlier one taken.
            self._must_restore = self._saved_step != members[-1].step

    def _on_rollout_start(self) -> None:
        if self._must_restore:
            self._restore()
        step = self.model.num_timesteps
        if step != self._saved_step:
            if self._interval is None or self._received is not None:
                self._save(now=self._received is not None)
            elif step // self._interval > self._saved_step // self._interval:
                self._save(now=True)
        if self._received is not None:
            self._cleanup.close()
            raise SystemExit(128 + self._received)

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        step = self.model.num_timesteps
        with self._cleanup:
            # Another callback may have stopped the run within a rollout, where it cannot resume.
            if step >= self._last_step and step != self._saved_step:
                self._save(now=True, tags=[_FINISHED])

    def _save(self, **options: Any) -> None:
        step = self.model.num_timesteps
        if self._manager.save(step, metrics={_FIRST_STEP: self._first_step}, **options):
            self._saved_step = step

    def _restore(self) -> None:
        self._must_restore = False
        self._saved_step = self._manager.restore()
        # This call may ask for more timesteps than the one that saved.
        self.model._total_timesteps = self._last_step

    def _catch_signals(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        # Weakly, since no method of a callback is called when `learn` raises.
        callback = weakref.ref(self)
        before = {number: signal.getsignal(number) or signal.SIG_DFL for number in self._signals}

        def note(number: int, frame: FrameType | None) -> None:
            names = (each.f_code.co_name for each, _ in traceback.walk_stack(frame))
            if (alive := callback()) is not None and "learn" in names:
                alive._received = number
            else:
                signal.signal(number, before[number])
                signal.raise_signal(number)

        for number in self._signals:
            signal.signal(number, note)
            self._cleanup.callback(signal.signal, number, before[number])


register(Checkpoint, NotState())
