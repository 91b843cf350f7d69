"""Finds, among the functions that this process has, the code that a tree means."""

from __future__ import annotations

import functools
import platform
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from simsnap.capture import _native, code_identity
from simsnap.capture.code_identity import Marks
from simsnap.capture.naming import module_of, name_of, nested_code, resolve, same_name, split
from simsnap.model.errors import MismatchError

_THIS_PYTHON = platform.python_version().rpartition(".")[0]


class Found(NamedTuple):
    code: types.CodeType
    #: A function that has this code, or has it inside its own, and so has the globals for it.
    function: Any


class FunctionSearch:
    """`held` are the simulation's own functions. Others must be from a module that `is_trusted`."""

    def __init__(self, held: list[Any], is_trusted: Callable[[str], bool], python: str) -> None:
        self._held, self._is_trusted = held, functools.cache(is_trusted)
        self._saved_python = python.rpartition(".")[0]

    def find(self, name: str, digest: str, marks: Marks | None, live: Any) -> Found:
        """`live` is the function at the same place, if any. The earliest files have no `marks`."""
        in_module = self._in_module(marks.module if marks else split(name)[0], live, bool(marks))
        wanted, digest_of = digest, code_identity.short_digest
        if marks is not None:
            wanted, digest_of = marks.bytecode, code_identity.bytecode_digest
        code_name = marks.name if marks else name.rpartition(".")[2].rpartition(":")[2]
        alike = []
        for found in in_module:
            is_named = found.code is found.function.__code__ and _has_name(found.function, name)
            if found.code.co_name == code_name or (is_named and marks is None):
                if digest_of(found.code) == wanted:
                    return found
                alike.append(found)
        # This is another Python, or the source was edited.
        chosen = _by_source(alike, marks, self._saved_python == _THIS_PYTHON) if marks else []
        chosen = chosen or _by_name(alike, name)
        if len({code_identity.bytecode_digest(each.code) for each in chosen}) == 1:
            return chosen[0]
        raise MismatchError(self._complaint(name, bool(alike)))

    def named(self, name: str) -> list[Any]:
        """The functions that have this name and that a tree may mean."""
        functions = (*self._held, *(f for f in self._loaded if self._is_trusted(module_of(f))))
        return list(dict.fromkeys(each for each in functions if _has_name(each, name)))

    def is_only_one_with_its_code(self, function: Any) -> bool:
        """False for one of several that a loop made, with different defaults or cells."""
        return sum(each.__code__ is function.__code__ for each in self._loaded) == 1

    def _in_module(self, module: str, live: Any, by_globals: bool) -> Iterator[Found]:
        def candidates() -> Iterator[Any]:
            yield from [] if live is None else [live]
            yield from self._held
            yield from (each for each in self._loaded if self._is_trusted(_home(each)))

        for function in candidates():
            if same_name(
                f"{_home(function) if by_globals else module_of(function)}:", f"{module}:"
            ):
                yield from (Found(code, function) for code in nested_code(function.__code__))

    def _complaint(self, name: str, has_namesakes: bool) -> str:
        complaint = f"the snapshot holds the function {name}, which is not to be found"
        if not has_namesakes:
            return f"{complaint}; import or define it before restoring"
        if self._saved_python == _THIS_PYTHON:
            return f"{complaint} among the others of that name; its source must have changed"
        saved = f"Python {self._saved_python}" if self._saved_python else "perhaps another Python"
        return (
            f"{complaint} among the others of that name, because the snapshot is from {saved} and "
            f"this is Python {_THIS_PYTHON}, whose bytecode differs; restore it with that Python"
        )

    @property
    def _loaded(self) -> Iterator[Any]:
        return filter(None, (each() for each in self._loaded_weakly))

    @functools.cached_property
    def _loaded_weakly(self) -> list[Any]:
        """A closure may hold what another thread's simulation is about to drop."""
        return list(map(weakref.ref, _native.instances_of(types.FunctionType)))


def _by_source(alike: list[Found], marks: Marks, is_same_python: bool) -> list[Found]:
    """Those on the same line of the same source, with the same terms if there are several."""
    found = [(code_identity.marks_of(*each), each) for each in alike]
    found = [pair for pair in found if (pair[0].line, pair[0].source) == (marks.line, marks.source)]
    if is_same_python or len({pair[0].bytecode for pair in found}) > 1:
        found = [pair for pair in found if pair[0].terms == marks.terms]
    return [each for _, each in found]


def _by_name(alike: list[Found], name: str) -> list[Found]:
    """All that the name could mean, or none if no function has it now."""
    defined = resolve(name)
    if exact := [each for each in alike if each.code is getattr(defined, "__code__", None)]:
        return exact
    own = [e for e in alike if e.code is e.function.__code__ and _has_name(e.function, name)]
    names = {code_identity.qualified_name(each.code) for each in own}
    return own + [each for each in alike if code_identity.qualified_name(each.code) in names]


def _has_name(function: Any, name: str) -> bool:
    return same_name(name_of(function), name)


def _home(function: Any) -> str:
    return str(function.__globals__.get("__name__"))
