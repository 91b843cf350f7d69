"""When to save, and what to keep. Any function with the same signature is a policy too."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from simsnap.formats import Member
from simsnap.model.errors import SnapshotError

#: Given the step and the seconds since the last save, says whether to save.
When = Callable[[int, float], bool]
#: Given the members in the order of saving, returns those to keep.
Keep = Callable[[Sequence[Member]], Iterable[Member]]


class _Policy:
    """Checks the number that a policy takes."""

    def __post_init__(self) -> None:
        for field in fields(self):  # type: ignore[arg-type]
            number, is_whole = getattr(self, field.name), field.type == "int"
            is_good = isinstance(number, Integral if is_whole else Real) and number > 0  # type: ignore
            if field.type in ("int", "float") and not is_good:
                wanted = f"a {'whole ' * is_whole}number above 0"
                raise SnapshotError(f"{type(self).__name__} takes {wanted}, not {number!r}")


@dataclass(frozen=True)
class EverySteps(_Policy):
    """For `every=`: save at each multiple of `steps`. A plain number means the same."""

    steps: int

    def __call__(self, step: int, seconds: float) -> bool:
        return step % self.steps == 0


@dataclass(frozen=True)
class EverySeconds(_Policy):
    """For `every=`: save at the first chance, and then whenever `seconds` have passed."""

    seconds: float

    def __call__(self, step: int, seconds: float) -> bool:
        return seconds >= self.seconds


@dataclass(frozen=True)
class KeepLast(_Policy):
    """For `keep=`: keep the `count` that were saved last. A plain number means the same."""

    count: int

    def __call__(self, members: Sequence[Member]) -> Iterable[Member]:
        return members[-self.count :]


@dataclass(frozen=True)
class KeepEvery(_Policy):
    """For `keep=`: keep those whose step is a multiple of `steps`."""

    steps: int

    def __call__(self, members: Sequence[Member]) -> Iterable[Member]:
        return [member for member in members if member.step % self.steps == 0]


@dataclass(frozen=True)
class KeepBest(_Policy):
    """For `keep=`: keep the `count` with the highest `metric`, or the lowest. NaN is never best.

    Examples:
        >>> import simsnap
        >>> manager = simsnap.SnapshotManager([1], keep=[1, KeepBest("loss", lowest=True)])
        >>> for step, loss in enumerate([0.9, 0.2, 0.5, 0.7]):
        ...     _ = manager.save(step, metrics={"loss": loss})
        >>> manager.steps()
        [1, 3]
    """

    metric: str
    count: int = 1
    lowest: bool = False

    def __call__(self, members: Sequence[Member]) -> Iterable[Member]:
        rated = [each for each in members if not math.isnan(self._score(each))]
        return sorted(rated, key=self._score, reverse=not self.lowest)[: self.count]

    def _score(self, member: Member) -> float:
        return member.metrics.get(self.metric, math.nan)


@dataclass(frozen=True)
class KeepBytes(_Policy):
    """For `keep=`: of what the others keep, drop the oldest until the files fit in `budget`."""

    budget: float


def _listed(given: Any, from_number: Callable[[Any], Any], argument: str) -> list[Any]:
    several = given if isinstance(given, list | tuple) else [] if given is None else [given]
    policies = [from_number(each) if isinstance(each, Real) else each for each in several]
    for policy in policies:
        if not callable(policy) and not (argument == "keep" and isinstance(policy, KeepBytes)):
            raise SnapshotError(f"{argument}= takes a number, a policy or a list, not {policy!r}")
    return policies


class Schedule:
    """The argument `every`: a save is due when any of its policies says so."""

    def __init__(self, every: int | When | Sequence[int | When] | None) -> None:
        self._policies = _listed(every, EverySteps, "every")

    def is_due(self, step: int, seconds: float) -> bool:
        return not self._policies or any(policy(step, seconds) for policy in self._policies)


class Retention:
    """The argument `keep`: a member stays if any of its policies wants it, within the budget."""

    def __init__(self, keep: int | Keep | KeepBytes | Sequence[int | Keep | KeepBytes] | None):
        policies = _listed(keep, KeepLast, "keep")
        self.keeps_all = not policies
        self._policies = [each for each in policies if not isinstance(each, KeepBytes)]
        self._budgets = [each.budget for each in policies if isinstance(each, KeepBytes)]

    def surplus(
        self, members: Sequence[Member], sizes_of: Callable[[Sequence[Member]], dict[int, int]]
    ) -> list[Member]:
        """Those to delete. Never a pinned one, nor the one saved last."""
        choices = [policy(members) for policy in self._policies] or [members]
        protected = {member.id for member in members if member.pinned} | {members[-1].id}
        kept = {member.id for choice in choices for member in choice} | protected
        if self._budgets:
            sizes = sizes_of([member for member in members if member.id in kept])
            excess = sum(sizes.values()) - min(self._budgets)
            for oldest in sorted(sizes.keys() - protected):
                if excess > 0:
                    kept.remove(oldest)
                    excess -= sizes[oldest]
        return [member for member in members if member.id not in kept]
