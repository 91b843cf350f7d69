"""What was done to a scene since it was loaded: enough to do it again."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from simsnap.engines._kit.nodes import require
from simsnap.engines.sofa.data_paths import owner_of
from simsnap.engines.sofa.wire import Value
from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.tree import Node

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


class Jump(NamedTuple):
    """A direct restore, which stands for all that happened from the first step up to `step`."""

    step: int
    fields: bytes


class History(NamedTuple):
    """Immutable. Histories along one run share their past, so keeping one costs nothing."""

    steps: int = 0
    #: The edits before the first step.
    first: _Chain | None = None
    jump: Jump | None = None
    #: The edits since the jump, or else since the first step.
    later: _Chain | None = None
    #: The paths of all objects with a Data that was set after the first step.
    edited_objects: frozenset[str] = frozenset()
    #: False once the scene was changed in a way that is not recorded.
    complete: bool = True

    @classmethod
    def of(cls, steps: int, edits: Iterable[Edit]) -> History:
        """The history with these edits."""
        history = cls()
        for edit in edits:
            history = history._with(edit)
        return history._replace(steps=steps)

    @property
    def repeated(self) -> int:
        """How many steps a replay takes, beyond the one before a jump."""
        return self.steps - (self.jump.step if self.jump else 0)

    def stepped(self) -> History:
        """This history and one more step."""
        return History(self.steps + 1, *self[1:])

    def edited(self, path: str, value: Value) -> History:
        """This history and one more edit."""
        return self._with(Edit(self.steps, path, value))

    def _with(self, edit: Edit) -> History:
        if edit.step == 0:
            return self._replace(first=_Chain(self.first, edit))
        objects, owner = self.edited_objects, owner_of(edit.path)
        objects = objects if owner in objects else objects | {owner}
        return self._replace(later=_Chain(self.later, edit), edited_objects=objects)

    def jumped(self, jump: Jump, edited_objects: frozenset[str]) -> History:
        """This history's opening, and then a direct restore."""
        return History(jump.step, self.first, jump, None, edited_objects)

    def outline(self) -> History:
        """All that a direct restore needs, which does not grow with the run. Not for a replay."""
        return self._replace(jump=None, later=None)

    def opening(self) -> list[Edit]:
        """The edits before the first step."""
        return self._listed(self.first)

    def later_edits(self) -> list[Edit]:
        """The others that a replay repeats."""
        return self._listed(self.later)

    def _listed(self, chain: _Chain | None) -> list[Edit]:
        if not self.complete:
            raise UnsupportedError("the scene was restored from text, which cannot be repeated")
        edits = []
        while chain:
            edits.append(chain.edit)
            chain = chain.earlier
        return edits[::-1]

    def describe(self) -> dict[str, Any]:
        """As a few arrays, however many edits there are."""
        edits = self.opening() + self.later_edits()
        targets: dict[tuple[str, str], int] = {}
        rows = [
            (step, targets.setdefault((path, value.dtype), len(targets)), len(value.content))
            for step, path, value in edits
        ]
        values = b"".join(edit.value.content for edit in edits)
        data = {
            "steps": self.steps,
            "edit targets": tuple(targets),
            "edits": np.array(rows, np.int64).reshape(-1, 3),
            "edit values": np.frombuffer(values, np.uint8),
            "edited objects": tuple(sorted(self.edited_objects)),
        }
        if self.jump:
            data["resumed at"] = self.jump.step
            data["resumed from"] = np.frombuffer(self.jump.fields, np.uint8)
        return data

    @classmethod
    def read(cls, node: Node) -> History:
        """The reverse of `describe`, for a tree that is not trusted."""
        steps, jump = node.value("steps", int), _read_jump(node)
        require(0 <= steps < 2**63 and (not jump or 0 < jump.step <= steps), "the count of steps")
        objects = node.get("edited objects", ())
        are_paths = isinstance(objects, tuple) and all(isinstance(each, str) for each in objects)
        require(are_paths, "the objects that were set", "are not paths")
        history = cls.of(steps, _read_edits(node, jump.step if jump else 0, steps))
        history = history._replace(jump=jump, edited_objects=history.edited_objects | set(objects))
        if node.get("replay because") and history.repeated > MOST_STEPS:
            raise FormatError(f"the replay has {history.repeated} steps; the limit is {MOST_STEPS}")
        return history


def read_text_pairs(node: Node, name: str) -> tuple[tuple[str, str], ...]:
    """The datum of that name in a tree that is not trusted."""
    pairs: tuple[Any, ...] = node.value(name, tuple)
    fits = all(isinstance(each, tuple) and list(map(type, each)) == [str, str] for each in pairs)
    require(fits, f"the {name}", "are not pairs of strings")
    return pairs


def _read_jump(node: Node) -> Jump | None:
    if node.get("resumed at") is None:
        return None
    fields = node.array("resumed from", np.uint8, (None,))
    return Jump(node.value("resumed at", int), fields.tobytes())


def _read_edits(node: Node, resumed_at: int, steps: int) -> Iterator[Edit]:
    targets = read_text_pairs(node, "edit targets")
    rows = node.array("edits", np.int64, (None, 3)).tolist()
    values = node.array("edit values", np.uint8, (None,)).tobytes()
    times, name = [0, *(row[0] for row in rows), steps], "the scene's `set` calls"
    in_order = times == sorted(times) and not any(0 < step < resumed_at for step in times)
    require(in_order, name, "are out of order")
    fit = all(0 <= target < len(targets) and size >= 0 for _, target, size in rows)
    require(fit and sum(row[2] for row in rows) == len(values), name, "do not fit their values")
    ends = itertools.accumulate(row[2] for row in rows)
    return (
        Edit(step, targets[target][0], Value(targets[target][1], 0, values[end - size : end]))
        for (step, target, size), end in zip(rows, ends, strict=True)
    )
