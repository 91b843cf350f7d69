"""Objects whose `__dict__` is shared: with others of their kind, or as a dict in its own right."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from simsnap.capture import _native
from simsnap.capture.object_graph import Entry, ObjectGraph
from simsnap.capture.tree import members
from simsnap.capture.tree.members import Saved
from simsnap.capture.tree.module_constants import ModuleConstants
from simsnap.capture.tree.plan import Plan
from simsnap.model.errors import FormatError

# What an object's `__dict__` is: the dict at a path, a module's or class's, or that of the object
# at a path, which is the first of those that share it.
_DICT, _HOME, _SHARED = "dict", "home", "shared"


def describe(
    graph: ObjectGraph, module_constants: ModuleConstants
) -> tuple[tuple[str, str, str], ...]:
    """For each such object: its path, one of the three ways, and the path or home."""
    owners: dict[int, list[Entry]] = {}
    for entry in graph.placed():
        if entry.namespace is not None:
            owners.setdefault(id(entry.namespace), []).append(entry)
    rows = []
    for key, group in owners.items():
        if key in graph.by_id:
            rows += [(entry.path, _DICT, graph.by_id[key].path) for entry in group]
        elif home := module_constants.of(group[0].namespace):
            rows += [(entry.path, _HOME, home) for entry in group]
        elif len(group) > 1:
            rows += [(entry.path, _SHARED, group[0].path) for entry in group]
    return tuple(rows)


def share(plan: Plan, load: Callable[[Saved], Any]) -> None:
    """Give the loaded objects the sharing that the saved ones had, and no other."""
    objects = plan.tree.objects
    rows = members.note(plan.tree.root.node, members.NAMESPACES, tuple, ())
    live = {path: (way, where) for path, way, where in describe(plan.live, plan.module_constants)}
    wanted = {path: (way, where) for path, way, where in rows}
    # An early file says nothing of this, and then the sharing that was built is the best guess.
    for saved in plan.partners if live and plan.notes_sharing else ():
        entry = plan.writable(saved)
        if entry and entry.path in live and live[entry.path] != wanted.get(saved.path):
            _native.set_dict(entry.obj, dict(entry.namespace or {}))
    for path, (way, where) in wanted.items():
        if way == _HOME:
            shared = plan.module_constants.objects.get(where)
        else:
            shared = load(objects[where]) if way == _DICT else vars(load(objects[where]))
        if isinstance(shared, dict) and plan.rule(objects[path]).has_dict:
            if vars(obj := load(objects[path])) is not shared:
                _native.set_dict(obj, shared)
        elif way != _HOME:
            raise FormatError(f"a {type(shared).__name__} cannot be its __dict__", path)
