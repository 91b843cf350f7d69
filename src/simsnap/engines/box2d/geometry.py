"""What a viewer needs in order to draw a fixture's shape. A restore does not read it back."""

from __future__ import annotations

from typing import NamedTuple

from simsnap.engines._kit.records import Layout, Record
from simsnap.engines.box2d.layout.world import BODY, CIRCLE, EDGE, POLYGON
from simsnap.model.tree import Datum

import numpy as np

_KINDS = {each: Datum.of("shape", each) for each in ("circle", "polygon", "segment")}


class Pose(NamedTuple):
    position: Datum
    angle: Datum
    #: The sine and cosine of the angle, as the engine rounded them.
    rotation: np.ndarray


def pose_of(body: bytes) -> Pose:
    angle = _floats(body, BODY["angle"].offset, 1)[0]
    position, rotation = (_floats(body, BODY[name].offset, 2) for name in ("position", "rotation"))
    return Pose(Datum.of("position", position), Datum.of("angle", angle), rotation)


def drawing(layout: Layout, shape: bytes, pose: Pose) -> tuple[Datum, ...]:
    if layout is CIRCLE:
        circle, (sine, cosine) = Record(layout, shape), pose.rotation
        with np.errstate(all="ignore"):
            x, y = circle["pos"]
            center = pose.position.value + np.array([cosine * x - sine * y, sine * x + cosine * y])
        size = Datum.of("size", circle["radius"])
        return _KINDS["circle"], Datum.of("position", center), pose.angle, size
    common = _KINDS["polygon" if layout is POLYGON else "segment"], pose.position, pose.angle
    if layout is not EDGE:
        return common
    return *common, Datum.of("vertices", _floats(shape, EDGE["vertex1"].offset, 4).reshape(2, 2))


def _floats(raw: bytes, offset: int, count: int) -> np.ndarray:
    return np.frombuffer(raw, np.float32, count, offset)
