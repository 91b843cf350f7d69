"""Decides which live object becomes which saved one, so that handles held elsewhere stay right."""

from __future__ import annotations

import ctypes
from collections import defaultdict, deque
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from simsnap.capture.adapter import Loader
from simsnap.engines.ode import broadphase, meshes
from simsnap.engines.ode.broadphase import Parts
from simsnap.engines.ode.decode import Tables
from simsnap.engines.ode.encode import looks_like_pointer, read_parts
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.layout import joints, objects
from simsnap.engines.ode.layout.common import GEOMS, UserPointer
from simsnap.engines.ode.layout.joints import JOINTS
from simsnap.model.errors import FormatError, MismatchError

#: Addresses of things of the user's, by the object's number and the field.
Pointers = dict[tuple[int, str], int]

_FORMED = (*meshes.KINDS, "quadtree_space")


class Live(NamedTuple):
    """An object of the simulation that is being restored."""

    kind: str
    row: int
    address: int


class Match(NamedTuple):
    live: Live
    #: It is known to be the same object, not merely one of the same form.
    same: bool


def lives(now: Inventory) -> list[Live]:
    """All but the joints in groups, which are always made anew."""
    grouped = {
        joint
        for joint, flags in now.mapping(JOINTS, "flags").items()
        if flags & joints.JOINT_IN_GROUP
    }
    return [Live(*each) for each in now.objects() if each[2] not in grouped]


def _form(kind: str, flags: int, parts: Parts, deformable: bool) -> Hashable:
    """What cannot be changed once an object exists."""
    if kind in meshes.KINDS:
        return kind, meshes.form(parts, deformable)
    if kind == "quadtree_space":
        return kind, broadphase.depth_of(parts)
    return kind, flags & objects.GEOM_PLACEABLE if kind in GEOMS else 0


def match(
    tables: Tables, now: Inventory, anchors: Mapping[int, int], classes: Mapping[int, str]
) -> dict[int, Match]:
    """Pairs by the anchors, then by identity, then in order among objects of one form and class."""

    def saved_form(number: int, deformable: bool) -> Hashable:
        parts = tables.parts.get(number, {})
        return _form(tables.kinds[number], tables.value(number, "flags"), parts, deformable)

    def live_form(live: Live, deformable: bool) -> Hashable:
        flags = int(now.column(live.kind, "flags")[live.row]) if live.kind in GEOMS else 0
        parts = read_parts(now, live.kind, live.row) if live.kind in _FORMED else {}
        return _form(live.kind, flags, parts, deformable)

    free = {live.address: live for live in lives(now)}
    matches = {}
    for number, address in anchors.items():
        live = free.pop(address, None)
        if live is None or live_form(live, True) != saved_form(number, True):
            found = f"a {live.kind}" if live else "none of its own"
            raise MismatchError(
                f"the snapshot has a {tables.kinds[number]} where the simulation has {found}"
                + (" of another size" if live and live.kind == tables.kinds[number] else "")
            )
        matches[number] = Match(live, same=True)
    wanted = [
        number
        for number, kind in enumerate(tables.kinds)
        if number not in matches and not (kind in JOINTS and tables.value(number, "group") >= 0)
    ]
    by_identity = {(each.kind, now.identities[each.kind][each.row]): each for each in free.values()}
    for number in wanted:
        identity = tables.value(number, "identity")
        live = by_identity.pop((tables.kinds[number], identity), None) if identity >= 0 else None
        if live and live_form(live, True) == saved_form(number, True):
            matches[number] = Match(free.pop(live.address), same=True)
    spare: dict[Hashable, deque[Live]] = defaultdict(deque)
    for live in free.values():
        spare[live_form(live, False), classes.get(live.address, "")].append(live)
    for number in wanted:
        wrapper = str(tables.nodes[number].get("wrapper", ""))
        if number not in matches and (alike := spare[saved_form(number, False), wrapper]):
            matches[number] = Match(alike.popleft(), same=False)
    return matches


def linked_pointers(tables: Tables, loader: Loader) -> Pointers:
    """Where the user's data and feedback structures are now, by object and field."""
    found = {}
    for number, node in enumerate(tables.nodes):
        for link in node.links:
            if link.name not in ("user_data", "feedback"):
                continue
            owner, address = loader.follow(link)
            if link.name == "feedback" and _room(owner, address) < joints.FEEDBACK_SIZE:
                raise FormatError(f"a joint's feedback leads to {link.value}, which is too small")
            found[number, link.name] = address
    return found


def _room(owner: object, address: int) -> int:
    if not isinstance(owner, ctypes.Structure | ctypes.Array):
        return 0
    start = ctypes.addressof(owner)
    return start + ctypes.sizeof(owner) - address if address >= start else 0


def kept_pointers(
    tables: Tables, now: Inventory, matches: Mapping[int, Match], known: Pointers
) -> Pointers:
    """A file holds no pointer, so one that led outside the snapshot comes from the live object."""
    found, count = dict(known), len(tables.nodes)
    for kind, table in tables.each(tables.numbers):
        for name, each in tables.library.layouts[kind].data.items():
            if not isinstance(each, UserPointer):
                continue
            stored = set(table[name].tolist()) - {0}
            if stored and (name != "user_data" or any(map(looks_like_pointer, stored))):
                raise FormatError(f"the {name} of a {kind} holds what would be a pointer here")
            live = now.column(kind, name).tolist()
            # Users give one callback to all objects, but data to each.
            common = set(live) - {0} if name.endswith("callback") else set()
            for number in tables.numbers[kind]:
                note = tables.nodes[number].get(name)
                is_object = name == "user_data" and type(note) is int
                if note is None or (number, name) in known or (is_object and 0 <= note < count):
                    continue
                paired = matches.get(number)
                usable = paired and (paired.same or kind == "heightfield_data")
                pointer = live[paired.live.row] if paired and usable else 0
                pointer = pointer or (min(common) if len(common) == 1 else 0)
                if not pointer:
                    raise MismatchError(
                        f"the {name} of {kind} {number - tables.numbers[kind].start} pointed to "
                        "something outside the snapshot, and the simulation has no such object "
                        "with that pointer set; create it while building, or keep what it points "
                        "to in the simulation"
                    )
                found[number, name] = pointer
    return found
