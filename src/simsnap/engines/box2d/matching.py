"""Which parts of a live world stand for which parts of a snapshot from elsewhere.

A matched part keeps its address, so that proxies held outside the simulation stay good.
Exactness does not depend on it.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from simsnap.engines.box2d.contents import Body, Contents, Fixture, Joint

_Part = TypeVar("_Part")


def take_addresses(wanted: Contents, present: Contents) -> None:
    """Give each part of `wanted` that has a counterpart in `present` its address."""
    # Worlds built by the same code number their tree nodes alike, and a fixture keeps its node.
    for key in (_first_node, _is_outside_tree):
        for body, existing in _pairs(_unmatched(wanted), _unclaimed(present, wanted), key, key):
            body.record.address = existing.record.address
            for fixture, other in _pairs(body.fixtures, existing.fixtures, _identity, _identity):
                fixture.record.address = other.record.address
                fixture.shape.record.address = other.shape.record.address
    for joint, known in _pairs(wanted.joints, present.joints, _ends(wanted), _ends(present)):
        joint.record.address = known.record.address


def _pairs(
    wanted: Iterable[_Part],
    present: Iterable[_Part],
    wanted_key: Callable[[_Part], Hashable],
    present_key: Callable[[_Part], Hashable],
) -> Iterator[tuple[_Part, _Part]]:
    """Parts with equal keys, in order. A false key matches nothing."""
    waiting: dict[Hashable, deque[_Part]] = defaultdict(deque)
    for part in present:
        waiting[present_key(part)].append(part)
    for part in wanted:
        if (key := wanted_key(part)) and waiting[key]:
            yield part, waiting[key].popleft()


def _unmatched(wanted: Contents) -> list[Body]:
    return [body for body in wanted.bodies if not body.record.address]


def _unclaimed(present: Contents, wanted: Contents) -> list[Body]:
    claimed = {body.record.address for body in wanted.bodies}
    return [body for body in present.bodies if body.record.address not in claimed]


def _identity(fixture: Fixture) -> Hashable:
    return fixture.shape.record.layout, fixture.proxies["node"][:1].tobytes()


def _first_node(body: Body) -> Hashable:
    return None if _is_outside_tree(body) else _identity(body.fixtures[0])


def _is_outside_tree(body: Body) -> Hashable:
    return not (body.fixtures and body.record["active"])


def _ends(contents: Contents) -> Callable[[Joint], Hashable]:
    return lambda joint: (
        joint.record.layout,
        *(contents.bodies[index].record.address for index in joint.bodies),
    )
