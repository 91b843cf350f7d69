"""btDbvtBroadphase: a proxy for each collider, two trees of boxes, and three stages."""

from __future__ import annotations

from simsnap.engines.pybullet.fields.inventory import Inventory, Places
from simsnap.engines.pybullet.fields.memory import Memory
from simsnap.engines.pybullet.fields.table import (
    Given,
    Layout,
    Tables,
    damaged,
    indices,
    require_distinct,
    within,
)

_BROADPHASE = Layout("""
    =168:prediction:d 176:stage_current:i =180:fupdates:i =184:dupdates:i =188:cupdates:i
    192:newpairs:i 196:fixedleft:i 200:updates_call:i 204:updates_done:i 208:updates_ratio:d
    216:pid:i 220:cid:i 224:gid:i =229:deferedcollide:b 230:needcleanup:b
""")
_TREE = Layout("=16:lkhd:i =20:leaves:i 24:opath:i")
_PROXY = Layout("""
    8:collision_filter_group:i 12:collision_filter_mask:i 16:unique_id:i 24:aabb_min:v
    56:aabb_max:v 112:stage:i
""")
_NODE = Layout("0:volume:v2")

# The tree of moving proxies and that of resting ones. Stages 0 and 1 move; stage 2 rests.
_TREES, _STAGE_ROOTS, _RESTING = (8, 72), (136, 144, 152), 2
_ROOT, _LEAF_COUNT = 0, 20
_LEAF, _PREVIOUS, _NEXT, _STAGE = 88, 96, 104, 112
# A leaf has its proxy in place of a first child, and no second one.
_PARENT, _FIRST, _SECOND, _NODE_SIZE = 64, 72, 80, 88
_BRANCH = -1


def read(world: Inventory) -> Tables:
    memory, places = world.memory, Places(world.proxies)
    trees = [world.broadphase + tree for tree in _TREES]
    nodes = [node for tree in trees for node in _nodes(memory, tree)]
    staged = []
    for root in _STAGE_ROOTS:
        proxy = memory.pointer(world.broadphase + root)
        while proxy:
            staged.append(proxy)
            proxy = memory.pointer(proxy + _NEXT)
    return {
        "broadphase": memory.read(_BROADPHASE, [world.broadphase]),
        "proxies": memory.read(_PROXY, world.proxies),
        "order of proxies": places.of(staged),
        "trees": memory.read(_TREE, trees),
        "tree boxes": memory.read(_NODE, nodes),
        "tree nodes": indices(
            [
                _BRANCH if memory.pointer(node + _SECOND) else places[memory.pointer(node + _FIRST)]
                for node in nodes
            ]
        ),
    }


def write(world: Inventory, given: Given) -> None:
    """The pair cache must be empty, since it hashes the proxies' ids."""
    memory = world.memory
    own = given.rows("broadphase", _BROADPHASE, 1)
    within("broadphase", own["stage_current"], 0, _RESTING)
    for counter in ("newpairs", "fixedleft", "cid"):
        within("broadphase", own[counter], 0, 1 << 30)
    memory.write(_BROADPHASE, [world.broadphase], own)
    proxies = given.rows("proxies", _PROXY, len(world.proxies))
    require_distinct("proxies", within("proxies", proxies["unique_id"], 1, int(own["gid"][0]) + 1))
    within("proxies", proxies["stage"], 0, _RESTING + 1)
    memory.write(_PROXY, world.proxies, proxies)
    _write_stages(world, given.order("order of proxies", world.proxies))
    _write_trees(world, given, resting=int((proxies["stage"] == _RESTING).sum()))


def _write_stages(world: Inventory, proxies: list[int]) -> None:
    memory = world.memory
    for stage, root in enumerate(_STAGE_ROOTS):
        previous, link = 0, world.broadphase + root
        for proxy in proxies:
            if memory.integer(proxy + _STAGE) == stage:
                memory.set_pointer(link, proxy)
                memory.set_pointer(proxy + _PREVIOUS, previous)
                previous, link = proxy, proxy + _NEXT
        memory.set_pointer(link, 0)


def _write_trees(world: Inventory, given: Given, resting: int) -> None:
    memory, trees = world.memory, [world.broadphase + tree for tree in _TREES]
    leaf_counts = len(world.proxies) - resting, resting
    sizes = [max(2 * leaves - 1, 0) for leaves in leaf_counts]
    kinds = given.indices("tree nodes", _BRANCH, len(world.proxies), sum(sizes))
    require_distinct("tree nodes", [kind for kind in kinds if kind != _BRANCH])
    for tree in trees:
        for node in _nodes(memory, tree):
            memory.free(node)
    nodes = [memory.allocate(_NODE_SIZE) for _ in kinds]
    memory.write(_NODE, nodes, given.rows("tree boxes", _NODE, len(nodes)))
    memory.write(_TREE, trees, given.rows("trees", _TREE, len(trees)))
    parts = slice(sizes[0]), slice(sizes[0], None)
    for rests, (tree, leaves, part) in enumerate(zip(trees, leaf_counts, parts, strict=True)):
        memory.set_integer(tree + _LEAF_COUNT, leaves)
        memory.set_pointer(tree + _ROOT, 0)
        open_slots = [(0, tree + _ROOT)] if leaves else []
        for node, kind in zip(nodes[part], kinds[part], strict=True):
            if not open_slots:
                raise damaged("tree nodes", "is not a tree")
            parent, slot = open_slots.pop()
            memory.set_pointer(slot, node)
            memory.set_pointer(node + _PARENT, parent)
            if kind == _BRANCH:
                open_slots += (node, node + _SECOND), (node, node + _FIRST)
                continue
            proxy = world.proxies[kind]
            if (memory.integer(proxy + _STAGE) == _RESTING) != rests:
                raise damaged("tree nodes", "has a proxy in the wrong tree")
            memory.set_pointer(node + _FIRST, proxy)
            memory.set_pointer(proxy + _LEAF, node)
        if open_slots:
            raise damaged("tree nodes", "is not a tree")


def _nodes(memory: Memory, tree: int) -> list[int]:
    """Each node before its children."""
    found, left = [], list(filter(None, [memory.pointer(tree + _ROOT)]))
    while left:
        found.append(node := left.pop())
        if second := memory.pointer(node + _SECOND):
            left += second, memory.pointer(node + _FIRST)
    return found
