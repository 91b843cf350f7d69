"""Restores the files that were written before an engine had adapters for its Python classes.

Such a file has every attribute of those objects, so the general walk has to take them again.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import Any

from simsnap.capture import constants, registry
from simsnap.model import paths
from simsnap.model.errors import SnapshotError
from simsnap.model.snapshot import Snapshot
from simsnap.model.tree import Node

# By an engine's module: classes, each with an attribute that only such files have.
_ONCE_WALKED = {
    "dm_control.mjcf": {
        "dm_control.mjcf.attribute:Asset": "contents",
        "dm_control.mjcf.namescope:NameScope": "_namespaces",
        "dm_control.mjcf.physics:Binding": "_attributes",
    }
}
# By module, the engine that a file records if that library's adapters wrote it. Without them, the
# walk could capture a few of its objects, such as a `torch.device` or a pandas series.
_LIBRARIES = {"torch": "torch", "pandas": "pandas", "stable_baselines3": "stable-baselines3"}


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


def try_without_adapters(snap: Snapshot, restore: Callable[[], object]) -> bool:
    """Whether `restore` works if the walk takes the libraries that a file names but never records.

    Nothing marks such a file for certain, so this is for after the usual way has failed.
    """
    names = set()
    for _, node in paths.walk(snap.root):
        names.add(node.classname)
        names.update(str(each.value) for each in node.data if each.type == constants.NAMED)
    mentioned = {name.partition(":")[0].partition(".")[0] for name in names}
    recorded = {engine.name.partition(" ")[0] for engine in snap.origin.engines}
    modules = [m for m, engine in _LIBRARIES.items() if m in mentioned and engine not in recorded]
    if not modules:
        return False
    with contextlib.ExitStack() as stack:
        for module in modules:
            stack.enter_context(registry.without_engine(module))
        stack.enter_context(as_written(snap.root))
        try:
            restore()
        except SnapshotError as failure:
            if hasattr(failure, "__notes__"):  # The rollback failed, which the user must hear of.
                raise
            return False
    return True
