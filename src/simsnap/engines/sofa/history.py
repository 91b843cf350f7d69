"""What was done to a scene since it was loaded: enough to do it again."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from simsnap.engines.sofa.wire import Value
from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.tree import Datum, Node

import numpy as np

#: The longest run that a file may ask to repeat.
MOST_STEPS = 100_000_000


class Edit(NamedTuple):
    """A call of `set`, made after `step` steps."""

    step: int
    path: str
    value: Value


class _Chain(NamedTuple):
    earlier: _Chain | None
    edit: Edit


class History(NamedTuple):
    """Immutable. Histories along one run share their past, so keeping one costs nothing."""

    steps: int = 0
    chain: _Chain | None = None
    #: False once the scene was changed in a way that is not recorded.
    complete: bool = True

    @classmethod
    def of(cls, steps: int, edits: Iterable[Edit]) -> History:
        """The history with these edits."""
        chain = None
        for edit in edits:
            chain = _Chain(chain, edit)
        return cls(steps, chain)

    def stepped(self) -> History:
        """This history and one more step."""
        return History(self.steps + 1, self.chain, self.complete)

    def edited(self, path: str, value: Value) -> History:
        """This history and one more edit."""
        return self._replace(chain=_Chain(self.chain, Edit(self.steps, path, value)))

    def edits(self) -> list[Edit]:
        """Oldest first."""
        if not self.complete:
            raise UnsupportedError("the scene was restored from text, which cannot be repeated")
        edits = []
        chain = self.chain
        while chain:
            edits.append(chain.edit)
            chain = chain.earlier
        return edits[::-1]

    def opening(self) -> list[Edit]:
        """The edits before the first step."""
        return [edit for edit in self.edits() if edit.step == 0]

    def describe(self) -> list[Datum]:
        """As a few arrays, however many edits there are."""
        edits = self.edits()
        targets: dict[tuple[str, str], int] = {}
        rows = [
            (step, targets.setdefault((path, value.dtype), len(targets)), len(value.content))
            for step, path, value in edits
        ]
        values = b"".join(edit.value.content for edit in edits)
        return [
            Datum.of("steps", self.steps),
            Datum.of("edit targets", tuple(targets)),
            Datum.of("edits", np.array(rows, np.int64).reshape(-1, 3)),
            Datum.of("edit values", np.frombuffer(values, np.uint8)),
        ]

    @classmethod
    def read(cls, node: Node) -> History:
        """The reverse of `describe`, for a tree that is not trusted."""
        steps = node.value("steps", int)
        if not 0 <= steps <= MOST_STEPS:
            raise FormatError(f"the run has {steps} steps; the limit is {MOST_STEPS}")
        targets = node.value("edit targets", tuple)
        rows = node.array("edits", np.int64, (None, 3)).tolist()
        values = node.array("edit values", np.uint8, (None,)).tobytes()
        moments = [0, *(row[0] for row in rows), steps]
        if not (
            all(isinstance(each, tuple) and list(map(type, each)) == [str, str] for each in targets)
            and moments == sorted(moments)
            and all(0 <= target < len(targets) and size >= 0 for _, target, size in rows)
            and sum(row[2] for row in rows) == len(values)
        ):
            raise FormatError("the record of the scene's `set` calls is damaged")
        ends = itertools.accumulate(row[2] for row in rows)
        edits = (
            Edit(step, targets[target][0], Value(targets[target][1], 0, values[end - size : end]))
            for (step, target, size), end in zip(rows, ends, strict=True)
        )
        return cls.of(steps, edits)
