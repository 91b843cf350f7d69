"""Callbacks up to Pymunk 6.2, which wraps each Python function in a C function of its own.

An object holds the C function in one attribute and the user's function in another. In memory the
C function is kept and put back. From a tree, Pymunk's setter makes a new one.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from simsnap.capture.adapter import Adapter, References
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import internal_first
from simsnap.engines.pymunk.fields import PYTHON, foreign_function
from simsnap.engines.pymunk.variant import CLOSURES, HANDLER_CLASS
from simsnap.model.tree import Node

import pymunk

# For each class: its callbacks, and the attributes of a callback's Python and C function.
_CALLBACKS = {
    pymunk.Body: (("velocity_func", "position_func"), "_{}_base", "_{}"),
    pymunk.Constraint: (("pre_solve", "post_solve"), "_{}_func", "_cp_{}_func"),
    HANDLER_CLASS: (("begin", "pre_solve", "post_solve", "separate"), "_{}_base", "_{}"),
}


class WithClosures(NamedTuple):
    """An adapter's state, and the C functions by attribute."""

    state: Any
    functions: dict[str, Any]


def keep_closures(adapter: type[Adapter], base: type) -> Any:
    """The class of adapter, made to keep the C functions of a `base` too if the build has them."""
    callbacks, _, c_function = _CALLBACKS[base]
    names = frozenset(map(c_function.format, callbacks))

    class Keeping(adapter):  # type: ignore[misc,valid-type]
        hidden = names.union(adapter.hidden or ())

        def save(self, obj: Any) -> tuple[WithClosures, References]:
            state, references = super().save(obj)
            functions = {name: value for name, value in vars(obj).items() if name in names}
            return WithClosures(state, functions), references

        def ready(self, obj: Any, state: WithClosures) -> None:
            super().ready(obj, state.state)

        def restore(self, obj: Any, state: WithClosures) -> None:
            super().restore(obj, state.state)
            vars(obj).update(state.functions)

        def transfer(self, twin: Any, obj: Any, state: WithClosures, twins: Twins) -> Any:
            if any(state.functions.values()):  # They call the original's Python functions.
                return NotImplemented
            return super().transfer(twin, obj, state.state, twins)

    return Keeping if CLOSURES else adapter


def make_closures(obj: Any, base: type, node: Node) -> None:
    """Give a loaded object, which has its attributes, the C functions that the node calls for."""
    callbacks, python_function, _ = _CALLBACKS[base]
    for name in callbacks if CLOSURES else ():
        if internal_first(node).value(name, str) != PYTHON:
            continue
        if (function := getattr(obj, python_function.format(name), None)) is None:
            raise foreign_function(name)
        getattr(base, name).fset(obj, function)
