"""How a space solves its contacts: on how many threads, and with which instructions."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.nodes import damaged
from simsnap.engines.pymunk.variant import SOLVER_MODE
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

from pymunk._chipmunk_cffi import lib

# A build without a choice has the mode None, and writes it as the baseline.
_MODES: dict[str, Any] = dict(SOLVER_MODE.__members__) if SOLVER_MODE else {"BASELINE": None}
_BASELINE_SOLVER = 0


def set_solver(space: Any, mode: Any, threads: int) -> None:
    if threads and space.threads != threads:
        space.threads = threads
    if mode is not None and space._solver_mode is not mode:
        lib.cpSpaceSetContactSolver(space._space, contact_solver(mode))
        vars(space)["_solver_mode"] = mode


def mode_name(mode: Any) -> str:
    return next(name for name, each in _MODES.items() if each is mode)


def decode_solver(node: Node) -> tuple[Any, int]:
    """The mode, and the number of threads: zero unless the space is threaded."""
    mode, threads = node.value("solver_mode", str), node.value("threads", int)
    if mode not in _MODES or not 0 <= threads <= 2:
        raise damaged(f"Pymunk has no solver {mode!r} on {threads} threads")
    return _MODES[mode], threads


def check_solver(space: Any, node: Node) -> None:
    """Raise unless `space`, or a new one if it is None, can solve as the saved one did."""
    mode, threads = decode_solver(node)
    if space is not None and space.threaded != bool(threads):
        raise MismatchError(
            f"the snapshot is of a Space(threaded={bool(threads)}); build this one likewise"
        )
    if node.value("contact_solver", int) != contact_solver(mode):
        raise MismatchError(
            "SolverMode.AUTO chose another contact solver on the processor that saved; restore "
            "on one like it, or use SolverMode.BASELINE for files that move between machines"
        )


def contact_solver(mode: Any) -> int:
    if mode is _MODES["BASELINE"]:
        return _BASELINE_SOLVER
    accelerated = (lib.CP_CONTACT_SOLVER_AVX2, lib.CP_CONTACT_SOLVER_NEON)
    return int(next(filter(lib.cpContactSolverIsAvailable, accelerated), _BASELINE_SOLVER))
