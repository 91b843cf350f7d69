"""Reads the code of the loop that a worker of an AsyncVectorEnv runs.

The loop keeps state in local variables, such as whether the next step resets. Which ones differs
between versions, so they are found in the code and not listed here.
"""

from __future__ import annotations

import dis
import functools
from collections.abc import Mapping
from types import CodeType, FunctionType
from typing import Any

# The environment's own spaces, which the loop holds to size the shared memory.
_ALIASES = ("observation_space", "action_space")


def loops_in(namespace: Mapping[str, Any]) -> list[CodeType]:
    """The workers' functions in the module that defines an AsyncVectorEnv."""
    codes = (each.__code__ for each in namespace.values() if isinstance(each, FunctionType))
    return [code for code in codes if "recv" in code.co_names and "env" in code.co_varnames]


def takes_calls(loop: CodeType) -> bool:
    """Whether the loop can be told to set an attribute of its environment, and to call one."""
    return "_setattr" in loop.co_consts and "_call" in loop.co_consts


def parameters(loop: CodeType) -> tuple[str, ...]:
    """What a worker is given when it starts."""
    return loop.co_varnames[: loop.co_argcount + loop.co_kwonlyargcount]


@functools.cache
def state_variables(loop: CodeType) -> tuple[str, ...]:
    """The variables that last from one command to the next: those set before the first."""
    lasting: dict[str, None] = {}
    in_loop = False
    for instruction in dis.get_instructions(loop):
        in_loop = in_loop or instruction.argval == "recv"
        for name in _stored(instruction):
            if name not in _ALIASES and (not in_loop or name in parameters(loop)):
                lasting[name] = None
    return tuple(lasting)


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
