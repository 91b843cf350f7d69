"""Applies the files of SOFA's own snapshot proposal, which hold every Data as text."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

from simsnap.engines.sofa import records, wire
from simsnap.engines.sofa.scene import Scene, as_numbers
from simsnap.model import paths
from simsnap.model.errors import InexactWarning, MismatchError
from simsnap.model.tree import Node

import numpy as np

# What a C++ stream prints unless it is told otherwise.
_DIGITS = 6
# The proposal's programs have OpenGL; here such a model is its base class.
_STAND_INS = {"OglModel": "VisualModelImpl", "DAGNode": "Node"}
# SOFA keeps tables beside these that only its own topology changes keep in step.
_ELEMENTS = ("edges", "triangles", "quads", "tetrahedra", "hexahedra")


def is_foreign(root: Node) -> bool:
    """Whether another program wrote the tree."""
    return root.get("layout") is None


def apply(root: Node, scene: Scene) -> None:
    """Set each number that differs from the scene's in the digits that the file has."""
    present = records.by_path(records.fetch(scene._running().worker, shown=False))
    saved = dict(paths.walk(root))
    shared = [path for path in saved if path in present]
    if len(shared) == 1 < len(saved):
        raise MismatchError("no node or component of the snapshot is in this scene")
    for path, numbers in [each for at in shared for each in _changes(at, saved[at], present[at])]:
        scene.set(path, numbers)
    absent = [path for path in saved if path not in present]
    left = f" The scene lacks {len(absent)} of its objects, such as {absent[0]}." if absent else ""
    warnings.warn(
        "this snapshot holds SOFA's Data as text, with too few digits and no internal state, "
        f"so the run will not go on exactly.{left}",
        InexactWarning,
        stacklevel=2,
    )


def _changes(path: str, saved: Node, present: records.Record) -> Iterator[tuple[str, np.ndarray]]:
    if _STAND_INS.get(saved.classname, saved.classname) not in ("", present.classname):
        cause = f"the snapshot has {saved.classname} here, and the scene has {present.classname}"
        raise MismatchError(cause, path)
    values = {field.name: field.value for field in present.data}
    for datum in saved.data:
        now = values.get(datum.name)
        if now is None or not now.is_numeric:
            continue
        where = f"{path}.{paths.segments([datum.name])[0]}"
        numbers = as_numbers(datum.value, now, where).ravel()
        if not numbers.size or _prints_alike(numbers, now):
            continue
        if datum.name in _ELEMENTS and now.dtype.startswith("u"):
            if now.content and present.classname != "VisualModelImpl":
                raise MismatchError("the snapshot has other elements, and text cannot cut", where)
        else:
            yield where, numbers


def _prints_alike(numbers: np.ndarray, now: wire.Value) -> bool:
    present = np.frombuffer(now.content, now.dtype)
    if present.dtype.kind == "f":
        present = np.array([f"{each:.{_DIGITS}g}" for each in present.tolist()], float)
    return np.array_equal(numbers, present.astype(numbers.dtype), equal_nan=True)
