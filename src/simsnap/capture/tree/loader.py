"""The second phase of a restore from a tree: make the objects, then fill them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from simsnap.capture import _native, buffers, class_layout, constants
from simsnap.capture._native import Kind
from simsnap.capture.error_paths import located
from simsnap.capture.object_graph import ATTRIBUTES, HOOK, MAPPING, PAIRS, Excluded
from simsnap.capture.tree import members, namespaces, sharing
from simsnap.capture.tree.arrays import ArrayLoader
from simsnap.capture.tree.members import Saved, SavedMember
from simsnap.capture.tree.plan import Plan
from simsnap.capture.tree.stand_ins import StandIns
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import EXCLUDED, LEFT_ALONE, Datum, Link, Node

import numpy as np

_ABSENT = object()
_LARGEST_SPAN_OF_OBJECTS = 1 << 24


class TreeLoader:
    """Carries out a plan. It is the `Loader` that adapters see."""

    def __init__(self, plan: Plan, is_from_this_process: bool) -> None:
        self.allowed_code = plan.allowed_code
        #: The tree was never in a file, so it can be trusted.
        self.is_from_this_process = is_from_this_process
        self._plan, self._tree = plan, plan.tree
        self._arrays = ArrayLoader(plan, self._object)
        self._by_node = {id(saved.item): saved for saved in plan.tree.objects.values()}
        self._stand_ins = StandIns(plan.live)
        self._objects: dict[Saved, Any] = {}
        self._memory_of_objects: dict[str, np.ndarray] = {}
        self._making: set[Saved] = set()
        self._with_attributes: set[Saved] = set()
        self._finishers: dict[Saved, Callable[[], object]] = {}

    def run(self) -> Any:
        """Write the whole tree into the simulation, and return its root."""
        try:
            self._run(self._to_load())
            return self._objects[self._tree.root]
        finally:
            # As a cycle, this would hold the simulation's objects until the collector ran.
            del self._arrays

    @property
    def copying(self) -> Any:
        return None

    def _to_load(self) -> list[Saved]:
        return list(self._tree.objects.values())

    def _kept(self, value: Any) -> Any:
        """What stands where the snapshot leaves something out, and the simulation has `value`."""
        return value

    def _run(self, everything: list[Saved]) -> None:
        _for_each(everything, self._object)
        self._check_root()
        _for_each([self._tree.root], lambda _: namespaces.share(self._plan, self._object))
        for stage in (self._set_attributes, self._set_items, self._attach):
            _for_each(everything, stage)
        _for_each(list(self._finishers), lambda saved: self._finishers.pop(saved)())
        # Inner objects first, so that a hook finds its parts restored.
        _for_each(everything[::-1], self._call_hook)

    def references(self, node: Node) -> Any:
        saved = self._by_node[id(node)]
        items = self._items(saved)
        is_mapping = saved.form in (MAPPING, PAIRS)
        return dict(zip(items[::2], items[1::2], strict=True)) if is_mapping else items

    def reference(self, node: Node, name: str) -> Any:
        saved = self._by_node[id(node)]
        for segment, member in saved.group(saved.form):
            if member.key == name:
                value = self._value(saved, segment, member)
                return None if value is _ABSENT else value
        raise FormatError(f"{saved.classname} lacks the reference {name!r}")

    def objects(self) -> list[Any]:
        return [entry.obj for entry in self._plan.live.entries]

    def after(self, node: Node, finish: Callable[[], object]) -> None:
        """Have `finish` called once every object has its attributes, items and references."""
        self._finishers[self._by_node[id(node)]] = finish

    def fill_below(self, node: Node) -> None:
        """Give the plain containers among a node's references their items, ahead of the others."""
        pending = [self._by_node[id(node)]]
        for saved in pending:
            below = (self._tree.objects.get(each.path) for _, each in saved.group(saved.form))
            pending += (each for each in below if each and self._plan.rule(each).adapter is None)
        for saved in reversed(pending[1:]):
            self._set_items(saved)

    def memory_of_objects(self, owner: str, span: int) -> Any:
        """The array that the views with this owner and span lie in."""
        if not span:
            return self._object(self._tree.linked(Link("base", members.OBJECT, owner)))
        if not 0 < span <= _LARGEST_SPAN_OF_OBJECTS:
            raise FormatError(f"an array of objects cannot span {span} elements")
        if owner not in self._memory_of_objects:
            self._memory_of_objects[owner] = np.empty(span, object)
        return self._memory_of_objects[owner]

    def is_view_of_objects(self, array: Any) -> bool:
        """Whether a live array of objects shares its memory, which a restore then undoes."""
        return self._plan.notes_sharing and id(array) in self._views_of_objects

    @functools.cached_property
    def _views_of_objects(self) -> dict[int, Any]:
        return sharing.views_of_objects(self._plan.live)

    def class_at(self, node: Node, name: str, live: Any) -> Any:
        """The class that a node stands for."""
        return self._plan.class_at(self._by_node[id(node)].path, name, live)

    def linked(self, link: Link) -> Any:
        return self._object(self._tree.linked(link))

    def follow(self, link: Link) -> tuple[Any, int]:
        if link.type == members.BUFFER:
            path, _, offset = link.value.rpartition("+")
            target = self._object(self._tree.linked(Link(link.name, link.type, path)))
            start, size = buffers.extent(target)
            if not 0 <= int(offset) < size:
                raise FormatError(f"the link {link.name!r} points outside {path}")
            return target, start + int(offset)
        path = link.value
        while path:
            path = path.rpartition("/")[0]
            owner = self._tree.objects.get(path or "/")
            if owner and (locate := self._plan.rule(owner).overridden("locate")):
                obj = self._object(owner)
                try:
                    return obj, locate(obj, link.value[len(path) + 1 :])
                except (LookupError, ValueError):
                    break
        raise FormatError(f"the link {link.name!r} leads to nothing at {link.value!r}")

    def _object(self, saved: Saved) -> Any:
        if saved not in self._objects:
            if saved in self._making:
                return self._in_cycle(saved)
            self._making.add(saved)
            try:
                self._objects[saved] = self._make(saved)
            except Exception as error:
                raise located(error, saved.path, "restoring")  # noqa: B904
        return self._objects[saved]

    def _in_cycle(self, saved: Saved) -> Any:
        if not self._plan.rule(saved).fixed:
            raise FormatError("it is needed in order to make itself", saved.path)
        return self._plan.destination(saved)

    def _make(self, saved: Saved) -> Any:
        rule, live = self._plan.rule(saved), self._plan.destination(saved)
        if rule.adapter is not None and self._plan.is_adapted(saved):
            return rule.adapter.load(live, rule.cls, saved.node, self)
        if rule.kind == Kind.ARRAY:
            return self._arrays.load(saved)
        if rule.kind == Kind.TUPLE:
            return self._tuple(rule.cls, live, self._items(saved))
        if rule.kind == Kind.FROZENSET:
            return self._frozenset(saved, rule.cls)
        if live is not None:
            return live
        is_native = rule.kind == Kind.OBJECT and class_layout.native_base(rule.cls) is not object
        if is_native and rule.load_hook is not None:
            raise MismatchError(f"a native {saved.classname} must be built before restoring")
        return class_layout.allocate(rule.cls)

    @staticmethod
    def _tuple(cls: Any, live: Any, items: tuple[Any, ...]) -> Any:
        if live is not None and len(live) == len(items) and all(map(_same, live, items)):
            return live
        return tuple.__new__(cls, items)

    def _frozenset(self, saved: Saved, cls: Any) -> Any:
        items = self._items(saved)
        for _, member in saved.group(saved.form):
            self._prepare_hash(self._tree.target(member))
        made = frozenset.__new__(cls, items)
        if items:
            _native.assign_items(made, items, _set_layout(saved))
        return made

    def _prepare_hash(self, saved: Saved | None) -> None:
        """Give an object the attributes that its hash may read, ahead of the others."""
        if saved is None or saved in self._with_attributes:
            return
        cls: Any = self._plan.rule(saved).cls
        if cls.__hash__ not in (object.__hash__, None):
            self._set_attributes(saved)
            for member in saved.members.values():
                self._prepare_hash(self._tree.target(member))

    def _set_attributes(self, saved: Saved) -> None:
        if saved in self._with_attributes:
            return
        self._with_attributes.add(saved)
        # Not the plan's rule: an adapter may have made an instance of a subclass.
        obj = self._object(saved)
        rule = _native.rule_for(obj)
        if not (rule.has_dict or rule.slots):
            return
        values = {
            member.key: value
            for segment, member in saved.members.items()
            if member.group == ATTRIBUTES
            and member.key not in rule.hidden
            and (value := self._value(saved, segment, member)) is not _ABSENT
        }
        ordered: list[Any] = []
        for name in rule.slots:
            ordered += (name, values.pop(name)) if name in values else ()
        for name, value in values.items():
            ordered += (sys.intern(name), value)
        _native.assign_attributes(obj, tuple(ordered))

    def _set_items(self, saved: Saved) -> None:
        kind = self._plan.rule(saved).kind
        if isinstance(saved.item, Datum):
            if kind == Kind.LIST:
                _native.assign_items(self._object(saved), saved.item.value, b"")
        elif kind in (Kind.LIST, Kind.DICT, Kind.SET):
            _native.assign_items(self._object(saved), self._items(saved), _set_layout(saved))

    def _attach(self, saved: Saved) -> None:
        attach = self._plan.rule(saved).overridden("attach")
        if attach and self._plan.is_adapted(saved):
            attach(self._object(saved), saved.node, self.references(saved.node))

    def _call_hook(self, saved: Saved) -> None:
        if load_hook := self._plan.rule(saved).load_hook:
            [(segment, member)] = saved.group(HOOK)
            load_hook(self._object(saved), self._value(saved, segment, member))

    def _check_root(self) -> None:
        if self._objects[self._tree.root] is not self._plan.live.root.obj:
            raise MismatchError(
                f"this {self._tree.root.classname} differs from the saved one and cannot be "
                "changed in place; hold the state in a dict, a list or an object",
                "/",
            )

    def _items(self, saved: Saved) -> tuple[Any, ...]:
        """A sequence's items, or a mapping's keys and values in turn."""
        items: list[Any] = []
        for segment, member in saved.group(saved.form):
            value = self._value(saved, segment, member)
            if saved.form != MAPPING:
                items.append(None if value is _ABSENT else value)
            elif value is not _ABSENT:
                items += (member.key, value)
        return tuple(items)

    def _value(self, saved: Saved, segment: str, member: SavedMember) -> Any:
        if member in self._plan.constants:
            return self._plan.constants[member]
        if target := self._tree.target(member):
            return self._object(target)
        item: Any = member.item
        if isinstance(item, Link):
            is_id = item.type == members.ID
            return id(self._object(self._tree.linked(item))) if is_id else self.follow(item)[1]
        if item.type not in (LEFT_ALONE, EXCLUDED):
            return 0
        partner = self._plan.partners.get(saved)
        if partner is not None and segment in partner.members:
            value = partner.members[segment].value
            return self._kept(value.value if type(value) is Excluded else value)
        if item.type == EXCLUDED:
            return _ABSENT
        is_new = partner is None and member.group == ATTRIBUTES
        owner_class = self._plan.rule(saved).cls
        return self._stand_ins.make(item.value, saved, owner_class, member.path if is_new else None)


def _for_each(everything: list[Saved], stage: Callable[[Saved], object]) -> None:
    for saved in everything:
        try:
            stage(saved)
        except Exception as error:
            raise located(error, saved.path, "restoring")  # noqa: B904


def _set_layout(saved: Saved) -> bytes:
    return members.note(saved.node, members.SET_LAYOUT, bytes, b"")  # type: ignore[no-any-return]


def _same(first: Any, second: Any) -> bool:
    if first is second or type(first) is not type(second):
        return first is second
    if type(first) is tuple:
        return len(first) == len(second) and all(map(_same, first, second))
    return constants.is_scalar_class(type(first)) and repr(first) == repr(second)
