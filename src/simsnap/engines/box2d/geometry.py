"""What a viewer needs in order to draw a fixture's shape. A restore does not read it back."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.records import Record
from simsnap.engines.box2d.layout.world import CIRCLE, EDGE, POLYGON

import numpy as np


def drawing(shape: Record, body: Record) -> dict[str, Any]:
    pose = {"position": body["position"], "angle": body["angle"]}
    if shape.layout is CIRCLE:
        sine, cosine = body["rotation"]
        with np.errstate(all="ignore"):
            x, y = shape["pos"]
            pose["position"] += (cosine * x - sine * y, sine * x + cosine * y)
        return {"shape": "circle", **pose, "size": shape["radius"]}
    if shape.layout is EDGE:
        pose["vertices"] = np.array([shape["vertex1"], shape["vertex2"]])
    return {"shape": "polygon" if shape.layout is POLYGON else "segment", **pose}
