"""A shape's outline and place, as the viewer draws them."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.records import Record

import numpy as np


def corners(polygon: Record) -> np.ndarray:
    """A point and a normal in each row: first a table in the world's frame, then in the body's."""
    return np.frombuffer(bytes(polygon.raw), offset=polygon.layout.size).reshape(2, -1, 4)


def geometry(name: str, shape: Record, body: Record | None) -> dict[str, Any]:
    data: dict[str, Any] = {"shape": name}
    if name == "circle":
        data["size"] = (shape["radius"],)
    elif name == "segment":
        data["vertices"] = np.array([shape["a"], shape["b"]])
    else:
        data["vertices"] = corners(shape)[1, :, :2].copy()
    if body is None:
        return data
    x, y = body["position"]
    if name == "circle":
        (a, b, c, d), (right, up) = body["rotation_matrix"], shape["offset"]
        x, y = x + a * right + c * up, y + b * right + d * up
    return data | {"position": (x, y), "angle": body["angle"]}
