"""Finds why a run diverged, by experiment where it can."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from simsnap.checking import clock_entropy, global_state
from simsnap.checking.difference import Difference
from simsnap.checking.global_state import Variable
from simsnap.checking.inputs import Detour, Recipe
from simsnap.checking.observe import differences
from simsnap.checking.report import Cause
from simsnap.checking.subprocess_run import NewProcess
from simsnap.checking.trial import Trial
from simsnap.model.errors import SnapshotError
from simsnap.model.snapshot import Snapshot

_MOST_EXPERIMENTS = 8
_MOST_PATHS = 4
_HASH_SEEDS = (1, 2, 3, 4, 5)
_OUT_OF_SIGHT = Cause(
    "state out of sight",
    "in native code, another thread, a file, or an order that follows memory addresses",
    "put its owner in sim; give a native class save_internal_state and load_internal_state",
)


def of_unequal_runs(trial: Trial, state_differences: list[Difference]) -> list[Cause]:
    """Why two runs that were never saved differ."""
    if trial.mode_changes:
        return _float_mode(trial)
    changed = _changed(trial)

    def repeats(held: list[Variable]) -> bool:
        saved = [each.save() for each in held]
        again = replace(trial)
        again.record()
        _restore_variables(held, saved)
        return again.repeated().exact

    if found := _needed(changed, repeats):
        return found
    causes = clock_entropy.readings(replace(trial).record) + _unseeded(state_differences)
    return causes or [each.cause for each in changed] or [_OUT_OF_SIGHT]


def of_incomplete_restore(
    trial: Trial, detour: Detour | None, new_process: NewProcess | None
) -> list[Cause]:
    """Why a restore, or saving itself, changes a run that repeats otherwise."""
    if trial.mode_changes:
        return _float_mode(trial)
    trial = replace(trial, detours=(detour,) if detour else ())
    if detour and _restores(trial):
        # The detour set something for good, so only a new process can see that happen again.
        with contextlib.suppress(SnapshotError):
            return new_process.run(_causes_changed_by, detour) if new_process else []
        return []
    if found := _excluded(trial):
        return found
    changed = _changed(trial)

    def restores(held: list[Variable]) -> bool:
        def put_back(sim: Any, saved: Any) -> None:
            trial.restore(sim, saved[0])
            _restore_variables(held, saved[1])

        recipe = Recipe("", lambda sim: (trial.save(sim), [s.save() for s in held]), put_back)
        return _restores(trial, recipe)

    found = _needed(changed, restores)
    return found or [each.cause for each in changed] or _clock_readings(trial)


def _clock_readings(trial: Trial) -> list[Cause]:
    """Entropy is read too, by many a library, but two runs that agree did not depend on it."""
    return clock_entropy.readings(replace(trial).record, only=clock_entropy.CLOCK)


def of_unequal_processes(trial: Trial, new_process: NewProcess) -> list[Cause]:
    """Why a run that was never saved differs in a new process; empty if it does not."""

    def same(first: Any, second: Any) -> bool:
        return not any(map(differences, first, second))

    first = new_process.unsaved_run(_HASH_SEEDS[0])
    if not same(first, new_process.unsaved_run(_HASH_SEEDS[0])):
        causes = clock_entropy.readings(replace(trial).record)
        return causes or [each.cause for each in _changed(trial)] or [_OUT_OF_SIGHT]
    if not all(same(first, new_process.unsaved_run(seed)) for seed in _HASH_SEEDS[1:]):
        where = "the run follows the order of a set of strings, or hash(), which each process draws"
        return [
            Cause("hash seed", where, "iterate over sorted(...) or a dict, or set PYTHONHASHSEED")
        ]
    if same(first, trial.reference):
        return []
    where = "this process holds something that build does not set up"
    return _float_mode(trial) or [Cause("process state", where, "set it up in build")]


def unexplained(state: Snapshot | None) -> list[Cause]:
    """What is left when nothing else explains a divergence."""
    alone = [f"{path} ({kind})" for path, kind in state.left_alone.items()] if state else []
    if not alone:
        return [_OUT_OF_SIGHT]
    listed = ", ".join(alone[:_MOST_PATHS]) + ", ..." * (len(alone) > _MOST_PATHS)
    return [
        replace(
            _OUT_OF_SIGHT,
            where=f"in what a restore leaves alone: {listed}; or {_OUT_OF_SIGHT.where}",
        )
    ]


def _float_mode(trial: Trial) -> list[Cause]:
    remedy = "set the mode once, before build, or put it back after the call that changes it"
    return [Cause("floating-point mode", change, remedy) for change in trial.mode_changes[:1]]


def _excluded(trial: Trial) -> list[Cause]:
    def restores(included: list[Any]) -> bool:
        rest = tuple(path for path in trial.exclude if path not in included)
        return _restores(replace(trial, exclude=rest))

    remedy = "the run reads it, so take it out of exclude"
    found = _minimal(trial.exclude, restores)
    return [Cause("excluded path", getattr(each, "__name__", each), remedy) for each in found]


def _restores(trial: Trial, recipe: Recipe | None = None) -> bool:
    if trial.detours:
        # An earlier detour may have left something that `build` does not set again.
        trial = replace(trial)
        trial.record()
    return trial.restored(recipe).exact


def _causes_changed_by(trial: Trial, detour: Detour) -> list[Cause]:
    return [each.cause for each in _changed_by(trial, detour)]


def _changed_by(trial: Trial, detour: Detour) -> list[Variable]:
    with trial.built(trial.save_at) as sim:
        run = functools.partial(trial.take_detour, detour, sim, trial.save(sim))
        return global_state.changed_by(run, sim, [trial.build, trial.step])


def _unseeded(state_differences: list[Difference]) -> list[Cause]:
    paths = (each.path for each in state_differences if each.path.endswith("/seed_seq.entropy"))
    owners = [path.removesuffix("/bit_generator/seed_seq.entropy") for path in paths]
    return [Cause("unseeded generator", path, "give it a seed in build") for path in owners[:3]]


def _changed(trial: Trial) -> list[Variable]:
    functions = [trial.build, trial.step]
    with trial.built() as sim:

        def steps() -> None:
            for t in range(trial.steps):
                trial.advance(sim, t)

        def build() -> None:
            with trial.built():
                pass

        by_steps = global_state.changed_by(steps, sim, functions)
        by_build = global_state.changed_by(build, sim, functions)
    by_detours = [each for detour in trial.detours for each in _changed_by(trial, detour)]
    return list({each.cause: each for each in by_steps + by_build + by_detours}.values())


def _needed(changed: list[Variable], cures: Callable[[list[Variable]], bool]) -> list[Cause]:
    return [each.cause for each in _minimal(changed, cures)]


def _minimal(candidates: Any, cures: Callable[[list[Any]], bool]) -> list[Any]:
    """The candidates without which the cure fails; none if all together do not cure."""

    def works(chosen: list[Any]) -> bool:
        try:
            return bool(chosen) and cures(chosen)
        except SnapshotError:
            return False

    needed = list(candidates)
    if not works(needed):
        return []
    for candidate in needed[:_MOST_EXPERIMENTS]:
        rest = [each for each in needed if each is not candidate]
        needed = rest if works(rest) else needed
    return needed


def _restore_variables(held: list[Variable], saved: list[Any]) -> None:
    for variable, state in zip(held, saved, strict=True):
        variable.restore(state)
