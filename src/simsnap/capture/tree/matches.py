"""A tree's objects, matched with a live simulation's objects and this process's classes."""

from __future__ import annotations

import sys
from typing import Any

from simsnap.capture.error_paths import located
from simsnap.capture.object_graph import ObjectGraph
from simsnap.capture.rules import Rule, classify
from simsnap.capture.tree import members, sharing
from simsnap.capture.tree.allowed_code import AllowedCode
from simsnap.capture.tree.members import Saved, SavedTree
from simsnap.capture.tree.module_constants import ModuleConstants
from simsnap.capture.tree.pairing import Pairing


class Matches:
    """For each object in a tree: its rule, and its live partner, if it has one."""

    def __init__(self, tree: SavedTree, live: ObjectGraph, python: str) -> None:
        """`python` is the version that saved."""
        self.tree, self.live = tree, live
        self.allowed_code = AllowedCode(live, python)
        #: The earliest files, which lack the version, say less about what is shared.
        self.notes_sharing = bool(python)
        self._class_digests = dict(members.note(tree.root.node, members.CLASSES, tuple, ()))
        self._other_classes: dict[Saved, Rule] = {}
        self.module_constants = ModuleConstants(live)
        #: Where the live arrays lie, by path.
        self.placements = sharing.placements(live, self.module_constants)
        self._rules: dict[str, Rule] = {}
        pairing = Pairing(tree, live)
        self.partners = pairing.partners
        pairing.complete(self.rule)
        #: What the user is to be told before anything is written.
        self.warnings = [
            f"{entry.path}: the simulation's code uses this {entry.classname}, which the snapshot "
            "lacks; it is left as it is"
            for entry in pairing.not_in_snapshot[:1]
        ]
        self._tell_classes_apart()

    def rule(self, saved: Saved) -> Rule:
        """How the object is treated."""
        if saved in self._other_classes:
            return self._other_classes[saved]
        if saved in self.partners:
            return self.partners[saved].rule
        name = saved.classname
        if name not in self._rules:
            try:
                module = sys.modules.get(name[:-1]) if name.endswith(":") else None
                self._rules[name] = classify(module or self.allowed_code.cls(name))
            except Exception as error:
                raise located(error, saved.path, "checking")  # noqa: B904
        return self._rules[name]

    def class_at(self, path: str, name: str, live: Any) -> Any:
        """The class that the tree names at `path`, where the simulation has `live`."""
        if path in self._class_digests:
            return self.allowed_code.class_like(name, self._class_digests[path], live)
        return self.allowed_code.named(name)

    def _tell_classes_apart(self) -> None:
        for path in self._class_digests.keys() & self.tree.objects.keys():
            saved = self.tree.objects[path]
            rule = self.rule(saved)
            if not (issubclass(rule.cls, type) or rule.fixed or saved is self.tree.root):
                try:
                    cls = self.class_at(path, saved.classname, rule.cls)
                except Exception as error:
                    raise located(error, path, "checking")  # noqa: B904
                if cls is not rule.cls:
                    self._other_classes[saved] = classify(cls)
