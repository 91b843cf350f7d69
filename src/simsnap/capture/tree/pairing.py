"""Decides which live object takes the state of each object in a tree."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable

from simsnap.capture._native import Kind
from simsnap.capture.naming import module_of, same_name, split
from simsnap.capture.object_graph import ATTRIBUTES, IMPLIED, SEQUENCE, Entry, ObjectGraph
from simsnap.capture.rules import Rule
from simsnap.capture.tree.members import Saved, SavedTree
from simsnap.model.errors import MismatchError

_ANOTHER = "this is a snapshot of another simulation"
_CONTAINERS = (Kind.TUPLE, Kind.LIST, Kind.DICT)


def same_class(saved: Saved, live: Entry) -> bool:
    """Whether both are of one class. ctypes names a class after whoever first asked for it."""
    if live.rule.kind in (Kind.BUFFER, Kind.POINTER):
        return split(saved.classname)[1] == split(live.classname)[1]
    return same_name(saved.classname, live.classname)


class Pairing:
    """Pairs objects that stand at the same place, then refuses what cannot be made to fit."""

    def __init__(self, tree: SavedTree, live: ObjectGraph) -> None:
        self._tree, self._live = tree, live
        self.partners: dict[Saved, Entry] = {}
        #: Engine objects that only the live code implies, as with files from before they counted.
        self.not_in_snapshot: list[Entry] = []
        self._taken: set[Entry] = set()
        self._clashes: dict[Saved, Entry] = {}
        self._pending: deque[tuple[Saved, Entry]] = deque()
        self._votes: Counter[tuple[Saved, Entry]] = Counter()
        self._saved_referrers = Counter(
            [
                tree.target(each)
                for saved in tree.objects.values()
                for each in saved.members.values()
            ]
        )
        self._live_referrers = Counter(
            [id(member.value) for entry in live.entries for member in entry.members.values()]
        )
        self._check_roots()
        self._pair(tree.root, live.root)
        self._spread()

    def complete(self, rule_of: Callable[[Saved], Rule]) -> None:
        """Pair the engine objects that moved, and raise at the first real mismatch."""
        for saved in self._tree.objects.values():
            if saved in self.partners:
                continue
            clash = self._clashes.get(saved)
            if clash is not None and clash not in self._taken and clash.rule.fixed:
                raise _clash(saved, clash)
            rule = rule_of(saved)
            if rule.fixed:
                self._pair_moved(saved, clash)
            elif clash is not None and clash not in self._taken and _unrelated(rule, clash.rule):
                raise _clash(saved, clash)
        for entry in self._live.placed():
            if entry.rule.fixed and entry not in self._taken:
                if _is_implied(entry):
                    self.not_in_snapshot.append(entry)
                    continue
                raise MismatchError(
                    f"the simulation has a {entry.classname} that the snapshot lacks; {_ANOTHER}",
                    entry.path,
                )

    def _pair_moved(self, saved: Saved, clash: Entry | None) -> None:
        free = (each for each in self._live.placed() if each not in self._taken)
        partner = next((each for each in free if same_class(saved, each)), None)
        if partner is None and clash is not None:
            raise _clash(saved, clash)
        if partner is None:
            raise MismatchError(
                f"the snapshot has a {saved.classname} that the simulation lacks; {_ANOTHER}, "
                "or it was made after the build",
                saved.path,
            )
        self._pair(saved, partner)
        self._spread()

    def _check_roots(self) -> None:
        saved, live = self._tree.root, self._live.root
        if not same_class(saved, live):
            raise _clash(saved, live)
        unnamed = (SEQUENCE, IMPLIED)
        names = [name for name, member in saved.members.items() if member.group not in unnamed]
        is_plain = live.rule.adapter is None
        if is_plain and names and live.members and live.members.keys().isdisjoint(names):
            raise MismatchError(
                f"the snapshot has {', '.join(names[:5])} but the simulation has "
                f"{', '.join(list(live.members)[:5])}; {_ANOTHER}",
                saved.members[names[0]].path,
            )

    def _pair(self, saved: Saved, live: Entry) -> None:
        if saved not in self.partners and live not in self._taken:
            self.partners[saved] = live
            self._taken.add(live)
            self._pending.append((saved, live))

    def _spread(self) -> None:
        while self._pending or self._votes:
            while self._pending:
                self._propose_members(*self._pending.popleft())
            # Containers first: the places in them are the best evidence about the rest.
            ranked = [pair for pair, _ in self._votes.most_common()]
            containers = [pair for pair in ranked if pair[1].rule.kind in _CONTAINERS]
            for pair in containers or ranked:
                del self._votes[pair]
                self._pair(*pair)

    def _propose_members(self, saved: Saved, live: Entry) -> None:
        for segment, member in saved.members.items():
            target = self._tree.target(member)
            if target is None or target in self.partners or segment not in live.members:
                continue
            entry = self._live.by_id.get(id(live.members[segment].value))
            if entry is None or not entry.path or entry in self._taken:
                continue
            # One that could not have been saved, such as a tensor in a graph, gets replaced.
            if entry.rule.kind == Kind.UNKNOWN and same_class(target, entry):
                continue
            if not same_class(target, entry):
                self._clashes.setdefault(target, entry)
            elif self._saved_referrers[target] == self._live_referrers[id(entry.obj)] == 1:
                self._pair(target, entry)
            else:
                # `current = agents[i]` moves about, while a place in a list tends to stay.
                self._votes[target, entry] += 2 if member.group == ATTRIBUTES else 3
                self._votes[target, entry] += member.group == SEQUENCE


def _is_implied(entry: Entry) -> bool:
    while entry.parent is not None and entry.met_as is not None:
        if entry.met_as.group == IMPLIED:
            return True
        entry = entry.parent
    return False


def _unrelated(saved: Rule, live: Rule) -> bool:
    """A state machine may swap one object for its kin; strangers mean another simulation."""
    if saved.kind != Kind.OBJECT or live.kind != Kind.OBJECT:
        return False
    if "builtins" in (modules := (module_of(saved.cls), module_of(live.cls))):
        return False
    kin = set(saved.cls.__mro__[:-1]) & set(live.cls.__mro__[:-1])
    return not kin and modules[0] != modules[1]


def _clash(saved: Saved, live: Entry) -> MismatchError:
    return MismatchError(
        f"the snapshot has a {saved.classname} where the simulation has a {live.classname}; "
        f"{_ANOTHER}",
        saved.path,
    )
