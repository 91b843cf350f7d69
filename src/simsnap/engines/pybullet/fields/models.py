"""The models that PyBullet builds of a multibody at its first use of inverse dynamics.

They keep the masses of that moment. Inverse kinematics, Jacobians and stable PD control use them.
"""

from __future__ import annotations

from collections.abc import Sequence

from simsnap.engines.pybullet.fields.inventory import Inventory
from simsnap.engines.pybullet.fields.memory import Unreachable
from simsnap.engines.pybullet.fields.table import NUMBER, Given, Layout, Tables, indices

import numpy as np

_BODY = Layout("""
    0:mass:d 8:body_mass_com:v 40:body_i_body:v3 =840:joint_type:i
    =848:parent_pos_parent_body_ref:v =880:body_t_parent_ref:v3
""")
_TREES, _TREE_DATA, _BODIES, _BODY_SIZE = 3368, 8, 40, 1456
_STABLE_PD_MODELS, _MATRICES = 4968, (48, 72)  # Eigen's: the data, the rows and the columns.
_POSITION_COUNT, _BASE_POSITIONS, _MOST_POSITIONS = 1000, 7, 128
_FIXED_BASE, _FIXED = 897, 0


def read(world: Inventory) -> Tables:
    memory = world.memory
    trees, pd_models = _trees(world), _models(world, world.late_data + _STABLE_PD_MODELS)
    matrices = [
        memory.view(memory.pointer(at), NUMBER, memory.pointer(at + 8) * memory.pointer(at + 16))
        for model in pd_models.values()
        for at in (model + matrix for matrix in _MATRICES)
    ]
    return {
        "bodies with a tree": indices(list(trees)),
        "bodies with a PD model": indices(list(pd_models)),
        "trees with a fixed base": indices(
            [_has_fixed_base(world, tree) for tree in trees.values()]
        ),
        "tree bodies": memory.read(_BODY, _tree_bodies(world)),
        "PD models": np.concatenate([np.empty(0), *matrices]),  # Only compared.
    }


def write(world: Inventory, given: Given) -> None:
    """Follows the bodies."""
    memory, multibodies = world.memory, list(world.multibodies)
    with_trees = given.indices("bodies with a tree", 0, len(multibodies))
    fixed_bases = given.indices("trees with a fixed base", 0, 2, len(with_trees))
    for place, was_fixed in dict(zip(with_trees, fixed_bases, strict=True)).items():
        flag = memory.view(multibodies[place] + _FIXED_BASE, np.dtype(bool), 1)
        is_fixed, flag[0] = flag[0], was_fixed
        _build(world, multibodies[place], flags=0)
        flag[0] = is_fixed
    for place in set(given.indices("bodies with a PD model", 0, len(multibodies))):
        _build(world, multibodies[place], flags=1)
    bodies = _tree_bodies(world)
    memory.write(_BODY, bodies, given.rows("tree bodies", _BODY, len(bodies)))


def _build(world: Inventory, multibody: int, flags: int) -> None:
    count = world.memory.integer(multibody + _POSITION_COUNT) + _BASE_POSITIONS
    positions = [1.0] * min(count, _MOST_POSITIONS)
    number = world.multibodies[multibody]
    world.call("calculateMassMatrix", bodyUniqueId=number, objPositions=positions, flags=flags)


def _trees(world: Inventory) -> dict[int, int]:
    return _models(world, world.data + _TREES)


def _models(world: Inventory, hash_map: int) -> dict[int, int]:
    """By the multibody's place."""
    models = world.memory.pointer_map(hash_map)
    # PyBullet keeps it under the body's address, for whichever body is put there next.
    if not models.keys() <= world.multibodies.keys():
        raise Unreachable("PyBullet keeps the inverse dynamics of a body that was removed")
    return {place: models[each] for place, each in enumerate(world.multibodies) if each in models}


def _bodies(world: Inventory, tree: int) -> Sequence[int]:
    """PyBullet notes a tree that it could not build as null."""
    memory = world.memory
    return memory.elements(memory.pointer(tree + _TREE_DATA) + _BODIES, _BODY_SIZE) if tree else ()


def _has_fixed_base(world: Inventory, tree: int) -> bool:
    return _FIXED in world.memory.read(_BODY, _bodies(world, tree)[:1])["joint_type"]


def _tree_bodies(world: Inventory) -> list[int]:
    return [body for tree in _trees(world).values() for body in _bodies(world, tree)]
