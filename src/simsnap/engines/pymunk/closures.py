"""Callbacks up to Pymunk 6.2, which wraps each Python function in a C function of its own.

An object holds the C function in one attribute and the user's function in another. In memory the
C function is kept and put back. From a tree, Pymunk's setter makes a new one.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from simsnap.capture.adapter import Adapter, References
from simsnap.engines.pymunk import layout
from simsnap.engines.pymunk.records import PYTHON, foreign_function
from simsnap.model.tree import Node


class Closure(NamedTuple):
    """The names of a callback's property, of its Python function and of its C function."""

    name: str
    python: str
    c: str


BODY = tuple(
    Closure(each, f"_{each}_base", f"_{each}") for each in ("velocity_func", "position_func")
)
CONSTRAINT = tuple(
    Closure(each, f"_{each}_func", f"_cp_{each}_func") for each in ("pre_solve", "post_solve")
)
HANDLER = tuple(
    Closure(each, f"_{each}_base", f"_{each}")
    for each in ("begin", "pre_solve", "post_solve", "separate")
)


class WithClosures(NamedTuple):
    """An adapter's state, and the C functions by attribute."""

    state: Any
    functions: dict[str, Any]


def keep_closures(adapter: Adapter, closures: tuple[Closure, ...]) -> Adapter:
    """The adapter, made to keep these C functions too if the build has them."""
    if not layout.CLOSURES:
        return adapter
    names = frozenset(each.c for each in closures)
    inner = adapter

    class Keeping(type(adapter)):  # type: ignore[misc]
        hidden = names.union(inner.hidden or ())

        def __init__(self) -> None:
            self.__dict__.update(vars(inner))

        def save(self, obj: Any) -> tuple[WithClosures, References]:
            state, references = inner.save(obj)
            functions = {name: value for name, value in vars(obj).items() if name in names}
            return WithClosures(state, functions), references

        def ready(self, obj: Any, state: WithClosures) -> None:
            inner.ready(obj, state.state)

        def restore(self, obj: Any, state: WithClosures) -> None:
            inner.restore(obj, state.state)
            vars(obj).update(state.functions)

    return Keeping()


def make_closures(obj: Any, base: type, closures: tuple[Closure, ...], node: Node) -> None:
    """Give a loaded object, which has its attributes, the C functions that the node calls for."""
    for each in closures if layout.CLOSURES else ():
        if node.value(each.name, str) != PYTHON:
            continue
        if (function := getattr(obj, each.python, None)) is None:
            raise foreign_function(each.name)
        getattr(base, each.name).fset(obj, function)
