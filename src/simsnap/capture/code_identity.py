"""Tells apart functions, and classes, that have one name. Their code is never in a file."""

from __future__ import annotations

import dis
import functools
import hashlib
import linecache
import types
from typing import Any, NamedTuple

from simsnap.capture import constants
from simsnap.capture.global_use import cell_contents, functions_in
from simsnap.capture.naming import nested_code

# Python 3.10 has an instruction for each, where later ones have one with an argument.
_OPERATORS = {"ADD": "+", "SUBTRACT": "-", "MULTIPLY": "*", "TRUE_DIVIDE": "/", "POWER": "**"}


class Marks(NamedTuple):
    """What a file says of a function's code. Only `bytecode` depends on the version of Python."""

    bytecode: str
    #: The module whose globals it uses. A decorator may have given it another's name.
    module: str
    name: str
    line: int
    #: A digest of that line's text.
    source: str
    #: A digest of its names, constants and operators, for several lambdas on one line.
    terms: str


def marks_of(code: types.CodeType, function: Any) -> Marks:
    """The marks of `code`, which is `function`'s own or is written inside it."""
    source = linecache.getline(code.co_filename, code.co_firstlineno).strip()
    module = str(function.__globals__.get("__name__"))
    line, terms = code.co_firstlineno, _terms(code)
    return Marks(bytecode_digest(code), module, code.co_name, line, _digest(source), terms)


def bytecode_digest(code: types.CodeType) -> str:
    """Equal only for code that does the same, wherever in the file it stands."""
    return _digest([_all_of(each) for each in nested_code(code)])


def short_digest(code: types.CodeType) -> str:
    """All that the earliest files say of the code. It misses arguments' names and sets."""
    values = [
        short_digest(each) if isinstance(each, types.CodeType) else repr(each)
        for each in code.co_consts
        if not isinstance(each, frozenset)
    ]
    return _digest((qualified_name(code), code.co_code, code.co_names, code.co_freevars, values))


def qualified_name(code: types.CodeType) -> str:
    """Python 3.10 knows only its last part."""
    return getattr(code, "co_qualname", code.co_name)


def class_digest(cls: type) -> str:
    """Tells apart the classes that one factory makes: of its code, a space, of its plain values."""
    code: list[Any] = [[base.__qualname__ for base in cls.__bases__]]
    values = []
    for name, member in sorted(vars(cls).items()):
        if not name.startswith("__") and _plain(member) is not None:
            values.append((name, _plain(member)))
        for function in functions_in(member):
            cells = [_plain(cell_contents(cell)) for cell in function.__closure__ or ()]
            code += (function.__code__.co_firstlineno, cells, _plain(function.__defaults__))
    return f"{_digest(code)} {_digest(values)}"


def _plain(value: Any) -> Any:
    if type(value) is tuple:
        return list(map(_plain, value))
    if isinstance(value, type | types.FunctionType):
        return value.__qualname__
    return str(value) if constants.is_scalar_class(type(value)) else None


def _all_of(code: types.CodeType) -> tuple[Any, ...]:
    # A set's repr depends on the hash seed.
    values = [
        sorted(map(repr, each)) if isinstance(each, frozenset) else repr(each)
        for each in code.co_consts
        if not isinstance(each, types.CodeType)
    ]
    counts = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags)
    names = (qualified_name(code), code.co_names, code.co_varnames, code.co_freevars)
    return code.co_code, getattr(code, "co_exceptiontable", b""), counts, names, values


@functools.lru_cache(maxsize=4096)
def _terms(code: types.CodeType) -> str:
    terms = set(code.co_varnames[: code.co_argcount])
    for each in nested_code(code):
        terms.update(each.co_names)
        for step in dis.get_instructions(each):
            if "CONST" in step.opname or step.opname == "LOAD_SMALL_INT":
                terms.add(repr(step.argval) if type(step.argval) in (int, float) else "")
            elif step.opname == "COMPARE_OP":
                terms.add(step.argval)
            elif step.opname == "BINARY_OP" and step.argrepr in _OPERATORS.values():
                terms.add(step.argrepr)
            else:
                terms.add(_OPERATORS.get(step.opname.removeprefix("BINARY_"), ""))
    return _digest(sorted(terms - {""}))


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
