"""Lists a world's objects in an order that depends only on their ids, and audits them.

Tables refer to objects by their places in these lists.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from simsnap.engines.pybullet._native import Connection
from simsnap.engines.pybullet.fields.memory import Unreachable, string_growth
from simsnap.engines.pybullet.fields.server import Server
from simsnap.engines.pybullet.fields.table import indices

import numpy as np

# The server's data.
USER_CONSTRAINTS, _PAIR_CACHE, _BROADPHASE = 3632, 4184, 4192
_DISPATCHER, SOLVER, WORLD = 4200, 4208, 4296
# btMultiBodyDynamicsWorld.
COLLIDERS, RIGID_CONSTRAINTS, MOVING_RIGID_BODIES = 8, 472, 504
MULTIBODIES, MULTIBODY_CONSTRAINTS = 672, 704
_WORLD_DISPATCHER, _WORLD_BROADPHASE = 40, 128
# InternalBodyData.
_MULTIBODY, _RIGID_BODY, _RIGID_JOINTS = 0, 8, 200
# btMultiBody, btMultibodyLink and btCollisionObject.
_BASE_COLLIDER, _LINKS, _LINK_SIZE, _LINK_COLLIDER, _PROXY, _MOTION_STATE = (
    8,
    320,
    1312,
    1080,
    376,
    1056,
)
# btTypedConstraint and btMultiBodyConstraint.
_RIGID_A, _RIGID_B, _BODY_A, _LINK_A = 40, 48, 8, 24
USER_CONSTRAINT_SIZE = 240


class Inventory(Server):
    """Raises Unreachable unless every object of the world belongs to a body or a constraint."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        memory = self.memory

        def part(offset: int, *classes: str) -> int:
            return memory.expect(memory.pointer(self.data + offset), *classes)

        self.world = part(WORLD, "btSoftMultiBodyDynamicsWorld", "btMultiBodyDynamicsWorld")
        self.broadphase = part(_BROADPHASE, "btDbvtBroadphase")
        self.pair_cache = part(_PAIR_CACHE, "btHashedOverlappingPairCache")
        self.dispatcher = part(_DISPATCHER, "btCollisionDispatcher")
        self.solver = part(SOLVER, "btMultiBodyConstraintSolver", "btMultiBodyMLCPConstraintSolver")
        self._confirm(memory.pointer(self.world + _WORLD_DISPATCHER) == self.dispatcher)
        self._confirm(memory.pointer(self.world + _WORLD_BROADPHASE) == self.broadphase)

        self.body_ids: list[int] = np.flatnonzero(self.bodies.in_use()).tolist()
        #: Each multibody's id and links, by its address.
        self.multibodies: dict[int, int] = {}
        self.links: dict[int, range] = {}
        self.rigid_bodies: list[int] = []
        self.colliders: list[int] = []
        self.rigid_constraints: list[int] = []
        for number in self.body_ids:
            self._add_body(number, self.bodies.handles[number])
        self.proxies = [memory.pointer(each + _PROXY) for each in self.colliders]
        self.user_constraints = dict(
            sorted(memory.integer_map(self.data + USER_CONSTRAINTS, USER_CONSTRAINT_SIZE).items())
        )
        self.rigid_constraints += filter(None, map(memory.pointer, self.user_constraints.values()))
        self._require_all("collision object", COLLIDERS, self.colliders)
        self._require_all("multibody", MULTIBODIES, self.multibodies)
        self._require_all("constraint", RIGID_CONSTRAINTS, self.rigid_constraints)
        self._confirm(list(map(memory.pointer, self.proxies)) == self.colliders)
        self.multibody_constraints = list(self._multibody_constraints())
        self._require_all("constraint", MULTIBODY_CONSTRAINTS, self.multibody_constraints)

    def _add_body(self, number: int, handle: int) -> None:
        memory = self.memory
        if multibody := memory.pointer(handle + _MULTIBODY):
            self.multibodies[memory.expect(multibody, "btMultiBody")] = number
            self.links[multibody] = links = memory.elements(multibody + _LINKS, _LINK_SIZE)
            slots = multibody + _BASE_COLLIDER, *(link + _LINK_COLLIDER for link in links)
            for collider in filter(None, map(memory.pointer, slots)):
                self.colliders.append(memory.expect(collider, "btMultiBodyLinkCollider"))
        elif rigid_body := memory.pointer(handle + _RIGID_BODY):
            joints = memory.pointers(handle + _RIGID_JOINTS + string_growth())
            ends = (memory.pointer(joint + end) for joint in joints for end in (_RIGID_A, _RIGID_B))
            for each in dict.fromkeys((rigid_body, *ends)):
                self.rigid_bodies.append(memory.expect(each, "btRigidBody"))
                self.colliders.append(each)
                self._confirm(not memory.pointer(each + _MOTION_STATE))
            self.rigid_constraints += joints
        else:
            raise Unreachable(f"body {number} is neither a multibody nor a rigid body")

    def _multibody_constraints(self) -> Iterator[int]:
        """Motors and limits by their links, and then the user's constraints."""
        memory = self.memory
        users = [memory.pointer(each + 8) for each in self.user_constraints.values()]
        of_joints = {
            (
                self.multibodies.get(memory.pointer(each + _BODY_A), -1),
                memory.integer(each + _LINK_A),
                memory.class_of(each),
            ): each
            for each in set(memory.pointers(self.world + MULTIBODY_CONSTRAINTS)) - set(users)
        }
        yield from (of_joints[key] for key in sorted(of_joints))
        yield from filter(None, users)

    def _require_all(self, kind: str, array: int, listed: Iterable[int]) -> None:
        if sorted(self.memory.pointers(self.world + array)) != sorted(listed):
            raise Unreachable(f"the world has a {kind} that belongs to no id")

    @staticmethod
    def _confirm(as_expected: bool) -> None:
        if not as_expected:
            raise Unreachable("Bullet's objects are not linked as simsnap expects")


class Places(dict[int, int]):
    """The place of each object in a list, by its address. Null is at -1."""

    def __init__(self, objects: Iterable[int]) -> None:
        super().__init__({0: -1} | {address: place for place, address in enumerate(objects)})

    def __missing__(self, address: int) -> int:
        raise Unreachable("a contact or a constraint refers to a body that was removed")

    def of(self, addresses: Iterable[int]) -> np.ndarray:
        return indices([self[address] for address in addresses])
