"""Reads from bytecode which `physicsClientId` each call of a PyBullet function passes."""

from __future__ import annotations

import dis
import functools
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import NamedTuple

from simsnap.capture.naming import nested_code
from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet.journal_records import function_numbers

_KEYWORD = "physicsClientId"
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_CALLS = ("CALL", "CALL_KW", "CALL_METHOD", "CALL_FUNCTION", "CALL_FUNCTION_KW", "CALL_FUNCTION_EX")


class Source(NamedTuple):
    """Where an id comes from: `variable.attributes`, or else `number`. With neither, unknown."""

    variable: str | None = None
    is_global: bool = False
    attributes: tuple[str, ...] = ()
    number: int | None = None


#: Of a call that passes no id.
DEFAULT = Source(number=0)
UNKNOWN = Source()


@functools.lru_cache(maxsize=4096)
def calls_in(code: CodeType, module_names: frozenset[str]) -> frozenset[tuple[str, Source]]:
    """Each function that `code` calls, with the source of its id.

    `module_names` are its names for the module, and those of the functions that it imported.
    """
    return frozenset(site for each in nested_code(code) for site in _calls(each, module_names))


def _calls(code: CodeType, module_names: frozenset[str]) -> Iterator[tuple[str, Source]]:
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    depth = 0
    depth_at: dict[int, int] = {}
    loaded: list[tuple[str, int]] = []  # Functions not yet called, and the stack's depth at each.
    for index, step in enumerate(steps):
        depth = depth_at.get(step.offset, depth)
        if step.opcode in dis.hasjrel or step.opcode in dis.hasjabs:
            depth_at[step.argval] = depth + dis.stack_effect(step.opcode, step.arg, jump=True)
        depth += dis.stack_effect(step.opcode, step.arg, jump=False)
        if step.opname in _ATTRIBUTE_LOADS and step.argval in function_numbers():
            before = steps[index - 1]
            if before.opname not in _ATTRIBUTE_LOADS and _name(before) in module_names:
                loaded.append((step.argval, depth))
        elif (
            step.opname == "LOAD_GLOBAL" and step.argval in module_names & function_numbers().keys()
        ):
            loaded.append((step.argval, depth))
        elif loaded and step.opname in _CALLS and depth <= loaded[-1][1]:
            function = loaded.pop()[0]
            yield function, _source(function, code, steps[: index + 1])
        elif loaded and depth < loaded[-1][1] - 1:  # It was stored or passed on, not called.
            yield loaded.pop()[0], UNKNOWN
    yield from ((function, UNKNOWN) for function, _ in loaded)


def _source(function: str, code: CodeType, steps: Sequence[dis.Instruction]) -> Source:
    """`steps` end with the call. Its id is known only if it is the last argument."""
    *before, call = (each for each in steps if each.opname != "PRECALL")
    if call.opname == "CALL_FUNCTION_EX":
        return UNKNOWN
    keywords: tuple[str, ...] = ()
    if call.opname.endswith("_KW"):
        keywords = before.pop().argval
    elif before[-1].opname == "KW_NAMES":
        keywords = code.co_consts[before.pop().arg or 0]
    if _KEYWORD in keywords:
        return _last_value(before) if keywords[-1] == _KEYWORD else UNKNOWN
    if (call.arg or 0) - len(keywords) <= _position_of_id(function):
        return DEFAULT
    return UNKNOWN if keywords else _last_value(before)


def _last_value(steps: list[dis.Instruction]) -> Source:
    attributes: list[str] = []
    while steps[-1].opname == "LOAD_ATTR":
        attributes.insert(0, steps.pop().argval)
    step = steps[-1]
    if step.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and type(step.argval) is int:
        return Source(number=step.argval)
    if step.opname.startswith(("LOAD_GLOBAL", "LOAD_FAST", "LOAD_DEREF")):
        return Source(_name(step), step.opname == "LOAD_GLOBAL", tuple(attributes))
    return UNKNOWN


def _name(step: dis.Instruction) -> str:
    """Newer Pythons join two loads into one instruction, with a name for each."""
    joined = "_FAST" in step.opname and isinstance(step.argval, tuple)
    return str(step.argval[-1] if joined else step.argval)


@functools.cache
def _position_of_id(function: str) -> int:
    signatures = _native.signatures(function_numbers()[function])
    places = [keywords.index(_KEYWORD) for _, keywords in signatures if _KEYWORD in keywords]
    return max(places, default=1 << 30)
