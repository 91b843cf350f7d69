"""Restores the files that were written before an engine had adapters for its Python classes.

Such a file has every attribute of those objects, so the general walk has to take them again.
"""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from simsnap.capture import registry
from simsnap.model.tree import Node

# By an engine's module: classes, each with an attribute that only such files have.
_ONCE_WALKED = {
    "dm_control.mjcf": {
        "dm_control.mjcf.attribute:Asset": "contents",
        "dm_control.mjcf.namescope:NameScope": "_namespaces",
        "dm_control.mjcf.physics:Binding": "_attributes",
    }
}


def as_written(root: Node) -> contextlib.AbstractContextManager[Any]:
    """While this is entered, the walk treats classes as it did when it wrote the tree."""
    for module, classes in _ONCE_WALKED.items():
        if module in sys.modules and _has_walked_object(root, classes):
            return registry.without_engine(module)
    return contextlib.nullcontext()


def _has_walked_object(root: Node, classes: dict[str, str]) -> bool:
    nodes = [root]
    for node in nodes:
        nodes += (*node.components, *node.children)
        if node.classname in classes:
            members: tuple[Any, ...] = (*node.data, *node.links, *node.components, *node.children)
            if any(each.name == classes[node.classname] for each in members):
                return True
    return False
