"""Decides whether, and how, simsnap can capture the installed build of an engine.

Each engine's `compat` module makes one `Gate`, named `GATE`, and asks it for the tier before it
imports anything that depends on the engine's version.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from simsnap.model.errors import UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.platform.cache import cache_folder
from simsnap.platform.system import IS_X86_64_LINUX

import numpy as np

#: The build's memory layout is confirmed, and simsnap reads it directly.
NATIVE = "native"
#: The engine's own calls are enough.
PUBLIC = "public"

#: What the self-check prints before its reason.
FAILED = "simsnap self-check failed: "
_TIME_LIMIT = 300
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[4:]; "
    f"from {__package__}.self_check import main; main(*sys.argv[1:4])"
)


class Unconfirmed(UnsupportedError):
    """The build is not what a tier needs. The message is a clause: "its joints are others"."""


def confirm(holds: object, cause: str) -> None:
    if not holds:
        raise Unconfirmed(cause)


class CheckScene(NamedTuple):
    """A small scene with contacts. `step(sim, t)` takes its inputs from `t` and returns bytes."""

    build: Callable[[], Any]
    step: Callable[[Any, int], bytes]


def scene_in(module: str, *arguments: object) -> Callable[[], CheckScene]:
    """For `Gate.scene`: the `build` and `step` of a module that only the self-check imports."""

    def scene() -> CheckScene:
        found = importlib.import_module(module)
        return CheckScene(partial(found.build, *arguments), partial(found.step, *arguments))

    return scene


@dataclass(eq=False)
class Gate:
    """The version gate of one engine."""

    #: The module that holds this gate as `GATE`: the self-check imports it in a new process.
    module: str
    #: The engine's name in files.
    name: str
    version: str
    #: For each tier, the best first: a function that raises unless the build allows it. For a
    #: version that is not `tested`, it runs in a new process first, where a crash does no harm.
    tiers: Mapping[str, Callable[[], object]]
    #: The versions that the matrix installs and tests. Any other must pass the self-check, as
    #: must these on a platform where the matrix does not run.
    tested: Collection[str]
    #: The versions that work, as a refusal names them.
    supported: str
    scene: Callable[[], CheckScene]
    #: The engine's compiled files, which tell one build of a version from another.
    files: Callable[[], Iterable[str]]
    precision: str = "double"
    #: Where a process can load several builds: the argument of the module's `gate_for` that gives
    #: this gate, in place of `GATE`.
    build: str = ""
    _tier: str | None = field(default=None, init=False)
    _refusal: str | None = field(default=None, init=False)
    _deciding: threading.RLock = field(default_factory=threading.RLock, init=False)

    def tier(self) -> str:
        """The best tier that this build allows; else an UnsupportedError that says why none."""
        with self._deciding:
            if self._tier is None and self._refusal is None:
                self._decide()
        if self._tier is None:
            raise UnsupportedError(str(self._refusal))
        return self._tier

    def engine(self, method: str = "fields") -> Engine:
        """What a file records of this build."""
        return Engine(self.name, self.version, self.precision, method, self.tier())

    def assume(self, tier: str) -> None:
        """Take a tier whose confirmation passes, with no self-check. Call it before any save."""
        self.tiers[tier]()
        self._tier = tier

    def _decide(self) -> None:
        reasons = []
        for tier in self.tiers:
            try:
                if self.version not in self.tested or not IS_X86_64_LINUX:
                    self._self_check(tier)
                return self.assume(tier)
            # A build that we have never seen may fail in any way, such as by lacking a name.
            except Exception as error:
                reasons.append(explain(error))
        self._refusal = (
            f"simsnap cannot capture {self.name} {self.version} exactly: "
            f"{'; '.join(dict.fromkeys(reasons))}. It works with {self.supported}"
        )

    def _self_check(self, tier: str) -> None:
        passed = cache_folder() / "self-checks" / f"{self.name}-{tier}-{self._build_digest()}"
        if os.path.exists(passed):
            return
        run_in_new_process(self.module, tier, self.build)
        # With a cache that cannot be written, each process checks again.
        with contextlib.suppress(OSError):
            passed.parent.mkdir(parents=True, exist_ok=True)
            passed.touch()

    def _build_digest(self) -> str:
        """Changes with the engine's build, with simsnap's code for it, and with their Python."""
        import hashlib

        ours = Path(str(sys.modules[self.module].__file__)).parent.glob("*.*")
        stats = [(file, os.stat(file)) for file in (*self.files(), *sorted(map(str, ours)))]
        files = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]
        facts = (self.version, sys.version, np.__version__, files)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def run_in_new_process(module: str, tier: str, build: str = "") -> None:
    """Raise Unconfirmed unless the gate in `module` is exact at `tier`."""
    import subprocess

    command = [sys.executable, "-c", _PROGRAM, module, tier, build, *map(os.fspath, sys.path)]
    try:
        child = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Unconfirmed(f"its self-check did not end in {_TIME_LIMIT} seconds") from None
    if child.returncode != 0:
        _, found, reason = child.stdout.rpartition(FAILED)
        ending = f"its self-check ended with status {child.returncode}"
        raise Unconfirmed(reason.strip().partition("\n")[0] if found else ending)


def explain(error: Exception) -> str:
    """Why a tier is not allowed, as a clause."""
    if isinstance(error, Unconfirmed):
        return error.cause
    return f"checking it raised {type(error).__name__}: {error}"
