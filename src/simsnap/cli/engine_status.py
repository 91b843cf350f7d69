"""Finds out what state each engine is in. Importing one may crash, so each gets a new process."""

from __future__ import annotations

import contextlib
import importlib
import importlib.machinery
import importlib.util
import os
import time
from dataclasses import dataclass
from importlib import metadata

from simsnap.engines._kit.downloads import OFFLINE, DownloadForbidden
from simsnap.engines.availability import LEFT_OUT
from simsnap.model.errors import SnapshotError
from simsnap.platform.pickling import pack
from simsnap.platform.worker_process import Process, ProcessDied

READY, MISSING, REFUSED, BROKEN, LEFT = "ready", "missing", "refused", "broken", "left out"
_SECONDS_FOR_ALL = 900


@dataclass(frozen=True)
class Subject:
    """An engine, or one binding of it."""

    name: str
    #: Its package under `simsnap.engines`.
    package: str
    #: What the user imports. SOFA has nothing.
    module: str | None
    #: The distributions that provide the module, the usual one first.
    distributions: tuple[str, ...] = ()
    gate: str = "compat"
    #: If it is absent, another binding does its job, so nothing is missing.
    alternative: bool = False


_SUBJECTS = (
    Subject("MuJoCo", "mujoco", "mujoco", ("mujoco",)),
    Subject("Gymnasium", "gymnasium", "gymnasium", ("gymnasium",)),
    Subject("gym", "gymnasium", "gym", ("gym",), gate="gym_compat", alternative=True),
    Subject("ALE", "ale", "ale_py", ("ale-py",)),
    Subject("Box2D", "box2d", "Box2D", ("box2d", "box2d-py")),
    Subject("Pymunk", "pymunk", "pymunk", ("pymunk",)),
    Subject("PyBullet", "pybullet", "pybullet", ("pybullet",)),
    Subject("ODE", "ode", "odepy", ("ode-python",)),
    Subject("PyODE", "ode", "ode", alternative=True),
    Subject("SOFA", "sofa", None),
)


@dataclass(frozen=True)
class Status:
    """One row of the report."""

    name: str
    status: str
    version: str | None = None
    tier: str | None = None
    problem: str | None = None
    #: The command that mends the problem, where one does.
    fix: str | None = None


def pip_install(*arguments: str) -> str:
    """The command for this environment. One that uv made has no pip."""
    return " ".join(["pip" if importlib.util.find_spec("pip") else "uv pip", "install", *arguments])


def statuses() -> list[Status]:
    """Every engine's status. Nothing is downloaded or compiled."""
    subjects = [each for each in _SUBJECTS if _is_present(each) or not each.alternative]
    with contextlib.ExitStack() as stack:
        checks = {}
        for subject in subjects:
            if _is_present(subject) and subject.package not in LEFT_OUT:
                checks[subject] = stack.enter_context(contextlib.closing(Process({OFFLINE: "1"})))
                checks[subject].send(pack((_check, (subject,))))
        deadline = time.monotonic() + _SECONDS_FOR_ALL
        return [
            _wait(each, checks[each], deadline) if each in checks else _unchecked(each)
            for each in subjects
        ]


def _is_present(subject: Subject) -> bool:
    if subject.module is None:
        return True
    spec = importlib.util.find_spec(subject.module)
    # A bare folder of that name has no origin. Many programs have an ode.py of their own.
    if spec is None or spec.origin is None:
        return False
    is_compiled = spec.origin.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES))
    return is_compiled or subject.module != "ode"


def _distribution(subject: Subject) -> tuple[str, str] | tuple[None, None]:
    """The name and version of the installed one."""
    for name in subject.distributions:
        with contextlib.suppress(metadata.PackageNotFoundError):
            return name, metadata.version(name)
    return None, None


def _unchecked(subject: Subject) -> Status:
    if reason := LEFT_OUT.get(subject.package):
        return Status(subject.name, LEFT, _distribution(subject)[1], problem=reason)
    fix = pip_install(subject.distributions[0])
    return Status(subject.name, MISSING, problem="it is not installed", fix=fix)


def _wait(subject: Subject, process: Process, deadline: float) -> Status:
    if not process.connection.poll(max(0, deadline - time.monotonic())):
        return _broken(subject, f"loading it did not end in {_SECONDS_FOR_ALL} seconds")
    try:
        status: Status = process.receive()
    except ProcessDied as error:
        return _broken(subject, f"loading it crashed: {error}")
    return status


def _broken(subject: Subject, problem: str, *, lacks_a_module: bool = False) -> Status:
    """The same version is installed again, since the user's other packages may need that one."""
    name, version = _distribution(subject)
    options = () if lacks_a_module else ("--force-reinstall", "--no-deps")
    fix = pip_install(*options, f"{name}=={version}") if name else None
    return Status(subject.name, BROKEN, version, problem=problem, fix=fix)


def _check(subject: Subject) -> Status:
    """In the new process."""
    # Engines print banners and warnings as they load.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    version = _distribution(subject)[1]
    try:
        if subject.module:
            importlib.import_module(subject.module)
        elif not importlib.import_module("simsnap.engines.sofa.build").is_built():
            return _not_set_up(subject, "simsnap's bridge to it is not built yet")
        gate = importlib.import_module(f"simsnap.engines.{subject.package}.{subject.gate}").GATE
        version = gate.version
        return Status(subject.name, READY, version, gate.tier())
    except DownloadForbidden:
        return _not_set_up(subject, "its library is not downloaded yet")
    except SnapshotError as error:
        return Status(subject.name, REFUSED, version, problem=str(error))
    except (Exception, SystemExit) as error:
        problem = f"loading it raised {type(error).__name__}: {error}"
        lacking = (isinstance(error, ModuleNotFoundError) and error.name) or ""
        is_dependency = lacking.partition(".")[0] not in ("", subject.module)
        return _broken(subject, problem, lacks_a_module=is_dependency)


def _not_set_up(subject: Subject, problem: str) -> Status:
    return Status(subject.name, MISSING, problem=problem, fix=f"simsnap install {subject.package}")
