"""What `verify` found."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, field
from typing import Any

from simsnap.checking.difference import Difference
from simsnap.model.printable import printable
from simsnap.model.snapshot import Engine, Snapshot
from simsnap.model.summary import byte_size
from simsnap.targets.target import Detour

_SHOWN = 5
_PLAIN_FIELDS = (
    *("exact", "verdict", "deterministic", "first_divergence", "steps", "save_at"),
    *("snapshot_bytes", "save_seconds", "restore_seconds", "notes", "detours"),
)


@dataclass(frozen=True)
class Cause:
    """A likely reason for a divergence. `kind` is a fixed phrase, such as `module global`."""

    kind: str
    where: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.where}\n    remedy: {self.remedy}"


@dataclass
class Check:
    """One run, held against the run that was never saved."""

    name: str
    first_divergence: int | None = None
    #: How the results of that step differ.
    differences: list[Difference] = field(default_factory=list)
    #: The largest absolute error of each step.
    errors: list[tuple[int, float]] = field(default_factory=list, repr=False)
    #: The simulation after that step, where it could be saved.
    state: Snapshot | None = field(default=None, repr=False)
    #: What it took to make it diverge, if running on was not enough.
    detour: Detour | None = field(default=None, repr=False)

    @property
    def exact(self) -> bool:
        return self.first_divergence is None

    def __str__(self) -> str:
        verdict = "exact" if self.exact else f"diverged at step {self.first_divergence}"
        return f"{self.name:<32}  {verdict}{_after(self)}"

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "exact": self.exact,
            "first_divergence": self.first_divergence,
            "detour": self.detour and self.detour.name,
            "differences": [each.to_json() for each in self.differences[:_SHOWN]],
        }


@dataclass
class Report:
    """The checks that ran, in order; they stop at the first that diverges."""

    steps: int
    save_at: int
    checks: list[Check] = field(default_factory=list)
    #: False if two runs differ even without saving.
    deterministic: bool = True
    #: The paths in the tree that differ after the first step that diverged.
    differences: list[Difference] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    baseline: Check | None = None
    #: The size of the binary file, and the median times in memory.
    snapshot_bytes: int | None = None
    save_seconds: float | None = None
    restore_seconds: float | None = None
    engines: tuple[Engine, ...] = ()
    notes: list[str] = field(default_factory=list)
    #: The run that was never saved, after the first step that diverged; if none did, at the save.
    expected: Snapshot | None = field(default=None, repr=False)
    #: The names of the detours that the simulation allows.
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
        """For `json.dumps`."""
        return {name: getattr(self, name) for name in _PLAIN_FIELDS} | {
            "checks": [check.to_json() for check in self.checks],
            "baseline": self.baseline and self.baseline.to_json(),
            "differences": [each.to_json() for each in self.differences[: 4 * _SHOWN]],
            "causes": [asdict(cause) for cause in self.causes],
            "engines": [asdict(engine) for engine in self.engines],
        }

    def write_page(self, path: str | os.PathLike[str], title: str = "simsnap verify") -> None:
        """Write a page with the error's growth and both runs' states. Needs the `view` extra."""
        from simsnap.viewer import write_report

        last = self.checks[-1]
        write_report(
            path,
            title=title,
            errors=last.errors,
            first_divergence=last.first_divergence,
            expected=self.expected,
            step=self.save_at if self.exact else None,
            found=last.state,
            notes=[self.verdict, *map(str, self.causes), *self._summary()],
        )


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
