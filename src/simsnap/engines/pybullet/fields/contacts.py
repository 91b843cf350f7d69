"""Overlapping pairs, their collision algorithms, and the manifolds of contact points.

Bullet itself makes each algorithm again, so a file cannot choose one that misfits the shapes.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from simsnap.engines.pybullet.fields.bodies import SHAPE
from simsnap.engines.pybullet.fields.inventory import Inventory, Places
from simsnap.engines.pybullet.fields.memory import Memory, Unreachable
from simsnap.engines.pybullet.fields.table import (
    INDEX,
    Given,
    Layout,
    Tables,
    damaged,
    require_distinct,
    within,
)

import numpy as np

_MANIFOLD = Layout("""
    1528:cached_points:i 1536:contact_breaking_threshold:d 1544:contact_processing_threshold:d
""")
_POINT = Layout("""
    0:local_point_a:v 32:local_point_b:v 64:position_world_on_b:v 96:position_world_on_a:v
    128:normal_world_on_b:v 160:distance1:d 168:combined_friction:d 176:combined_rolling_friction:d
    184:combined_spinning_friction:d 192:combined_restitution:d 200:part_id0:i 204:part_id1:i
    208:index0:i 212:index1:i 224:contact_point_flags:i 232:applied_impulse:d 240:prev_rhs:d
    248:applied_impulse_lateral1:d 256:applied_impulse_lateral2:d 264:contact_motion1:d
    272:contact_motion2:d 280:contact_cfm:d 288:contact_erp:d 296:friction_cfm:d 304:life_time:i
    312:lateral_friction_dir1:v 344:lateral_friction_dir2:v
""")
_PAIR = np.dtype([("colliders", INDEX, (2,)), ("has_algorithm", INDEX)])
# Each is followed by those below it. `parts` are the child shapes that it is about, or -1.
_ALGORITHM = np.dtype(
    [
        ("parts", INDEX, (2,)),
        ("kind", INDEX),
        ("manifold", INDEX),
        ("below", INDEX),
        ("revisions", INDEX, (3,)),
    ]
)


class _Kind(NamedTuple):
    """An algorithm's class, and its offsets."""

    name: str
    manifold: int = 0
    owns_manifold: int = 0  # Without this flag, it always has one.
    revisions: tuple[int, ...] = ()


_COMPOUND = _Kind("btCompoundCollisionAlgorithm", revisions=(132,))
_TWO_COMPOUNDS = _Kind("btCompoundCompoundCollisionAlgorithm", revisions=(132, 176, 180))
_KINDS = (
    _Kind("btEmptyAlgorithm"),
    _Kind("btConvexConvexAlgorithm", 96, 88),
    _Kind("btConvexPlaneCollisionAlgorithm", 24, 16),
    _Kind("btSphereSphereCollisionAlgorithm", 24, 16),
    _Kind("btBoxBoxCollisionAlgorithm", 24, 16),
    _Kind("btConvexConcaveCollisionAlgorithm", 144),
    _COMPOUND,
    _TWO_COMPOUNDS,
)
_KIND_NUMBERS = {kind.name: number for number, kind in enumerate(_KINDS)}

_PAIRS, _PAIR_SIZE, _PAIR_ALGORITHM = 8, 32, 16
_MANIFOLDS, _PREDICTIVE_MANIFOLDS = 16, 632
_POINTS, _POINT_SIZE, MOST_POINTS = 8, 376, 4
_BODIES, _POINT_COUNT, _PLACE_IN_DISPATCHER = (1512, 1520), 1528, 1560
_CHILD_ALGORITHMS, _CHILD_CACHE, _CHILD_PAIR_SIZE, _CHILD_PAIR_ALGORITHM = 80, 136, 16, 8
_CHILDREN, _CHILD_SIZE, _CHILD_SHAPE = 32, 160, 128
_TRANSFORM = 8
_WRAPPER_SIZE, _WRAPPED_SHAPE, _WRAPPED_COLLIDER, _WRAPPED_TRANSFORM = 48, 8, 16, 24

_ADD_PAIR = "_ZN28btHashedOverlappingPairCache15internalAddPairEP17btBroadphaseProxyS1_"
_REMOVE_PAIR = (
    "_ZN28btHashedOverlappingPairCache21removeOverlappingPair"
    "EP17btBroadphaseProxyS1_P12btDispatcher"
)
_ADD_CHILD_PAIR = "_ZN23btHashedSimplePairCache15internalAddPairEii"
_FIND_ALGORITHM = (
    "_ZN21btCollisionDispatcher13findAlgorithmEPK24btCollisionObjectWrapperS2_"
    "P20btPersistentManifold22ebtDispatcherQueryType"
)
_FOR_CONTACT_POINTS = 1
_FREE_ALGORITHM = "_ZN21btCollisionDispatcher22freeCollisionAlgorithmEPv"
_NEW_MANIFOLD = "_ZN21btCollisionDispatcher14getNewManifoldEPK17btCollisionObjectS2_"
_RELEASE_MANIFOLD = "_ZN21btCollisionDispatcher15releaseManifoldEP20btPersistentManifold"

_Row = tuple[tuple[int, int], int, int, int, list[int]]


def read(world: Inventory) -> Tables:
    memory, proxies = world.memory, Places(world.proxies)
    manifolds = memory.pointers(world.dispatcher + _MANIFOLDS)
    places = Places(manifolds)
    pairs = []
    algorithms: list[_Row] = []
    for pair in memory.elements(world.pair_cache + _PAIRS, _PAIR_SIZE):
        algorithm = memory.pointer(pair + _PAIR_ALGORITHM)
        ends = proxies[memory.pointer(pair)], proxies[memory.pointer(pair + 8)]
        pairs.append((ends, bool(algorithm)))
        if algorithm:
            algorithms += _describe(memory, algorithm, (-1, -1), places)
    bodies = (memory.pointer(manifold + body) for manifold in manifolds for body in _BODIES)
    return {
        "pairs": np.array(pairs, _PAIR),
        "algorithms": np.array(algorithms, _ALGORITHM),
        "manifolds": memory.read(_MANIFOLD, manifolds),
        "manifold colliders": Places(world.colliders).of(bodies),
        "predictive manifolds": places.of(memory.pointers(world.world + _PREDICTIVE_MANIFOLDS)),
        "points": memory.read(_POINT, _points(memory, manifolds)),
    }


def _describe(
    memory: Memory, algorithm: int, parts: tuple[int, int], manifolds: Places
) -> Iterator[_Row]:
    number = _KIND_NUMBERS[memory.class_of(memory.expect(algorithm, *_KIND_NUMBERS))]
    kind, below = _KINDS[number], []
    if kind.revisions:
        children = memory.pointers(algorithm + _CHILD_ALGORITHMS)
        below += [((part, -1), child) for part, child in enumerate(children) if child]
    if kind is _TWO_COMPOUNDS:
        cache = memory.pointer(algorithm + _CHILD_CACHE)
        for pair in memory.elements(cache + _PAIRS, _CHILD_PAIR_SIZE):
            both = memory.integer(pair), memory.integer(pair + 4)
            below.append((both, memory.pointer(pair + _CHILD_PAIR_ALGORITHM)))
    manifold = manifolds[memory.pointer(algorithm + kind.manifold)] if kind.manifold else -1
    revisions = [memory.integer(algorithm + each) for each in kind.revisions]
    yield parts, number, manifold, len(below), [*revisions, 0, 0, 0][:3]
    for child_parts, child in below:
        yield from _describe(memory, child, child_parts, manifolds)


def clear(world: Inventory) -> None:
    """Remove every pair, and with them the algorithms and manifolds."""
    memory = world.memory
    for pair in reversed(memory.elements(world.pair_cache + _PAIRS, _PAIR_SIZE)):
        ends = memory.pointer(pair), memory.pointer(pair + 8)
        memory.call(_REMOVE_PAIR, world.pair_cache, *ends, world.dispatcher)
    if memory.length(world.dispatcher + _MANIFOLDS):
        raise Unreachable("a contact manifold belongs to no pair")


def write(world: Inventory, given: Given) -> None:
    """Follows `clear`."""
    memory = world.memory
    rows = given.rows("manifolds", _MANIFOLD)
    within("manifolds", rows["cached_points"], 0, MOST_POINTS + 1)
    ends = given.indices("manifold colliders", 0, len(world.colliders), 2 * len(rows))
    colliders = [world.colliders[end] for end in ends]
    builder = _Builder(world, given, list(zip(colliders[::2], colliders[1::2], strict=True)))
    builder.add_pairs(given.array("pairs", _PAIR))
    predictive = given.indices("predictive manifolds", 0, len(rows))
    memory.set_pointers(
        world.world + _PREDICTIVE_MANIFOLDS, [builder.claim(each, 0) for each in predictive]
    )
    if not all(builder.manifolds):
        raise damaged("manifolds", "has one that belongs to no pair")
    memory.set_pointers(world.dispatcher + _MANIFOLDS, builder.manifolds)
    for place, manifold in enumerate(builder.manifolds):
        memory.set_integer(manifold + _PLACE_IN_DISPATCHER, place)
    memory.write(_MANIFOLD, builder.manifolds, rows)
    points = _points(memory, builder.manifolds)
    memory.write(_POINT, points, given.rows("points", _POINT, len(points)))


class _Side(NamedTuple):
    collider: int
    shape: int


class _Builder:
    def __init__(self, world: Inventory, given: Given, touching: list[tuple[int, int]]) -> None:
        self._world, self._memory = world, world.memory
        self._algorithms = deque(given.array("algorithms", _ALGORITHM).tolist())
        self._touching = touching
        self._wrappers = 0
        self.manifolds = [0] * len(touching)

    def add_pairs(self, pairs: np.ndarray) -> None:
        world, memory = self._world, self._memory
        within("pairs", pairs["colliders"], 0, len(world.colliders))
        self._wrappers = memory.allocate(2 * _WRAPPER_SIZE)
        for count, (ends, has_algorithm) in enumerate(pairs.tolist(), 1):
            require_distinct("pairs", list(ends))
            first, second = (world.proxies[end] for end in ends)
            pair = memory.call(_ADD_PAIR, world.pair_cache, first, second)
            if memory.length(world.pair_cache + _PAIRS) != count or memory.pointer(pair) != first:
                raise damaged("pairs", "has one twice, or the wrong way round")
            if has_algorithm:
                colliders = [world.colliders[end] for end in ends]
                sides = [_Side(each, memory.pointer(each + SHAPE)) for each in colliders]
                memory.set_pointer(pair + _PAIR_ALGORITHM, self._build(*sides))
        memory.free(self._wrappers)

    def claim(self, place: int, manifold: int) -> int:
        """Let `manifold`, or else a new one, be the one at `place`."""
        if self.manifolds[place]:
            raise damaged("manifolds", "has one with two owners")
        bodies = self._touching[place]
        manifold = manifold or self._memory.call(_NEW_MANIFOLD, self._world.dispatcher, *bodies)
        for offset, body in zip(_BODIES, bodies, strict=True):
            self._memory.set_pointer(manifold + offset, body)
        self.manifolds[place] = manifold
        return manifold

    def _next_parts(self) -> tuple[int, int]:
        if not self._algorithms:
            raise damaged("algorithms", "ends too soon")
        first, second = self._algorithms[0][0]
        return int(first), int(second)

    def _build(self, first: _Side, second: _Side) -> int:
        memory = self._memory
        self._next_parts()
        _, number, place, below, revisions = self._algorithms.popleft()
        algorithm = self._find(first, second)
        if _KIND_NUMBERS.get(memory.class_of(algorithm)) != number:
            raise damaged("algorithms", "has one that does not fit its shapes")
        kind = _KINDS[number]
        for offset, revision in zip(kind.revisions, revisions, strict=False):
            memory.set_integer(algorithm + offset, revision)
        if kind.manifold:
            self._give_manifold(algorithm, kind, place, {first.collider, second.collider})
        elif kind.revisions:
            self._add_children(algorithm, kind, below, first, second)
        return algorithm

    def _find(self, *sides: _Side) -> int:
        memory, wrappers = self._memory, (self._wrappers, self._wrappers + _WRAPPER_SIZE)
        for wrapper, side in zip(wrappers, sides, strict=True):
            memory.set_pointer(wrapper + _WRAPPED_SHAPE, side.shape)
            memory.set_pointer(wrapper + _WRAPPED_COLLIDER, side.collider)
            memory.set_pointer(wrapper + _WRAPPED_TRANSFORM, side.collider + _TRANSFORM)
        dispatcher = self._world.dispatcher
        return memory.call(_FIND_ALGORITHM, dispatcher, *wrappers, 0, _FOR_CONTACT_POINTS)

    def _give_manifold(self, algorithm: int, kind: _Kind, place: int, colliders: set[int]) -> None:
        """Some algorithms make theirs at once, and others when they first run."""
        memory = self._memory
        manifold = memory.pointer(algorithm + kind.manifold)
        if place == -1 and kind.owns_manifold:
            if manifold:
                memory.call(_RELEASE_MANIFOLD, self._world.dispatcher, manifold)
            manifold = 0
        elif 0 <= place < len(self.manifolds) and set(self._touching[place]) == colliders:
            manifold = self.claim(place, manifold)
        else:
            raise damaged("algorithms", "names a manifold of other bodies")
        memory.set_pointer(algorithm + kind.manifold, manifold)
        if kind.owns_manifold:
            memory.set_flag(algorithm + kind.owns_manifold, bool(manifold))

    def _add_children(
        self, algorithm: int, kind: _Kind, count: int, first: _Side, second: _Side
    ) -> None:
        memory = self._memory
        slots = memory.elements(algorithm + _CHILD_ALGORITHMS, 8)
        for slot in slots:  # A compound without a tree starts with one for every child.
            if child := memory.pointer(slot):
                memory.destroy(child)
                memory.call(_FREE_ALGORITHM, self._world.dispatcher, child)
                memory.set_pointer(slot, 0)
        if memory.class_of(first.shape) != "btCompoundShape":
            first, second = second, first
        for _ in range(count):
            part, other_part = self._next_parts()
            side, other = self._child(first, part), second
            if kind is _TWO_COMPOUNDS and other_part != -1:
                other = self._child(second, other_part)
                cache = memory.pointer(algorithm + _CHILD_CACHE)
                slot = memory.call(_ADD_CHILD_PAIR, cache, part, other_part) + _CHILD_PAIR_ALGORITHM
            else:
                slot = slots[part]
            if memory.pointer(slot):
                raise damaged("algorithms", "has two for the same shapes")
            memory.set_pointer(slot, self._build(side, other))

    def _child(self, compound: _Side, part: int) -> _Side:
        shape = self._memory.expect(compound.shape, "btCompoundShape")
        children = self._memory.elements(shape + _CHILDREN, _CHILD_SIZE)
        if not 0 <= part < len(children):
            raise damaged("algorithms", "names a child shape that does not exist")
        return _Side(compound.collider, self._memory.pointer(children[part] + _CHILD_SHAPE))


def _points(memory: Memory, manifolds: list[int]) -> list[int]:
    return [
        manifold + _POINTS + _POINT_SIZE * point
        for manifold in manifolds
        for point in range(memory.integer(manifold + _POINT_COUNT))
    ]
