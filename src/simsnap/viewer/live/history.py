"""The snapshots of a live session, and what a page needs to draw them."""

from __future__ import annotations

from dataclasses import replace

from simsnap.viewer.page import ROOM_FOR_FIRST_FRAME
from simsnap.viewer.recording import Frame, Recorder


class History:
    """Nothing is ever dropped, so a snapshot's id is the order of its saving."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        #: Every page gets each of these records once, and the present moment after them.
        self.log: list[bytes] = []
        self._recorder = Recorder()

    def add(self, frame: Frame) -> int:
        """Returns its id."""
        number = len(self.frames)
        frame = replace(frame, id=number)
        self.log += filter(None, self._recorder.record(frame, ROOM_FOR_FIRST_FRAME))
        self.frames.append(frame)
        return number

    def present(self, frame: Frame) -> bytes:
        """The record of a moment that is not kept, and so has no id."""
        names, record = self._recorder.record(frame, ROOM_FOR_FIRST_FRAME, passing=True)
        self.log += filter(None, [names])
        return record

    def branch(self, last: int | None) -> list[int]:
        """The ids of a snapshot and its ancestors, the nearest first."""
        ids = []
        while last is not None:
            ids.append(last)
            last = self.frames[last].parent
        return ids
