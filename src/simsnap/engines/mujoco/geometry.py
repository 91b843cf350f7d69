"""Geoms and flexes in the form that the viewer draws. A restore does not read them."""

from __future__ import annotations

from collections.abc import Iterator

from simsnap.engines._kit.nodes import data_of
from simsnap.engines.mujoco.layout import Arrays
from simsnap.model.assets import Asset
from simsnap.model.tree import Component, Datum

import mujoco
import numpy as np

# By mjtGeom: the shape, and how many numbers of its size count.
_PRIMITIVES = {
    0: ("plane", 2),
    2: ("sphere", 1),
    3: ("capsule", 2),
    4: ("ellipsoid", 3),
    5: ("cylinder", 2),
    6: ("box", 3),
}
_HEIGHT_FIELD = 1
_MESH = Datum.of("shape", "mesh")


class Shapes:
    """What a model says of its geoms' shapes.

    `meshes` keeps the data of each mesh between calls. Give it only if the meshes are assets.
    """

    def __init__(self, model: Arrays, meshes: dict[int, tuple[Datum, ...]] | None = None) -> None:
        self._model, self._meshes = model, meshes
        self._geoms = [(name, *self._shape(index)) for index, name in _names(model, "geom")]

    def scene(self, data: Arrays) -> Component:
        """Everything with a shape, where MuJoCo last placed it."""
        poses = zip(self._geoms, data["geom_xpos"], _orientations(data), strict=True)
        geoms = [
            Component(
                name,
                "geom",
                (shape, Datum.of("position", at), Datum.of("orientation", turn), *rest),
            )
            for (name, shape, rest), at, turn in poses
        ]
        flexes = _flexes(self._model, data) if "flex_dim" in self._model else ()
        return Component("geoms", "scene", components=(*geoms, *flexes))

    def _shape(self, geom: int) -> tuple[Datum, tuple[Datum, ...]]:
        model = self._model
        kind, asset = int(model["geom_type"][geom]), int(model["geom_dataid"][geom])
        if kind in _PRIMITIVES:
            shape, count = _PRIMITIVES[kind]
            return Datum.of("shape", shape), (Datum.of("size", model["geom_size"][geom, :count]),)
        if kind == _HEIGHT_FIELD:
            vertices, triangles = _terrain(model, asset)
            return _MESH, data_of({"vertices": vertices, "triangles": triangles})
        return _MESH, self._mesh(asset) if asset >= 0 else ()

    def _mesh(self, index: int) -> tuple[Datum, ...]:
        model, kind = self._model, Datum if self._meshes is None else Asset
        found = tuple(
            kind.of(name, _rows(model[table], model, table, index))
            for name, table in (("vertices", "mesh_vert"), ("triangles", "mesh_face"))
        )
        return found if self._meshes is None else self._meshes.setdefault(index, found)


def _names(model: Arrays, kind: str) -> Iterator[tuple[int, str]]:
    text = model["names"].tobytes()
    for index, start in enumerate(model[f"name_{kind}adr"].tolist()):
        name = text[start : text.index(b"\0", start)].decode(errors="replace")
        yield index, name or f"{kind}{index}"


def _orientations(data: Arrays) -> np.ndarray:
    if "geom_xquat" in data:
        return data["geom_xquat"]
    matrices = data["geom_xmat"]
    quaternions = np.empty((len(matrices), 4), matrices.dtype)
    for quaternion, matrix in zip(quaternions, matrices, strict=True):
        mujoco.mju_mat2Quat(quaternion, matrix)
    return quaternions


def _flexes(model: Arrays, data: Arrays) -> Iterator[Component]:
    for index, name in _names(model, "flex"):
        corners = int(model["flex_dim"][index]) + 1
        elements = model["flex_elem"][model["flex_elemdataadr"][index] :]
        elements = elements[: corners * model["flex_elemnum"][index]].reshape(-1, corners)
        values = {
            "position": _rows(data["flexvert_xpos"], model, "flex_vert", index),
            ("edges", "triangles", "tetrahedra")[corners - 2]: elements,
        }
        yield Component(name, "flex", data_of(values))


def _rows(array: np.ndarray, model: Arrays, table: str, index: int) -> np.ndarray:
    return array[model[f"{table}adr"][index] :][: model[f"{table}num"][index]]


def _terrain(model: Arrays, index: int) -> tuple[np.ndarray, np.ndarray]:
    """At most 64 by 64 of a height field's points: enough to draw, and small beside the field."""
    rows, columns = model["hfield_nrow"][index], model["hfield_ncol"][index]
    heights = model["hfield_data"][model["hfield_adr"][index] :][: rows * columns]
    down, across = (np.linspace(0, n - 1, min(n, 64)).astype(int) for n in (rows, columns))
    x, y = np.meshgrid(np.linspace(-1, 1, columns)[across], np.linspace(-1, 1, rows)[down])
    points = np.stack([x, y, heights.reshape(rows, columns)[np.ix_(down, across)]], axis=-1)
    width = len(across)
    corners = np.arange(x.size, dtype=np.int32).reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    triangles = corners + np.array([0, 1, width + 1, 0, width + 1, width], np.int32)
    vertices = points.reshape(-1, 3) * model["hfield_size"][index, :3]
    return vertices.astype(np.float32), triangles.reshape(-1, 3)
