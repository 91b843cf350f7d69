"""What a snapshot holds of a scene while it stays in memory."""

from __future__ import annotations

import functools

from simsnap.engines.sofa import records
from simsnap.engines.sofa.restore_method import FileState, choose_method
from simsnap.engines.sofa.run import Run
from simsnap.engines.sofa.worker import Image
from simsnap.model.errors import MismatchError

_OUTSIDE_MEMORY = (
    "the scene started a thread, opened a file or a library, or called drand48 while it ran"
)


class SavedState:
    """A copy of the worker's memory, and the history in case that copy cannot be used."""

    def __init__(self, run: Run) -> None:
        self.loaded = run.loaded
        self.history = run.history
        self._primed = run.primed
        self._image = Image.of(run.worker)
        self._records = None if self._image else records.fetch(run.worker, shown=True)

    def resume(self) -> Run:
        """A run in this state."""
        if self._image and self._image.restore():
            return Run(self.loaded, self.history, self._primed)
        run = self._replayed()
        if self._records:
            check_replay(self._records, run)
        return run

    @functools.cached_property
    def for_file(self) -> FileState:
        """The fields, and whether they are enough to go on from."""
        if self._records:
            return FileState(self._records, _OUTSIDE_MEMORY)
        assert self._image
        chosen = choose_method(self._image, self._primed, self.history)
        return chosen or SavedState(self._replayed()).for_file

    def _replayed(self) -> Run:
        # In a new worker, since the old one may hold the scene's present state.
        return Run.replay(self.loaded._replace(image=None), self.history)


def check_replay(wanted: list[records.Record], run: Run, layout: int = records.LAYOUT) -> None:
    """Raise unless a replay led to the positions and velocities that were saved."""

    def motion(all_fields: list[records.Record]) -> list[records.Record]:
        kept = ("time", "position", "velocity")
        return [
            record._replace(data=[each for each in record.data if each.name in kept], internal=[])
            for record in all_fields
        ]

    found = records.fetch(run.worker, shown=False, layout=layout)
    if path := records.first_difference(motion(wanted), motion(found)):
        raise MismatchError(
            f"repeating the {run.history.steps} recorded steps did not lead to the saved value; "
            "the scene is not deterministic, or a file that it reads has changed",
            path,
        )
