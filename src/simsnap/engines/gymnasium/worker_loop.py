"""The loop that a worker of an AsyncVectorEnv runs, and the state in its local variables.

Gymnasium has no call that tells whether a worker's next step resets, and `worker=` would have to be
passed by whoever makes the environment. So the variables are read from the loop's frame. They are
never written there: the loop assigns them itself, in steps whose results simsnap supplies.
"""

from __future__ import annotations

import dis
import functools
from collections.abc import Mapping
from types import CodeType, FunctionType
from typing import Any

from simsnap.engines._kit.gate import confirm

# The environment's own spaces, which the loop holds to size the shared memory.
_ALIASES = ("observation_space", "action_space")
_SET_BY_A_STEP = frozenset({"autoreset", "observation"})


def loops_in(namespace: Mapping[str, Any]) -> list[CodeType]:
    """The workers' functions in the module that defines an AsyncVectorEnv."""
    codes = (each.__code__ for each in namespace.values() if isinstance(each, FunctionType))
    return [code for code in codes if "recv" in code.co_names and "env" in code.co_varnames]


def confirm_loops(namespace: Mapping[str, Any]) -> None:
    """Raise unless each loop takes calls, and changes no lasting variable but those of a step."""
    loops = loops_in(namespace)
    takes_calls = all({"_setattr", "_call"} <= set(loop.co_consts) for loop in loops)
    confirm(loops and takes_calls, "its AsyncVectorEnv takes no calls to its workers")
    for loop in loops:
        unknown = set(state_variables(loop)).intersection(_assigned(loop)[1]) - _SET_BY_A_STEP
        confirm(not unknown, f"its workers keep state in {', '.join(sorted(unknown))}")


def steps_to_assign(now: Mapping[str, Any], wanted: Mapping[str, Any]) -> int:
    """How many steps give the loop's variables the `wanted` values."""
    if all(now[name] is wanted.get(name, now[name]) for name in _SET_BY_A_STEP & now.keys()):
        return 0
    # A pending reset takes a step of its own, and leaves `autoreset` False.
    return 2 if now.get("autoreset") and wanted.get("autoreset", False) is not False else 1


def parameters(loop: CodeType) -> tuple[str, ...]:
    """What a worker is given when it starts."""
    return loop.co_varnames[: loop.co_argcount + loop.co_kwonlyargcount]


@functools.cache
def state_variables(loop: CodeType) -> tuple[str, ...]:
    """The variables that last from one command to the next: those set before the first."""
    before, inside = _assigned(loop)
    lasting = before + [name for name in inside if name in parameters(loop)]
    return tuple(name for name in dict.fromkeys(lasting) if name not in _ALIASES)


def _assigned(loop: CodeType) -> tuple[list[str], list[str]]:
    """The variables that are assigned before the first command, and those after it."""
    code = list(dis.get_instructions(loop))
    start = next(at for at, each in enumerate(code) if each.argval == "recv")
    before, inside = (
        [n for each in part for n in _stored(each)] for part in (code[:start], code[start:])
    )
    return before, inside


def _stored(instruction: dis.Instruction) -> tuple[str, ...]:
    # From Python 3.13, one instruction may stand for two.
    match instruction.opname:
        case "STORE_FAST" | "STORE_DEREF":
            return (instruction.argval,)
        case "STORE_FAST_LOAD_FAST":
            return (instruction.argval[0],)
        case "STORE_FAST_STORE_FAST":
            return tuple(instruction.argval)
    return ()
