"""The runs that `verify` makes, each held against one that was never saved."""

from __future__ import annotations

import contextlib
import math
import random
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from simsnap.capture import _native
from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.checking.difference import Difference
from simsnap.checking.inputs import Detour, Recipe
from simsnap.checking.observe import Observation, differences, observe, observe_tree
from simsnap.checking.report import Check
from simsnap.engines._kit.import_hook import one_run
from simsnap.formats import read
from simsnap.model.errors import InexactWarning, SnapshotError
from simsnap.model.snapshot import Snapshot

_DETOUR_STEPS = 25
_SHUFFLED_STEPS = 100
_IN_MEMORY = "restored in memory"


@dataclass
class Trial:
    """A simulation and the length of its run. Only one instance is alive at a time."""

    build: Callable[[], Any]
    step: Callable[[Any, int], Any]
    steps: int
    save_at: int
    exclude: tuple[str | type, ...] = ()
    detours: tuple[Detour, ...] = ()
    #: Compare the whole tree, because what `step` returns never changes.
    watch_tree: bool = False
    reference: list[Observation] = field(default_factory=list)
    #: Each change of the floating-point mode that was seen, in words.
    mode_changes: list[str] = field(default_factory=list)
    #: Why a detour proved less than it should, by its name.
    detour_failures: dict[str, str] = field(default_factory=dict)

    @contextlib.contextmanager
    def built(self, until: int = 0) -> Iterator[Any]:
        """A new instance that has taken the steps before `until`."""
        with one_run():
            sim = self._call("build", self.build)
            try:
                for t in range(until):
                    self.advance(sim, t)
                yield sim
            finally:
                if callable(getattr(type(sim), "close", None)):
                    sim.close()

    def advance(self, sim: Any, t: int) -> Observation:
        """Take one step."""
        result = self._call(f"step {t}", self.step, sim, t)
        return observe_tree(self.save(sim)) if self.watch_tree else observe(result)

    def save(self, sim: Any) -> Snapshot:
        return save(sim, self.exclude)

    def restore(self, sim: Any, snap: Snapshot) -> None:
        # A changed floating-point mode is a cause to report, not a reason to stop.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InexactWarning)
            restore(sim, snap, force=bool(self.mode_changes))

    def state(self, sim: Any) -> Snapshot | None:
        """A snapshot that does not keep `sim` alive; None if it cannot be saved."""
        try:
            snap = self.save(sim)
            return Snapshot(snap.root, snap.origin)
        except SnapshotError:
            return None

    def record(self, state_after: int | None = None) -> Snapshot | None:
        """Make the run that the others are held against. It is saved only if a step is given."""
        state, self.reference = None, []
        with self.built() as sim:
            for t in range(self.steps):
                self.reference.append(self.advance(sim, t))
                if t == state_after:
                    state = self.state(sim)
        return state

    def reference_state(self, last: int) -> Snapshot | None:
        """The state after step `last` of a new run, if it repeats the reference that far."""
        with contextlib.suppress(SnapshotError), self.built() as sim:
            steps = range(last + 1)
            if not any(differences(self.reference[t], self.advance(sim, t)) for t in steps):
                return self.state(sim)
        return None

    def follow(
        self, name: str, sim: Any, start: int, before: Callable[[int], object] | None = None
    ) -> Check:
        """Step to the end and compare. `before(t)` is called ahead of each step."""
        check = Check(name)
        for t in range(start, self.steps):
            if before and check.exact:
                before(t)
            try:
                found = differences(self.reference[t], self.advance(sim, t))
            except SnapshotError as error:
                if check.exact:
                    check.first_divergence = t
                    check.differences = [Difference("result", "added", b=str(error))]
                break
            errors = (math.inf if each.max_error is None else each.max_error for each in found)
            check.errors.append((t, max(errors, default=0.0)))
            if found and check.exact:
                check.first_divergence, check.differences, check.state = t, found, self.state(sim)
        return check

    def _step_out_of_turn(self, sim: Any, times: Iterable[int]) -> None:
        """`times` stay below `steps`, as they may index a list of actions."""
        # Steps out of turn may well fail, say by removing a body twice; that ends the detour.
        with contextlib.suppress(SnapshotError):
            for t in times:
                self._call("a detour", self.step, sim, t)

    def take_detour(self, detour: Detour, sim: Any, snap: Snapshot) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                self._call(f"the detour ({detour.name})", detour.change, sim, snap)
            except SnapshotError as error:
                if detour.required:
                    raise
                self.detour_failures[detour.name] = str(error)
                return
            if detour.then_steps:
                # No step but the first is taken twice, since it may free native memory.
                ahead = range(max(self.save_at, 1), self.steps)
                times = random.Random(0).sample(ahead, min(len(ahead), _SHUFFLED_STEPS))
                self._step_out_of_turn(sim, [*times, 0])

    def repeated(self, name: str = "two runs, never saved") -> Check:
        with self.built() as sim:
            return self.follow(name, sim, 0)

    def saving(self) -> Check:
        with self.built() as sim:
            return self.follow("saving at every step", sim, 0, lambda t: self.save(sim))

    def in_memory(self, recipe: Recipe | None = None) -> Check:
        """Restore one snapshot twice: after running on, and after running past the end."""
        name = f"baseline: {recipe.name}" if recipe else _IN_MEMORY
        recipe = recipe or Recipe(name, self.save, self.restore)
        with self.built(self.save_at) as sim:
            saved = recipe.save(sim)
            for t in range(self.save_at, min(self.steps, self.save_at + _DETOUR_STEPS)):
                self.advance(sim, t)
            recipe.restore(sim, saved)
            check = self.follow(name, sim, self.save_at)
            if check.exact:
                self._step_out_of_turn(sim, range(self.steps)[::-1][:_DETOUR_STEPS])
                recipe.restore(sim, saved)
                check = self.follow(name, sim, self.save_at)
            return check

    def restored(self, recipe: Recipe | None = None) -> Check:
        """`in_memory`, and then a restore after each detour."""
        check = self.in_memory(recipe)
        for detour in self.detours:
            if check.exact:
                check = self._after(detour, recipe) or check
        return check

    def _after(self, detour: Detour, recipe: Recipe | None) -> Check | None:
        # A new instance: in one that has seen the true future, a cache already holds its answers.
        with self.built(self.save_at) as sim:
            snap = self.save(sim)
            saved = recipe.save(sim) if recipe else snap
            self.take_detour(detour, sim, snap)
            try:
                (recipe.restore if recipe else self.restore)(sim, saved)
            except SnapshotError as error:
                if detour.required:
                    raise
                self.detour_failures[detour.name] = (
                    f"after {detour.name}, restoring is refused: {error}"
                )
                return None
            check = self.follow(_IN_MEMORY, sim, self.save_at)
        check.detour = None if check.exact else detour
        return check

    def every_step(self) -> Check:
        with self.built() as sim:

            def roll_back(t: int) -> None:
                snap = self.save(sim)
                self.advance(sim, t)
                self._step_out_of_turn(sim, [self.steps - 1])
                self.restore(sim, snap)

            return self.follow("rolled back at every step", sim, 0, roll_back)

    def from_file(self, name: str, path: str) -> Check:
        with self.built() as sim:
            self.restore(sim, read(path))
            return self.follow(name, sim, self.save_at)

    def _call(self, what: str, function: Callable[..., Any], *arguments: Any) -> Any:
        mode = _native.float_mode()
        try:
            return function(*arguments)
        except SnapshotError:
            raise
        except Exception as error:
            raise SnapshotError(f"{what} raised {type(error).__name__}: {error}") from error
        finally:
            if (now := _native.float_mode()) != mode:
                before, after = map(_native.describe_float_mode, (mode, now))
                self.mode_changes.append(f"{what} changed it from '{before}' to '{after}'")
