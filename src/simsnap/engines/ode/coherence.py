"""The triangles that a trimesh remembers for each geom, if temporal coherence is on."""

from __future__ import annotations

from simsnap.engines._kit.nodes import require_within
from simsnap.engines.ode.broadphase import Parts, write_list
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.library import Library
from simsnap.model.tree import Node

import numpy as np

# Where trimesh data holds the model that a cache must be of to be valid.
_MODEL_OFFSET = 64
_GROWTH = 2


def _entry(floats: int) -> np.dtype:
    head = [("capacity", "u4"), ("count", "u4"), ("triangles", "u8"), ("growth", "u4")]
    return np.dtype(
        [*head, ("model", "u8"), ("volume", "f4", (floats,)), ("geom", "u8")], align=True
    )


# ODE keeps capsules and cylinders among the boxes.
_ENTRIES = {"sphere": _entry(5), "box": _entry(16)}


def read(inventory: Inventory, row: int) -> Parts:
    """Entries for geoms that are gone, or for other mesh data, are never used and left out."""
    buffers = iter(inventory.buffers(inventory.addresses["trimesh"][row])[2:])
    model = inventory.column("trimesh", "data")[row] + _MODEL_OFFSET
    parts = {}
    for name, dtype in _ENTRIES.items():
        size = inventory.column("trimesh", f"{name}_caches_size")[row]
        entries = np.frombuffer(next(buffers), dtype)[:size]
        touched = [np.frombuffer(next(buffers), np.uint32)[: each["count"]] for each in entries]
        geoms = inventory.numbered(entries["geom"])
        kept = np.flatnonzero((geoms >= 0) & (entries["model"] == model))
        if len(kept):
            parts[f"{name}_geoms"] = geoms[kept]
            parts[f"{name}_volumes"] = entries["volume"][kept]
            parts[f"{name}_counts"] = entries["count"][kept]
            parts[f"{name}_triangles"] = np.concatenate([touched[index] for index in kept])
    return parts


def checked(node: Node, object_count: int, triangle_count: int) -> Parts:
    parts: Parts = {}
    for name, dtype in _ENTRIES.items():
        if node.get(f"{name}_geoms") is None:
            continue
        geoms = node.array(f"{name}_geoms", np.int32, (None,))
        counts = node.array(f"{name}_counts", np.uint32, (len(geoms),))
        volumes = node.array(f"{name}_volumes", np.float32, (len(geoms), *dtype["volume"].shape))
        triangles = node.array(f"{name}_triangles", np.uint32, (int(counts.sum()),))
        require_within("a geom that a trimesh remembers", geoms, 0, object_count)
        require_within("a triangle that a trimesh remembers", triangles, 0, triangle_count)
        found = {"geoms": geoms, "counts": counts, "volumes": volumes, "triangles": triangles}
        parts |= {f"{name}_{key}": value for key, value in found.items()}
    return parts


def write(library: Library, geom: int, parts: Parts, addresses: np.ndarray) -> None:
    library.call("dGeomTriMeshClearTCCache", geom)
    for name, dtype in _ENTRIES.items():
        if not len(counts := parts.get(f"{name}_counts", ())):
            continue
        touched = np.split(parts[f"{name}_triangles"], np.cumsum(counts)[:-1])
        entries = np.zeros(len(counts), dtype)
        entries["capacity"] = entries["count"] = counts
        entries["triangles"] = [library.new_array(each) for each in touched]
        entries["growth"] = _GROWTH
        entries["model"] = int(library.view("trimesh", geom, "data")) + _MODEL_OFFSET
        entries["volume"] = parts[f"{name}_volumes"]
        entries["geom"] = addresses[parts[f"{name}_geoms"]]
        write_list(library, "trimesh", geom, f"{name}_caches", entries)
