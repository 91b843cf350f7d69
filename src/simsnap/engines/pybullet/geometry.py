"""Asks PyBullet about a saved state, and lists the shapes of its links for the viewer."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any

from simsnap.engines._kit.nodes import data_of
from simsnap.engines.pybullet._native import State
from simsnap.engines.pybullet.journal_records import function_numbers
from simsnap.engines.pybullet.model import model_of
from simsnap.model.assets import Asset
from simsnap.model.tree import Component, Datum

import numpy as np
import pybullet

MULTIBODY, SOFT_BODY = 2, 3  # getDynamicsInfo's body types.

Pose = Sequence[Sequence[float]]


class SavedWorld:
    def __init__(self, state: State) -> None:
        self._state = state
        self._model = model_of(state)

    def ask(self, name: str, *arguments: Any) -> Any:
        return self._state.query(function_numbers()[name], *arguments)

    def ask_if_known(self, name: str, *arguments: Any) -> Any:
        """Some getters fail on some kinds of body."""
        try:
            return self.ask(name, *arguments)
        except pybullet.error:
            return None

    def shapes_of(self, body: int, link: int, centre: Pose) -> Iterator[Component]:
        meshes = []
        for kind, size, file, pose in self._parts(body, link, centre):
            if kind == pybullet.GEOM_MESH:
                meshes.append(file)
            elif form := _form(kind, size):
                yield Component("shape", "Shape", form + pose_data(*pose))
        if meshes and (body, link) not in self._model.parts:
            self._model.parts[body, link] = self._mesh(body, link, meshes)
        if meshes and (form := self._model.parts[body, link]):
            yield Component("shape", "Shape", form + pose_data(*centre))

    def _mesh(self, body: int, link: int, files: list[bytes]) -> tuple[Datum, ...]:
        count, vertices = self.ask_if_known("getMeshData", body, link) or (0, ())
        of_build = {os.path.basename(path) for path in self._model.first_paths}
        is_asset = of_build.issuperset(os.path.basename(os.fsdecode(each)) for each in files)
        datum = (Asset if is_asset else Datum).of("vertices", np.array(vertices, np.float32))
        return (*named(shape="mesh"), datum) if count else ()

    def _parts(self, body: int, link: int, centre: Pose) -> list[tuple[int, Any, bytes, Pose]]:
        """A link's collision shapes in the world, or its visual ones if those cannot be read."""
        dynamics = self.ask_if_known("getDynamicsInfo", body, link)
        if not dynamics:
            return []
        if dynamics[10] == MULTIBODY and not self._model.has_capsule_hulls:
            origin, shapes = centre, self.ask_if_known("getCollisionShapeData", body, link)
        else:
            inertial = dynamics[3], dynamics[4] if any(dynamics[4]) else (0, 0, 0, 1)
            origin = pybullet.multiplyTransforms(*centre, *pybullet.invertTransform(*inertial))
            visuals = self.ask_if_known("getVisualShapeData", body) or ()
            shapes = [each for each in visuals if each[1] == link]
        return [
            (each[2], each[3], each[4], pybullet.multiplyTransforms(*origin, *each[5:7]))
            for each in shapes or ()
        ]


def _form(kind: int, size: Sequence[float]) -> tuple[Datum, ...]:
    match kind:
        case pybullet.GEOM_SPHERE:
            return named(shape="sphere", size=size[0])
        case pybullet.GEOM_BOX:
            return named(shape="box", size=np.array(size) / 2)
        case pybullet.GEOM_CYLINDER:
            return named(shape="cylinder", size=np.array([size[1], size[0] / 2]))
        case pybullet.GEOM_CAPSULE:
            return named(shape="capsule", size=np.array([size[1], size[0] / 2]))
        case pybullet.GEOM_PLANE:
            return named(shape="plane")
    return ()


def pose_data(position: Sequence[float], xyzw: Sequence[float]) -> tuple[Datum, ...]:
    return named(position=np.array(position), orientation=np.array([xyzw[3], *xyzw[:3]]))


def named(**values: Any) -> tuple[Datum, ...]:
    return data_of(values)
