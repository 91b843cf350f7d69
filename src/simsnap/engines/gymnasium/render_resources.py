"""Keeps an environment able to render across a restore.

Environments make windows, clocks, fonts and sprites on the first `render`, and test one to know
that all are there. Only the sprites are state, so a restore must not leave half of the set.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from simsnap.capture._native import Kind, rule_for
from simsnap.capture.naming import module_of
from simsnap.model import paths
from simsnap.model.tree import LEFT_ALONE, Node

_CONTAINERS = (list, tuple, dict)
_DEEPEST = 4
_NO_TREE = Node("", "")
_PYGAME = "pygame."


def set_up(env: Any, node: Node) -> None:
    """Render once if the saved environment had and this one has not, to start pygame."""
    live = vars(env)
    if not live.get("render_mode"):
        return
    data = [datum for datum in node.data if live.get(datum.name) is None]
    parts = [part for part in (*node.children, *node.components) if live.get(part.name) is None]
    nodes = [each for part in parts for _, each in paths.walk(part)]
    data += (datum for each in nodes for datum in each.data)
    classes = [datum.value for datum in data if datum.type == LEFT_ALONE]
    if any(str(name).startswith(_PYGAME) for name in (*classes, *(n.classname for n in nodes))):
        # The run may go on without rendering. If it does render, it meets this error itself.
        with contextlib.suppress(Exception):
            env.render()


def keep(env: Any, before: dict[str, Any], node: Node = _NO_TREE) -> None:
    """Undo the restore of each attribute that holds no state, in the tree or in `before`."""
    now = vars(env)
    names = {datum.name for datum in node.data if datum.type == LEFT_ALONE}
    names |= {child.name for child in node.children if _saved_only_those(child, 0)}
    names |= {name for name, value in before.items() if _holds_only(_is_no_state, value)}
    if before.get("render_mode") == "human":
        # The window stays open, so the sprites that were made with it must stay too.
        unset = (name for name in before if now.get(name) is None)
        names |= {name for name in unset if _holds_only(_is_sprite, before[name])}
    for name in names:
        if name in before:
            now[name] = before[name]
        else:
            now.pop(name, None)


def _is_no_state(value: Any) -> bool:
    return rule_for(value).kind == Kind.ALONE


def _is_sprite(value: Any) -> bool:
    return type(value).__name__ == "Surface" and module_of(type(value)).startswith(_PYGAME)


def _holds_only(wanted: Callable[[Any], bool], value: Any, depth: int = 0) -> bool:
    if type(value) not in _CONTAINERS:
        return wanted(value)
    items = value.values() if isinstance(value, dict) else value
    return (
        bool(items) and depth < _DEEPEST and all(_holds_only(wanted, v, depth + 1) for v in items)
    )


def _saved_only_those(node: Node, depth: int) -> bool:
    return (
        any(node.classname == cls.__name__ for cls in _CONTAINERS)
        and bool(node.data or node.children)
        and not (node.links or node.components or depth >= _DEEPEST)
        and all(datum.type == LEFT_ALONE for datum in node.data)
        and all(_saved_only_those(child, depth + 1) for child in node.children)
    )
