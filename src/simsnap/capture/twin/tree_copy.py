"""Copies a simulation through its tree, where the native transfer cannot."""

from __future__ import annotations

import functools
import types
from typing import Any

from simsnap.capture._native import Kind
from simsnap.capture.builtin.callables import with_cells
from simsnap.capture.error_paths import located
from simsnap.capture.object_graph import Entry, Member
from simsnap.capture.tree.loader import TreeLoader
from simsnap.capture.tree.members import Saved, SavedTree
from simsnap.capture.tree.module_constants import ModuleConstants
from simsnap.capture.tree.plan import Plan
from simsnap.capture.twin.copy_rules import CopyRules
from simsnap.model.gc_pause import collection_paused
from simsnap.model.snapshot import Snapshot
from simsnap.model.tree import Datum, Node


@collection_paused()
def copy_through_tree(snap: Snapshot, rules: CopyRules) -> Any:
    """A new simulation with the state of `snap`, which has just been taken."""
    return _CopyLoader(_CopyPlan(snap, rules), rules).run()


class _CopyPlan(Plan):
    """Each object's partner is its original, which is never written to."""

    def __init__(self, snap: Snapshot, rules: CopyRules) -> None:
        self._copy_rules = rules
        self._blanks: dict[Saved, Any] = {}
        super().__init__(SavedTree(snap.root), rules.graph, snap.origin.python, None)
        # A copy has its own arrays even where the original has a module's.
        self.module_constants = ModuleConstants()

    def writable(self, saved: Saved) -> Entry | None:
        return None

    def destination(self, saved: Saved) -> Any:
        rule = self.rule(saved)
        is_native = rule.kind == Kind.OBJECT and rule.allocate is None
        if saved not in self._blanks and (is_native or rule.fixed or rule.overridden("blank")):
            try:
                self._blanks[saved] = self._copy_rules.blank(self.partners[saved].obj)
            except Exception as error:
                raise located(error, saved.path, "copying")  # noqa: B904
        return self._blanks.get(saved)

    def _check(self, saved: Saved) -> None:
        if not isinstance(saved.item, Datum):
            self._check_members(saved, self.rule(saved))

    def _constant(self, datum: Datum, path: str, live: Member | None, owner: type) -> Any:
        assert live is not None
        return live.value


class _CopyLoader(TreeLoader):
    def __init__(self, plan: _CopyPlan, rules: CopyRules) -> None:
        super().__init__(plan, is_from_this_process=True)
        self._rules = rules
        for saved, entry in plan.partners.items():
            if saved is not plan.tree.root and rules.is_shared(entry.obj):
                self._objects[saved] = entry.obj
        self._shared = set(self._objects)
        self.notes: dict[Any, Any] = {}

    @property
    def copying(self) -> _CopyLoader:
        return self

    def original(self, node: Node) -> Any:
        return self._plan.partners[self._by_node[id(node)]].obj

    def originals(self) -> list[Any]:
        return [self._plan.partners[saved].obj for saved in self._by_original.values()]

    def twin(self, original: Any) -> Any:
        return self._object(self._by_original[id(original)])

    @functools.cached_property
    def _by_original(self) -> dict[int, Saved]:
        partners = self._plan.partners
        return {id(partners[saved].obj): saved for saved in self._to_load() if saved in partners}

    def objects(self) -> list[Any]:
        return []

    def _to_load(self) -> list[Saved]:
        """What only shared objects lead to is shared with them."""
        reached = {self._tree.root: None}
        pending = [self._tree.root]
        for saved in pending:
            for target in map(self._tree.target, saved.members.values()):
                if target and target not in reached and target not in self._shared:
                    reached[target] = None
                    pending.append(target)
        return [saved for saved in self._tree.objects.values() if saved in reached]

    def _make(self, saved: Saved) -> Any:
        original = self._plan.partners[saved].obj
        if type(original) is not types.FunctionType:
            return super()._make(saved)
        names = original.__code__.co_freevars
        return with_cells(original, tuple(self.reference(saved.node, name) for name in names))

    def _kept(self, value: Any) -> Any:
        return self._rules.stand_in(value)

    def _check_root(self) -> None:
        return
