"""Refuses a tree whose objects contradict each other, as ODE could not safely run it."""

from __future__ import annotations

from simsnap.engines._kit.nodes import require
from simsnap.engines.ode import broadphase, coherence, meshes
from simsnap.engines.ode.decode import Tables, require_rows
from simsnap.engines.ode.layout import joints, objects
from simsnap.engines.ode.layout.common import GEOMS, SPACES
from simsnap.engines.ode.layout.joints import JOINTS
from simsnap.engines.ode.library import Library
from simsnap.model.tree import Node

import numpy as np

_DEEPEST_NESTING = 100


def validated(library: Library, node: Node) -> Tables:
    """The objects in an untrusted node."""
    tables = Tables(library, node)
    _check_bodies(tables)
    _check_joints(tables)
    _check_geoms(tables)
    _read_parts(tables)
    if library.has_assertions:
        _check_stale_bounds(tables)
    return tables


def _check_bodies(tables: Tables) -> None:
    for kind, table in tables.each(["body", *JOINTS]):
        require_rows(table["world"] >= 0, kind, "is in no world")
    for kind, table in tables.each(["body"]):
        has_room = table["next_sample"] < np.maximum(table["sample_count"], 1)
        require_rows(has_room, kind, "is past its samples")


def _check_joints(tables: Tables) -> None:
    worlds = np.full(len(tables.nodes), -1)
    for kind, table in tables.each(["body"]):
        worlds[tables.numbers[kind]] = table["world"]
    for kind, table in tables.each(JOINTS):
        (first, second), flags = table["bodies"].T, table["flags"]
        needs_two = kind in ("hinge2", "transmission")
        grouped = flags & joints.JOINT_IN_GROUP != 0
        require_rows(grouped == (table["group"] >= 0), kind, "is in a group and is not")
        has_flag = flags & joints.JOINT_NEEDS_TWO_BODIES != 0
        require_rows(has_flag == needs_two, kind, "has bad flags")
        require_rows((second < 0) | (first >= 0) & (first != second), kind, "has impossible bodies")
        if needs_two:
            require_rows((first < 0) == (second < 0), kind, "has one body and needs two")
        for bodies in (first, second):
            at_home = (bodies < 0) | (worlds[bodies] == table["world"])
            require_rows(at_home, kind, "holds a body of another world")


def _check_geoms(tables: Tables) -> None:
    parents = np.full(len(tables.nodes), -1)
    free = np.zeros(len(tables.nodes), bool)
    for kind, table in tables.each(GEOMS):
        placeable, carried = table["flags"] & objects.GEOM_PLACEABLE != 0, table["body"] >= 0
        if kind != "heightfield":
            require_rows(placeable == (kind not in ("plane", *SPACES)), kind, "has bad flags")
        require_rows(placeable | ~carried, kind, "cannot be on a body")
        require_rows(carried | ~table["has_offset"], kind, "has an offset from no body")
        stale = table["flags"] & objects.GEOM_POSE_STALE != 0
        require_rows(table["has_offset"] | ~stale, kind, "waits for an offset that it lacks")
        if "data" in table:
            require_rows(table["data"] >= 0, kind, "has no data")
        parents[tables.numbers[kind]] = table["space"]
        free[tables.numbers[kind]] = placeable & ~carried & (table["space"] < 0)
    _check_depth(parents, "spaces")
    for kind, table in tables.each(["transform"]):
        inner = table["inner"]
        require_rows((inner < 0) | free[inner], kind, "holds a geom that is in use elsewhere")
        shared = np.bincount(inner + 1)[inner + 1] > 1
        owned = (inner >= 0) & (table["cleanup"] != 0)
        require_rows(~(shared & owned), kind, "would destroy a geom that it shares")
        inside = np.full(len(tables.nodes), -1)
        inside[tables.numbers[kind]] = inner
        _check_depth(inside, "geom transforms")


def _read_parts(tables: Tables) -> None:
    # Backwards, so that a trimesh's data comes before it.
    for number, kind in reversed(list(enumerate(tables.kinds))):
        node = tables.nodes[number]
        if kind == "trimesh_data":
            tables.parts[number] = meshes.checked_trimesh(node)
        elif kind == "heightfield_data":
            counts = tables.columns[kind]["sample_counts"][number - tables.numbers[kind].start]
            sample_type = tables.value(number, "sample_type")
            tables.parts[number] = meshes.checked_heights(node, sample_type, counts)
        elif kind == "convex":
            tables.parts[number] = meshes.checked_convex(node)
        elif kind in ("sweep_space", "quadtree_space"):
            tables.parts[number] = broadphase.checked(node, kind, tables.members.get(number, []))
        elif kind == "trimesh":
            triangles = tables.parts[tables.value(number, "data")]["triangles"]
            tables.parts[number] = coherence.checked(node, len(tables.nodes), len(triangles))


def _check_stale_bounds(tables: Tables) -> None:
    """A build with assertions aborts if a space would collide a geom before updating it."""
    for space, members in tables.members.items():
        flags = np.array([tables.value(geom, "flags") for geom in members])
        if space in tables.parts:
            updated = np.isin(members, tables.parts[space]["dirty"])
        else:
            updated = np.logical_and.accumulate(flags & objects.GEOM_DIRTY != 0)
        stale = objects.GEOM_BOUNDS_STALE | objects.GEOM_ENABLED
        fault = "has a geom that moved and that it would not update"
        require((flags & stale != stale) | updated, "a space", fault)


def _check_depth(following: np.ndarray, what: str) -> None:
    reached = following[following >= 0]
    for _ in range(_DEEPEST_NESTING):
        reached = following[reached]
        reached = reached[reached >= 0]
    require(not len(reached), what, f"hold each other, or nest more than {_DEEPEST_NESTING} deep")
