"""The runs that `verify` makes, each held against one that was never saved."""

from __future__ import annotations

import contextlib
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from simsnap.capture import _native
from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.checking.difference import Difference
from simsnap.checking.observe import Observation, differences, observe, observe_tree
from simsnap.checking.report import Check
from simsnap.engines.watch import one_run
from simsnap.model.errors import InexactWarning, SnapshotError
from simsnap.model.snapshot import Snapshot
from simsnap.targets.target import Recipe

_DETOUR_STEPS = 25


@dataclass
class Trial:
    """A simulation and the length of its run. Only one instance is alive at a time."""

    build: Callable[[], Any]
    step: Callable[[Any, int], Any]
    steps: int
    save_at: int
    exclude: tuple[str | type, ...] = ()
    #: Compare the whole tree, because what `step` returns never changes.
    watch_tree: bool = False
    reference: list[Observation] = field(default_factory=list)
    #: Each change of the floating-point mode that was seen, in words.
    mode_changes: list[str] = field(default_factory=list)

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

    def record(self) -> None:
        """Make the run that is never saved."""
        with self.built() as sim:
            self.reference = [self.advance(sim, t) for t in range(self.steps)]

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

    def detour(self, sim: Any, count: int = _DETOUR_STEPS) -> None:
        """Some steps with other inputs. `t` stays in range, as it may index a list of actions."""
        # Steps out of turn may well fail, say by removing a body twice; that ends the detour.
        with contextlib.suppress(SnapshotError):
            for t in range(self.steps - 1, -1, -1)[:count]:
                self._call("a detour", self.step, sim, t)

    def repeated(self, name: str = "two runs, never saved") -> Check:
        with self.built() as sim:
            return self.follow(name, sim, 0)

    def saving(self) -> Check:
        with self.built() as sim:
            return self.follow("saving at every step", sim, 0, lambda t: self.save(sim))

    def in_memory(self, recipe: Recipe | None = None) -> Check:
        """Restore one snapshot twice: after running on, and after a detour."""
        name = f"baseline: {recipe.name}" if recipe else "restored in memory"
        recipe = recipe or Recipe(name, self.save, self.restore)
        with self.built(self.save_at) as sim:
            saved = recipe.save(sim)
            for t in range(self.save_at, min(self.steps, self.save_at + _DETOUR_STEPS)):
                self.advance(sim, t)
            recipe.restore(sim, saved)
            check = self.follow(name, sim, self.save_at)
            if check.exact:
                self.detour(sim)
                recipe.restore(sim, saved)
                check = self.follow(name, sim, self.save_at)
            return check

    def every_step(self) -> Check:
        with self.built() as sim:

            def roll_back(t: int) -> None:
                snap = self.save(sim)
                self.advance(sim, t)
                self.detour(sim, 1)
                self.restore(sim, snap)

            return self.follow("rolled back at every step", sim, 0, roll_back)

    def from_file(self, name: str, path: str) -> Check:
        from simsnap.formats import read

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
