"""Trimesh, heightfield and convex data, which ODE reads from arrays that may be the user's."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable

from simsnap.engines._kit.memory import live_bytes, read_word
from simsnap.engines._kit.nodes import require
from simsnap.engines.ode import _native
from simsnap.engines.ode.broadphase import Parts
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.library import Library
from simsnap.model.tree import Node

import numpy as np

KINDS = ("convex", "trimesh_data", "heightfield_data")
#: The parts that may be rewritten in place, as the user does who deforms a mesh.
_DEFORMABLE = ("vertices", "tree_boxes", "tree_children", "heights")

_SAMPLE_TYPES = (np.uint8, np.uint8, np.int16, np.float32, np.float64)
_TREE_NODE = np.dtype([("box", "f4", 6), ("children", "u8", 2)])
_DEEPEST_TREE = 2000
_ANGLES_START = 20
_ANGLE_TYPES = (np.uint8, np.uint8, np.uint16)
# The buffers of trimesh data, and those of a convex after a geom's two.
_VERTICES, _TRIANGLES, _USERS_FLAGS, _OWN_FLAGS, _ANGLES, _TREE, _NODES = range(7)
_CONVEX = {
    "planes": (2, np.float64, (-1, 4)),
    "points": (3, np.float64, (-1, 3)),
    "polygons": (4, np.uint32, (-1,)),
    "edges": (5, np.uint32, (-1, 2)),
}
#: The fields that may point into arrays of the user's, each with the place of its buffer.
BORROWED = {
    "convex": {name: _CONVEX[name][0] for name in ("planes", "points", "polygons")},
    "trimesh_data": {"vertices": _VERTICES, "triangles": _TRIANGLES},
    "heightfield_data": {"heights": 0},
}
STRIDES = {"vertices": "vertex_stride", "triangles": "triangle_stride"}


def form(parts: Parts, deformable: bool) -> Hashable:
    """Equal for two objects if one can take the other's place."""
    return tuple(
        (name, part.dtype.str, part.shape)
        if deformable and name in _DEFORMABLE
        else (name, part.dtype.str, hashlib.sha256(part.tobytes()).digest())
        for name, part in sorted(parts.items())
    )


def read(inventory: Inventory, kind: str, row: int) -> Parts:
    buffers = inventory.buffers(inventory.addresses[kind][row])
    if kind == "convex":
        return {
            name: np.frombuffer(buffers[index], dtype).reshape(shape)
            for name, (index, dtype, shape) in _CONVEX.items()
        }
    if kind == "heightfield_data":
        sample_type = _SAMPLE_TYPES[inventory.column(kind, "sample_type")[row]]
        return {"heights": np.frombuffer(buffers[0], sample_type)}
    single, vertex_count, vertex_stride, triangle_count, triangle_stride = (
        int(inventory.column(kind, name)[row])
        for name in ("single", "vertex_count", "vertex_stride", "triangle_count", "triangle_stride")
    )
    real = np.float32 if single else np.float64
    nodes = np.frombuffer(buffers[_NODES] if buffers[_TREE] else b"", _TREE_NODE)
    triangles = _triples(buffers[_TRIANGLES], np.uint32, triangle_count, triangle_stride)
    first = int.from_bytes(buffers[_TREE][16:], "little")
    children = nodes["children"].astype(np.int64)
    parts = {
        "vertices": _triples(buffers[_VERTICES], real, vertex_count, vertex_stride).copy(),
        "triangles": triangles.copy(),
        "edge_flags": np.frombuffer(buffers[_USERS_FLAGS] or buffers[_OWN_FLAGS], np.uint8),
        "tree_boxes": nodes["box"].copy(),
        # A node's number, or the complement of a triangle's.
        "tree_children": np.where(
            children & 1, ~(children >> 1), (children - first) // _TREE_NODE.itemsize
        ).astype(np.int32),
    }
    if angles := buffers[_ANGLES]:
        method = inventory.library.angle_stores.index(angles[:16])
        parts["angle_method"] = np.array([method], np.int32)
        parts["angles"] = np.frombuffer(
            angles, _ANGLE_TYPES[method], 3 * triangle_count, _ANGLES_START
        )
    return parts


def _triples(buffer: bytes | np.ndarray, dtype: type, count: int, stride: int) -> np.ndarray:
    if count == 0:
        return np.empty((0, 3), dtype)
    return np.ndarray((count, 3), dtype, buffer, 0, (stride, np.dtype(dtype).itemsize))


def checked_heights(node: Node, sample_type: int, counts: np.ndarray) -> Parts:
    require(not sample_type or counts >= 2, "a heightfield", "needs two samples each way")
    length = int(counts[0]) * int(counts[1]) if sample_type else 0
    return {"heights": node.array("heights", _SAMPLE_TYPES[sample_type], (length,))}


def checked_convex(node: Node) -> Parts:
    parts = {
        name: node.array(name, dtype, (None, *shape[1:]))
        for name, (_, dtype, shape) in _CONVEX.items()
    }
    found, points = faces(parts["polygons"]), len(parts["points"])
    whole = sum(len(face) + 1 for face in found) == len(parts["polygons"])
    require(whole and 0 < len(found) == len(parts["planes"]), "a convex's polygon count")
    require(np.concatenate([*found, parts["edges"].ravel()]) < points, "a convex's point")
    return parts


def faces(polygons: np.ndarray) -> list[np.ndarray]:
    """The corners of each polygon, up to the first that is cut short."""
    found, start = [], 0
    while start < len(polygons) and 3 <= (count := int(polygons[start])) < len(polygons) - start:
        found.append(polygons[start + 1 : start + 1 + count])
        start += count + 1
    return found


def checked_trimesh(node: Node) -> Parts:
    single = node.value("vertices", np.ndarray).dtype == np.float32
    vertices = node.array("vertices", np.float32 if single else np.float64, (None, 3))
    triangles = node.array("triangles", np.uint32, (None, 3))
    count, nodes = len(triangles), max(len(triangles) - 1, 0)
    parts = {
        "vertices": vertices,
        "triangles": triangles,
        "edge_flags": node.array("edge_flags", np.uint8, (None,)),
        "tree_boxes": node.array("tree_boxes", np.float32, (nodes, 6)),
        "tree_children": node.array("tree_children", np.int32, (nodes, 2)),
    }
    if node.get("angle_method") is not None:
        parts["angle_method"] = method = node.array("angle_method", np.int32, (1,))
        require(0 <= method[0] < len(_ANGLE_TYPES) and count, "a trimesh's sort of face angles")
        parts["angles"] = node.array("angles", _ANGLE_TYPES[method[0]], (3 * count,))
    require(triangles < len(vertices), "a trimesh", "refers to a vertex that it does not have")
    require(len(parts["edge_flags"]) in (0, count), "a trimesh", "has the wrong edge flags")
    require(np.isfinite(vertices), "a trimesh", "has a vertex that is not finite")
    _check_tree(parts["tree_children"], count)
    return parts


def _check_tree(children: np.ndarray, triangles: int) -> None:
    if not len(children):
        return
    each_once = np.concatenate([np.arange(-triangles, 0), np.arange(1, len(children))])
    is_whole = np.array_equal(np.sort(children, axis=None), each_once)
    require(is_whole, "a trimesh's tree", "does not hold each node and each triangle once")
    level, reached = np.zeros(1, np.int32), 0
    for _ in range(_DEEPEST_TREE):
        reached += len(level)
        level = children[level][children[level] > 0]
        if not len(level):
            break
    require(reached == len(children), "a trimesh's tree", "has a cycle, or is too deep")


def build(library: Library, kind: str, address: int, parts: Parts, given: dict[str, int]) -> None:
    """Give a blank object the parts. It gets its own copy of those whose address is not `given`."""
    if kind == "trimesh_data" and not len(parts["triangles"]):
        return
    pointers = {
        name: given.get(name) or _native.keep_copy(address, index, parts[name].tobytes())
        for name, index in BORROWED[kind].items()
        if len(parts[name])
    }
    if kind == "trimesh_data":
        _build_trimesh(library, address, parts, given | pointers)
        return
    for name, pointer in pointers.items():
        library.view(kind, address, name)[...] = pointer
    if kind == "convex":
        library.view(kind, address, "edges")[...] = library.new_array(parts["edges"])
        counts = [len(parts[name]) for name in ("planes", "points", "edges")]
        library.view(kind, address, "counts")[...] = counts


def _build_trimesh(library: Library, data: int, parts: Parts, places: dict[str, int]) -> None:
    vertices, triangles = parts["vertices"], parts["triangles"]
    library.call(
        f"dGeomTriMeshDataBuild{'Single' if vertices.dtype == np.float32 else 'Double'}",
        data,
        *(places["vertices"], places.get("vertex_stride", 3 * vertices.itemsize), len(vertices)),
        *(places["triangles"], triangles.size, places.get("triangle_stride", 12)),
    )
    if len(flags := parts["edge_flags"]):
        pointer = _native.keep_copy(data, _USERS_FLAGS, flags.tobytes())
        library.view("trimesh_data", data, "users_edge_flags")[...] = pointer
    if "angles" in parts:
        # Computing them asserts on odd meshes, so ODE's store is made by hand.
        angles, vtables = parts["angles"], library.angle_stores[parts["angle_method"][0]]
        store = library.call("dAlloc", _ANGLES_START + 6 + angles.nbytes)
        header = vtables + len(triangles).to_bytes(4, "little")
        contents = np.frombuffer(header + angles.tobytes(), np.uint8)
        live_bytes(store, len(contents))[:] = contents
        library.view("trimesh_data", data, "angles")[...] = store, store + 8


def deform(library: Library, kind: str, address: int, parts: Parts) -> None:
    """Write the deformable parts into an object of the same form."""

    def value(name: str) -> int:
        return int(library.view(kind, address, name))

    if kind == "heightfield_data" and len(heights := parts["heights"]):
        _update(live_bytes(value("heights"), heights.nbytes).view(heights.dtype), heights)
    if kind != "trimesh_data" or not len(parts["triangles"]):
        return
    vertices, stride = parts["vertices"], value("vertex_stride")
    buffer = live_bytes(value("vertices"), (len(vertices) - 1) * stride + 3 * vertices.itemsize)
    _update(_triples(buffer, vertices.dtype.type, len(vertices), stride), vertices)
    # A tree that was refitted keeps the shape that it got from the vertices of its first build.
    if len(children := parts["tree_children"].astype(np.int64)):
        first = read_word(value("tree") + 16)
        nodes = live_bytes(first, len(children) * _TREE_NODE.itemsize).view(_TREE_NODE)
        nodes["box"] = parts["tree_boxes"]
        nodes["children"] = np.where(
            children < 0, ~children << 1 | 1, first + children * _TREE_NODE.itemsize
        )


def _update(live: np.ndarray, saved: np.ndarray) -> None:
    """The user's array may be read-only, in which case it has not changed."""
    if live.tobytes() != saved.tobytes():
        live[...] = saved
