"""Which live objects a restore from a tree would change, if it wrote into them."""

from __future__ import annotations

from typing import Any

from simsnap.capture import constants
from simsnap.capture._native import Kind
from simsnap.capture.object_graph import ATTRIBUTES, SEQUENCE, Entry
from simsnap.capture.tree.matches import Matches
from simsnap.capture.tree.members import Saved, SavedTree
from simsnap.model.tree import EXCLUDED, LEFT_ALONE, Datum, Node

import numpy as np

_MISSING = object()
_COMPARED_AT_ONCE = 1 << 18


def changed(matches: Matches) -> set[Entry]:
    """Those whose own state differs from their partner's, and all that lead to one of them."""
    pending = [
        entry for saved, entry in matches.partners.items() if _differs(matches, saved, entry)
    ]
    found = set(pending)
    for entry in pending:
        for holder, _ in matches.live.places[entry]:
            if holder not in found:
                found.add(holder)
                pending.append(holder)
    return found


def has_state(tree: SavedTree, saved: Saved, obj: Any) -> bool:
    """Whether any object has the saved state, as far as numbers, arrays and their holders go."""
    pending = [(saved, obj)]
    for each, live in pending:
        if isinstance(live, np.ndarray) and isinstance(each.item, Node):
            if not _same(each.item.get("array", live), live):
                return False
        elif isinstance(each.item, Datum):
            if not _same(each.item.value, tuple(live) if type(live) is list else live):
                return False
            continue
        is_sequence = type(live) in (list, tuple)
        items = dict(enumerate(live)) if is_sequence else live if type(live) is dict else {}
        for index, member in enumerate(each.members.values()):
            parts = getattr(live, "__dict__", {}) if member.group == ATTRIBUTES else items
            value = parts.get(index if member.group == SEQUENCE else member.key, _MISSING)
            if value is _MISSING:
                continue
            if member.path in tree.objects:
                pending.append((tree.objects[member.path], value))
            elif constants.is_scalar_class(type(value)) and not _same(_value(member.item), value):
                return False
    return True


def _differs(matches: Matches, saved: Saved, live: Entry) -> bool:
    item = saved.item
    if live.is_array:
        return not _same(item.value if isinstance(item, Datum) else item.get("array"), live.obj)
    if isinstance(item, Datum):
        return not _same(item.value, live.items)
    if list(saved.members) != list(live.members) or _has_own_data(item, saved):
        return True
    for segment, member in saved.members.items():
        value, target = live.members[segment].value, matches.tree.target(member)
        if target is not None:
            if target not in matches.partners or matches.partners[target].obj is not value:
                return True
        elif isinstance(member.item, Datum) and member.item.type not in (LEFT_ALONE, EXCLUDED):
            if not matches.live.is_value(value) and constants.is_constant_class(type(value)):
                value = constants.describe("", value).value
            if not _same(member.item.value, value):
                return True
    return live.rule.kind == Kind.BUFFER


def _value(item: Any) -> Any:
    return item.value if isinstance(item, Datum) else _MISSING


def _has_own_data(node: Node, saved: Saved) -> bool:
    """What an adapter wrote cannot be compared here, so it counts as different."""
    return len(node.data) > sum(isinstance(each.item, Datum) for each in saved.members.values())


def _same(saved: Any, live: Any) -> bool:
    if isinstance(saved, np.ndarray) and isinstance(live, np.ndarray):
        is_alike = (saved.shape, saved.dtype) == (live.shape, live.dtype)
        return is_alike and _same_bytes(saved, np.asarray(live))
    if type(saved) is not type(live):
        return False
    # Only values are printed: a list may hold handles of an engine's destroyed objects.
    if type(saved) is tuple:
        return len(saved) == len(live) and all(map(_same, saved, live))
    return bool(saved == live) if type(saved) in (int, str, bytes) else repr(saved) == repr(live)


def _same_bytes(first: np.ndarray, second: np.ndarray) -> bool:
    """Piece by piece, so that a replay buffer is not copied twice just to be compared."""
    if first.nbytes <= _COMPARED_AT_ONCE or first.size == 1:
        return first.tobytes() == second.tobytes()
    if len(first) == 1:
        return _same_bytes(first[0], second[0])
    half = len(first) // 2
    return _same_bytes(first[:half], second[:half]) and _same_bytes(first[half:], second[half:])
