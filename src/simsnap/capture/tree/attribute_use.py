"""How a class's methods treat its attributes: whether they replace them or write into them."""

from __future__ import annotations

import dis
import types
from typing import NamedTuple

from simsnap.capture.global_use import functions_in
from simsnap.capture.naming import is_standard_module, module_of, nested_code

_BUILDERS = ("__init__", "__post_init__", "__setstate__", "load_internal_state")
_SWAPS = ("SWAP", "ROT_TWO")
# Before each of these, the stack has a container under this many parts of an index.
_INDEX_PARTS = {"STORE_SUBSCR": 1, "STORE_SLICE": 2, "DUP_TOP_TWO": 1}
_WRITING_METHODS = frozenset(
    {"append", "extend", "insert", "add", "update", "fill", "clear", "pop", "remove", "sort"}
)


class AttributeUse(NamedTuple):
    """Attributes by name."""

    #: After the build, it is given objects that a method has computed: `self.x = self.x + v`.
    replaced: set[str]
    #: Its object is changed in place: `self.x += v`, `self.x[0] = v`, `self.x.append(v)`.
    written: set[str]
    #: After the build, it is given objects that come from outside: `self.last = action`.
    given: set[str]


def attribute_use(cls: type) -> AttributeUse:
    """Read from the bytecode of the class and its bases."""
    use = AttributeUse(set(), set(), set())
    for base in cls.__mro__:
        for name, member in () if is_standard_module(module_of(base)) else vars(base).items():
            for function in () if name in _BUILDERS else functions_in(member):
                for code in nested_code(function.__code__):
                    _read(code, use)
    return use


def _read(code: types.CodeType, use: AttributeUse) -> None:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    parameters = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
    for at, step in enumerate(steps):
        before = steps[at - 1]
        if step.opname == "STORE_ATTR":
            if before.opname in _SWAPS:
                use.written.add(step.argval)
            elif _variable_stored(steps, at) in parameters:
                use.given.add(step.argval)
            else:
                use.replaced.add(step.argval)
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in _WRITING_METHODS:
            _note_written(before, use)
        elif step.opname in _INDEX_PARTS:
            _note_written(_under(steps, at, _INDEX_PARTS[step.opname]), use)
        elif step.opname == "COPY" and before.opname != "COPY" and step.arg in (2, 3):
            _note_written(_under(steps, at, step.arg - 1), use)


def _variable_stored(steps: list[dis.Instruction], at: int) -> str | None:
    """For `self.x = y`, the name y."""
    if isinstance(steps[at - 1].argval, tuple):
        return str(steps[at - 1].argval[0]) if steps[at - 1].opname.startswith("LOAD") else None
    value = steps[at - 2]
    return str(value.argval) if value.opname.startswith("LOAD_FAST") else None


def _under(steps: list[dis.Instruction], at: int, depth: int) -> dis.Instruction:
    """The instruction that left the value which lies `depth` under the top of the stack."""
    pushed = 0
    while at > 0 and pushed < depth:
        at -= 1
        pushed += dis.stack_effect(steps[at].opcode, steps[at].arg)
    return steps[at - 1]


def _note_written(step: dis.Instruction, use: AttributeUse) -> None:
    if step.opname == "LOAD_ATTR":
        use.written.add(step.argval)
