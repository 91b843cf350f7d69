"""Geoms and flexes in the form that the viewer draws. A restore does not read them."""

from __future__ import annotations

from collections.abc import Iterator

from simsnap.engines._kit.nodes import data_of
from simsnap.engines.mujoco.layout import Arrays
from simsnap.model.tree import Component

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


def scene(model: Arrays, data: Arrays) -> Component:
    """Everything with a shape, where MuJoCo last placed it."""
    flexes = _flexes(model, data) if "flex_dim" in model else ()
    return Component("geoms", "scene", components=(*_geoms(model, data), *flexes))


def _names(model: Arrays, kind: str) -> Iterator[tuple[int, str]]:
    text = model["names"].tobytes()
    for index, start in enumerate(model[f"name_{kind}adr"].tolist()):
        name = text[start : text.index(b"\0", start)].decode(errors="replace")
        yield index, name or f"{kind}{index}"


def _geoms(model: Arrays, data: Arrays) -> Iterator[Component]:
    for index, name in _names(model, "geom"):
        kind, asset = int(model["geom_type"][index]), model["geom_dataid"][index]
        values: dict[str, object] = {
            "shape": "mesh",
            "position": data["geom_xpos"][index],
            "orientation": _orientation(data, index),
        }
        if kind in _PRIMITIVES:
            values["shape"], count = _PRIMITIVES[kind]
            values["size"] = model["geom_size"][index, :count]
        elif kind == _HEIGHT_FIELD:
            values["vertices"], values["triangles"] = _terrain(model, asset)
        elif asset >= 0:
            values["vertices"] = _rows(model["mesh_vert"], model, "mesh_vert", asset)
            values["triangles"] = _rows(model["mesh_face"], model, "mesh_face", asset)
        yield Component(name, "geom", data_of(values))


def _orientation(data: Arrays, geom: int) -> np.ndarray:
    if "geom_xquat" in data:
        return np.asarray(data["geom_xquat"][geom])
    quaternion = np.empty(4, data["geom_xmat"].dtype)
    mujoco.mju_mat2Quat(quaternion, data["geom_xmat"][geom])
    return quaternion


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
