"""Keeps an environment's windows and sprites as they are across a restore.

Environments make them on the first `render`, and test one to know that all are there. So the whole
set has to be the live one, lists of sprites and missing attributes included.
"""

from __future__ import annotations

from typing import Any

from simsnap.capture._native import Kind, rule_for
from simsnap.model.tree import LEFT_ALONE, Node

_CONTAINERS = (list, tuple, dict)
_DEEPEST = 4
_NO_TREE = Node("", "")


def put_back(env: Any, before: dict[str, Any], node: Node = _NO_TREE) -> None:
    """Undo the restore of each attribute that holds no state, in the tree or in `before`."""
    names = {datum.name for datum in node.data if datum.type == LEFT_ALONE}
    names |= {child.name for child in node.children if _saved_only_those(child, 0)}
    names |= {name for name, value in before.items() if _holds_only_those(value, 0)}
    for name in names:
        if name in before:
            vars(env)[name] = before[name]
        else:
            vars(env).pop(name, None)


def _holds_only_those(value: Any, depth: int) -> bool:
    if type(value) not in _CONTAINERS:
        return rule_for(value).kind == Kind.ALONE
    items = value.values() if isinstance(value, dict) else value
    return bool(items) and depth < _DEEPEST and all(_holds_only_those(v, depth + 1) for v in items)


def _saved_only_those(node: Node, depth: int) -> bool:
    return (
        any(node.classname == cls.__name__ for cls in _CONTAINERS)
        and bool(node.data or node.children)
        and not (node.links or node.components or depth >= _DEEPEST)
        and all(datum.type == LEFT_ALONE for datum in node.data)
        and all(_saved_only_those(child, depth + 1) for child in node.children)
    )
