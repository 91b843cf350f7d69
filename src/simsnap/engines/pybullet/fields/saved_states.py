"""The states that the user keeps with PyBullet's saveState: as much as restoreState reads."""

from __future__ import annotations

from collections.abc import Iterator

from simsnap.engines.pybullet.fields.contacts import MOST_POINTS
from simsnap.engines.pybullet.fields.inventory import Inventory
from simsnap.engines.pybullet.fields.memory import Memory
from simsnap.engines.pybullet.fields.table import (
    INDEX,
    Given,
    Layout,
    Tables,
    indices,
    within,
)

_MULTIBODY = Layout("""
    0:base_world_position:v 32:base_world_orientation:d4 64:base_linear_velocity:v
    96:base_angular_velocity:v 168:num_links:i
""")
_LINK = Layout("""
    512:abs_frame_tot_velocity:v2 576:abs_frame_loc_velocity:v2 652:joint_type:i 664:joint_pos:d4
    720:joint_vel:d3
""")
_RIGID_BODY = Layout("""
    32:world_transform:v4 500:unique_id:i 600:linear_velocity:v 632:angular_velocity:v
""")
_MANIFOLD = Layout("""
    1504:num_cached_points:i 1520:object_type:i 1528:contact_breaking_threshold:d
    1536:contact_processing_threshold:d
""")


def _point(index: int) -> Layout:
    """A saved manifold has an array of four for each member of a point."""
    members = """
        0:local_point_a:v 128:local_point_b:v 256:position_world_on_a:v 384:position_world_on_b:v
        512:normal_world_on_b:v 640:lateral_friction_dir1:v 768:lateral_friction_dir2:v
        896:distance:d 928:applied_impulse:d 960:prev_rhs:d 992:combined_friction:d
        1024:combined_rolling_friction:d 1056:combined_spinning_friction:d
        1088:combined_restitution:d 1120:part_id0:i 1136:part_id1:i 1152:index0:i 1168:index1:i
        1184:contact_point_flags:i 1200:applied_impulse_lateral1:d 1232:applied_impulse_lateral2:d
        1264:contact_motion1:d 1296:contact_motion2:d 1328:contact_cfm:d
        1360:combined_contact_stiffness1:d 1392:contact_erp:d 1424:combined_contact_damping1:d
        1456:friction_cfm:d 1488:life_time:i
    """
    sizes = {"v": 32, "d": 8, "i": 4}
    parts = (member.split(":") for member in members.split())
    return Layout(" ".join(f"{int(at) + index * sizes[k]}:{name}:{k}" for at, name, k in parts))


_POINTS = [_point(index) for index in range(MOST_POINTS)]

_STATES, _STATE_SIZE = 3184, 16
# btBulletFile's lists, each with the layout and the size of its structs.
_LISTS = {
    "saved multibodies": (552, _MULTIBODY, 200),
    "saved rigid bodies": (648, _RIGID_BODY, 968),
    "saved manifolds": (872, _MANIFOLD, 1568),
}
_FILE_SIZE, _FLAGS, _DOUBLE_PRECISION, _OWNED_BLOCKS = 936, 536, 64, 904
_LINK_COUNT, _LINKS, _LINK_SIZE = 168, 184, 896
_POINT_COUNT, _MANIFOLD_BODIES, _COLLIDER_SIZE, _UNIQUE_ID = 1504, (1552, 1560), 504, 500
_MOST_STATES = 1 << 16
# How many coordinates and velocities each type of joint has. Bullet leaves the others unset.
_JOINT_SIZES = {0: (1, 1), 1: (1, 1), 2: (4, 3)}


def read(world: Inventory) -> Tables:
    memory, tables = world.memory, {}
    files = list(map(memory.pointer, memory.elements(world.data + _STATES, _STATE_SIZE)))
    structs = {}
    for name, (array, layout, _) in _LISTS.items():
        lists = [memory.pointers(file + array) for file in files if file]
        structs[name] = [each for one in lists for each in one]
        tables[name] = memory.read(layout, structs[name])
        tables[f"{name} in each"] = indices(list(map(len, lists)))
    tables["saved states"] = indices([bool(file) for file in files])
    tables["saved links"] = links = memory.read(_LINK, _links(memory, structs["saved multibodies"]))
    for link in links:
        coordinates, velocities = _JOINT_SIZES.get(link["joint_type"], (0, 0))
        link["joint_pos"][coordinates:] = link["joint_vel"][velocities:] = 0
    for name, layout, manifolds in _points(memory, structs["saved manifolds"]):
        tables[name] = memory.read(layout, manifolds)
    tables["saved manifold proxies"] = indices(
        [_proxy_id(memory, file, each) for file in files if file for each in _ends(memory, file)]
    )
    return tables


def write(world: Inventory, given: Given) -> None:
    memory = world.memory
    kept = given.indices("saved states", 0, 2)
    within("saved states", indices([sum(kept)]), 0, _MOST_STATES + 1)
    states = [_new_file(memory) if each else 0 for each in kept]
    memory.resize(world.data + _STATES, _STATE_SIZE, len(states))
    for state, file in zip(memory.elements(world.data + _STATES, _STATE_SIZE), states, strict=True):
        memory.set_pointer(state, file)
        memory.set_pointer(state + 8, 0)  # Its serializer, which is only ever deleted.
    blocks: dict[int, list[int]] = {file: [] for file in states if file}

    def block(file: int, size: int) -> int:
        blocks[file].append(memory.connection.allocate(size))
        return blocks[file][-1]

    structs = {}
    for name, (array, layout, size) in _LISTS.items():
        counts = given.indices(f"{name} in each", 0, 2**31, len(blocks))
        rows = given.rows(name, layout, sum(counts))
        for file, count in zip(blocks, counts, strict=True):
            memory.set_pointers(file + array, [block(file, size) for _ in range(count)])
        structs[name] = [each for file in blocks for each in memory.pointers(file + array)]
        memory.write(layout, structs[name], rows)

    link_counts = within(
        "saved multibodies", given.rows("saved multibodies", _MULTIBODY)["num_links"], 0, 2**31
    )
    links = given.rows("saved links", _LINK, sum(link_counts))
    for file in blocks:
        for each in memory.pointers(file + _LISTS["saved multibodies"][0]):
            size = _LINK_SIZE * memory.integer(each + _LINK_COUNT)
            memory.set_pointer(each + _LINKS, block(file, size))
    memory.write(_LINK, _links(memory, structs["saved multibodies"]), links)

    point_counts = given.rows("saved manifolds", _MANIFOLD)["num_cached_points"]
    within("saved manifolds", point_counts, 0, MOST_POINTS + 1)
    for name, layout, manifolds in _points(memory, structs["saved manifolds"]):
        memory.write(layout, manifolds, given.rows(name, layout, len(manifolds)))
    numbers = iter(given.array("saved manifold proxies", INDEX, 2 * len(point_counts)).tolist())
    for file, owned in blocks.items():
        for end in _ends(memory, file):
            memory.set_pointer(end, collider := block(file, _COLLIDER_SIZE))
            memory.set_integer(collider + _UNIQUE_ID, next(numbers))
        memory.set_pointers(file + _OWNED_BLOCKS, owned)


def _new_file(memory: Memory) -> int:
    """An empty btBulletFile: one that finds no file by an empty name."""
    file = memory.connection.allocate(_FILE_SIZE + 1)
    memory.call("_ZN6bParse12btBulletFileC1EPKc", file, file + _FILE_SIZE)
    memory.set_integer(file + _FLAGS, _DOUBLE_PRECISION)
    return file


def _links(memory: Memory, multibodies: list[int]) -> list[int]:
    return [
        memory.pointer(each + _LINKS) + _LINK_SIZE * link
        for each in multibodies
        for link in range(memory.integer(each + _LINK_COUNT))
    ]


def _points(memory: Memory, manifolds: list[int]) -> Iterator[tuple[str, Layout, list[int]]]:
    for index, layout in enumerate(_POINTS):
        having = [each for each in manifolds if memory.integer(each + _POINT_COUNT) > index]
        yield f"saved points {index}", layout, having


def _ends(memory: Memory, file: int) -> list[int]:
    """Where a state's manifolds point at their colliders."""
    manifolds = memory.pointers(file + _LISTS["saved manifolds"][0])
    return [manifold + body for manifold in manifolds for body in _MANIFOLD_BODIES]


def _proxy_id(memory: Memory, file: int, end: int) -> int:
    # The pointer is a key of the file's until the first restoreState replaces it.
    collider = memory.pointer(end)
    collider = memory.call("_ZN6bParse5bFile14findLibPointerEPv", file, collider) or collider
    return memory.integer(collider + _UNIQUE_ID)
