"""What `verify` found."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from simsnap.checking.difference import Difference
from simsnap.checking.inputs import Detour
from simsnap.model.printable import printable
from simsnap.model.snapshot import Engine, Snapshot
from simsnap.model.summary import byte_size

_SHOWN = 5
_PLAIN_FIELDS = (
    *("exact", "verdict", "deterministic", "first_divergence", "steps", "save_at"),
    *("snapshot_bytes", "save_seconds", "restore_seconds", "notes", "detours"),
)


@dataclass(frozen=True)
class Cause:
    """A likely reason for a divergence.

    Attributes:
        kind: A fixed phrase, such as `module global` or `wall clock`.
        where: The variable, path or line of code at fault.
        remedy: What to change.
    """

    kind: str
    where: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.where}\n    remedy: {self.remedy}"


@dataclass
class Check:
    """One run, compared with the run that was never saved.

    Attributes:
        name: What was done to the run, such as `restored in memory`.
        first_divergence: The `t` of the first step whose result differed, or None.
        differences: How the results of that step differ.
        errors: Each step with its largest absolute error.
        state: The simulation after the step that diverged, if it could be saved.
        detour: What it took to make the run diverge, if running on was not enough.
    """

    name: str
    first_divergence: int | None = None
    differences: list[Difference] = field(default_factory=list)
    errors: list[tuple[int, float]] = field(default_factory=list, repr=False)
    state: Snapshot | None = field(default=None, repr=False)
    detour: Detour | None = field(default=None, repr=False)

    @property
    def exact(self) -> bool:
        """Whether every step gave equal bytes."""
        return self.first_divergence is None

    def __str__(self) -> str:
        verdict = "exact" if self.exact else f"diverged at step {self.first_divergence}"
        return f"{self.name:<32}  {verdict}{_after(self)}"

    def to_json(self) -> dict[str, Any]:
        """This check's part of `Report.to_json`."""
        return {
            "name": self.name,
            "exact": self.exact,
            "first_divergence": self.first_divergence,
            "detour": self.detour and self.detour.name,
            "differences": [each.to_json() for each in self.differences[:_SHOWN]],
        }


@dataclass
class Findings:
    """What the checks found. It is true if the simulation restores exactly.

    Attributes:
        steps: The length of each run.
        save_at: The step before which the snapshot was taken.
        checks: The checks that ran, in order. They stop at the first that diverges.
        deterministic: False if two runs differ even without saving.
        differences: The paths in the tree that differ after the first step that diverged.
        causes: The likely reasons for a divergence, each with a remedy.
        baseline: How the engine's own way to save did, if that was asked for.
        snapshot_bytes: The size of the binary file.
        save_seconds: The median time of a save to memory.
        restore_seconds: The median time of a restore from memory.
        engines: The engines in the simulation, with their versions.
        notes: Anything else that you should know, such as a detour that raised.
        expected: The run that was never saved, after the first step that diverged. If none did,
            the simulation at the save.
        detours: The names of the detours that the simulation allows.
    """

    steps: int
    save_at: int
    checks: list[Check] = field(default_factory=list)
    deterministic: bool = True
    differences: list[Difference] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    baseline: Check | None = None
    snapshot_bytes: int | None = None
    save_seconds: float | None = None
    restore_seconds: float | None = None
    engines: tuple[Engine, ...] = ()
    notes: list[str] = field(default_factory=list)
    expected: Snapshot | None = field(default=None, repr=False)
    detours: list[str] = field(default_factory=list)

    @property
    def exact(self) -> bool:
        """Whether every check gave equal bytes."""
        return self.first_divergence is None

    @property
    def first_divergence(self) -> int | None:
        """The `t` of the first step whose result differed, or None."""
        return self.checks[-1].first_divergence

    def __bool__(self) -> bool:
        return self.exact

    @property
    def verdict(self) -> str:
        """The outcome in one line."""
        if self.exact:
            return f"exact: equal bytes on steps {self.save_at} to {self.steps - 1}"
        blame = f"the restore is incomplete{_after(self.checks[-1])}"
        if not self.deterministic:
            blame = "this simulation is not deterministic"
        elif len(self.checks) == 2:
            blame = "saving disturbs the run"
        return f"diverged at step {self.first_divergence}: {blame}"

    def _summary(self) -> list[str]:
        lines = [str(check) for check in (*self.checks, self.baseline) if check]
        if self.detours:
            lines.append(f"{'detours':<34}{', '.join(self.detours)}")
        lines += (f"{'engine':<34}{_engine(each)}" for each in self.engines)
        if self.snapshot_bytes is not None:
            lines.append(f"{'snapshot size':<34}{byte_size(self.snapshot_bytes)}")
        for name, seconds in (("save", self.save_seconds), ("restore", self.restore_seconds)):
            if seconds is not None:
                lines.append(f"{name:<34}{seconds * 1e6:,.1f} µs")
        return lines + [f"note: {note}" for note in self.notes]

    def __str__(self) -> str:
        lines = [*self._summary(), "", self.verdict]
        lines += _listed("results that differ", self.checks[-1].differences)
        lines += _listed("state that differs", self.differences)
        if self.causes:
            lines += ["likely cause:", *(f"  {cause}" for cause in self.causes)]
        return "\n".join(printable(part) for line in lines for part in line.split("\n"))

    def to_json(self) -> dict[str, Any]:
        """Give the report in the form that `simsnap verify --json` prints.

        Returns:
            A dict for `json.dumps`. Long lists of differences are cut short.

        Examples:
            >>> import simsnap
            >>> report = simsnap.verify(list, list.append, steps=4, new_process=False)
            >>> report.to_json()["exact"]
            True
        """
        return {name: getattr(self, name) for name in _PLAIN_FIELDS} | {
            "checks": [check.to_json() for check in self.checks],
            "baseline": self.baseline and self.baseline.to_json(),
            "differences": [each.to_json() for each in self.differences[: 4 * _SHOWN]],
            "causes": [asdict(cause) for cause in self.causes],
            "engines": [asdict(engine) for engine in self.engines],
        }


def _after(check: Check) -> str:
    return f" after {check.detour.name}" if check.detour else ""


def _engine(engine: Engine) -> str:
    method = "by replay" if engine.method == "replay" else f"directly, from {engine.method}"
    tier = f", {engine.tier} tier" if engine.tier else ""
    return f"{engine.name} {engine.version}{tier}; a file restores {method}"


def _listed(title: str, differences: list[Difference]) -> list[str]:
    if not differences:
        return []
    lines = [f"{title} (never saved -> this run):", *(f"  {d}" for d in differences[:_SHOWN])]
    return lines + [f"  and {len(differences) - _SHOWN} more"] * (len(differences) > _SHOWN)
