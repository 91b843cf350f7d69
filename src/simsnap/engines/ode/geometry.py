"""Each geom's shape and place in the world, for readers and the viewer. No restore uses them."""

from __future__ import annotations

from typing import Any

from simsnap.engines.ode import meshes
from simsnap.engines.ode.broadphase import Parts
from simsnap.engines.ode.layout.common import GEOMS

import numpy as np

Columns = dict[str, dict[str, np.ndarray]]


def appearances(
    columns: Columns, starts: dict[str, int], parts: dict[int, Parts]
) -> dict[int, dict[str, Any]]:
    """By the number of the geom."""
    with np.errstate(all="ignore"):
        poses = {kind: _poses(columns, starts, kind) for kind in GEOMS if kind in columns}
        if "transform" in columns:
            _apply_transforms(columns["transform"]["inner"], starts, poses)
        found = {}
        for kind, (positions, rotations) in poses.items():
            orientations = _quaternions(rotations)
            for row, number in enumerate(range(starts[kind], starts[kind] + len(positions))):
                if shape := _shape(kind, columns[kind], row, number, parts):
                    pose = {"position": positions[row], "orientation": orientations[row]}
                    found[number] = shape | pose
    return found


def _shape(
    kind: str, own: dict[str, np.ndarray], row: int, number: int, parts: dict[int, Parts]
) -> dict[str, Any] | None:
    if kind == "sphere":
        return {"shape": kind, "size": own["radius"][row : row + 1]}
    if kind == "box":
        return {"shape": kind, "size": own["lengths"][row] / 2}
    if kind in ("capsule", "cylinder"):
        return {"shape": kind, "size": np.array([own["radius"][row], own["length"][row] / 2])}
    if kind == "plane":
        return {"shape": kind}
    if kind == "trimesh" and (data := parts.get(int(own["data"][row]))):
        return {"shape": "mesh", "vertices": data["vertices"], "triangles": data["triangles"]}
    if kind == "convex":
        faces = meshes.faces(parts[number]["polygons"])
        fans = [face[[0, i, i + 1]] for face in faces for i in range(1, len(face) - 1)]
        return {"shape": "mesh", "vertices": parts[number]["points"], "triangles": np.array(fans)}
    return None


def _poses(columns: Columns, starts: dict[str, int], kind: str) -> tuple[np.ndarray, np.ndarray]:
    own = columns[kind]
    if kind == "plane":
        normals = own["normal"]
        across = np.cross(np.eye(3)[np.abs(normals).argmin(axis=1)], normals)
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        rotations = np.stack([across, np.cross(normals, across), normals], axis=2)
        return normals * own["distance"][:, None], rotations
    positions, rotations = own["own_position"].copy(), own["own_rotation"].copy()
    if (carried := own["body"] >= 0).any():
        bodies = own["body"][carried] - starts["body"]
        offset = own["has_offset"][carried, None, None]
        positions[carried], rotations[carried] = _compose(
            columns["body"]["position"][bodies],
            columns["body"]["rotation"][bodies],
            own["offset_position"][carried],
            np.where(offset, own["offset_rotation"][carried], np.eye(3)),
        )
    return positions, rotations


def _apply_transforms(
    inners: np.ndarray, starts: dict[str, int], poses: dict[str, tuple[np.ndarray, np.ndarray]]
) -> None:
    for inner, position, rotation in zip(inners, *poses["transform"], strict=True):
        for kind, (positions, rotations) in poses.items():
            if 0 <= (row := inner - starts[kind]) < len(positions):
                moved = _compose(position, rotation, positions[row], rotations[row])
                positions[row], rotations[row] = moved


def _compose(
    position: np.ndarray, rotation: np.ndarray, shift: np.ndarray, turn: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return position + (rotation @ shift[..., None])[..., 0], rotation @ turn


def _quaternions(rotations: np.ndarray) -> np.ndarray:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotations.transpose(1, 2, 0)
    # Each row is a multiple of the quaternion; the one with the largest diagonal is the safest.
    rows = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    ).transpose(2, 0, 1)
    best = rows[np.arange(len(rows)), rows.diagonal(axis1=1, axis2=2).argmax(axis=1)]
    quaternions: np.ndarray = best / np.linalg.norm(best, axis=1, keepdims=True)
    return quaternions
