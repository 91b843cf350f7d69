"""Creates blank ODE objects, whose fields a restore then fills."""

from __future__ import annotations

from simsnap.engines.ode.layout.common import SPACES
from simsnap.engines.ode.layout.joints import JOINTS
from simsnap.engines.ode.library import Library

import numpy as np

_AXES_XYZ = 0 | 1 << 2 | 2 << 4
_NOTHING = np.zeros(32)
_GEOM_ARGUMENTS = {
    "sphere": (1.0,),
    "box": (1.0, 1.0, 1.0),
    "capsule": (1.0, 1.0),
    "cylinder": (1.0, 1.0),
    "plane": (0.0, 0.0, 1.0, 0.0),
    "ray": (1.0,),
    "convex": (_NOTHING, 0, _NOTHING, 0, _NOTHING),
    "transform": (),
    "trimesh": (0, 0, 0, 0),
}
_PLAIN = {
    "world": "dWorldCreate",
    "group": "dJointGroupCreate",
    "trimesh_data": "dGeomTriMeshDataCreate",
    "heightfield_data": "dGeomHeightfieldDataCreate",
}


def blank(
    library: Library,
    kind: str,
    *,
    world: int = 0,
    group: int = 0,
    depth: int = 0,
    placeable: bool = True,
) -> int:
    """A new object of any kind, in no space and on no body."""
    classname = library.layouts[kind].classname
    if kind == "body":
        return library.call("dBodyCreate", world)
    if kind in JOINTS:
        return library.call(f"dJointCreate{classname}", world, group, _NOTHING)
    if kind in SPACES:
        extras = {"sweep_space": (_AXES_XYZ,), "quadtree_space": (_NOTHING, _NOTHING, depth)}
        return library.call(f"d{classname}Create", 0, *extras.get(kind, ()))
    if kind in _PLAIN:
        return library.call(_PLAIN[kind], 0)
    arguments = (0, int(placeable)) if kind == "heightfield" else _GEOM_ARGUMENTS[kind]
    return library.call(f"dCreate{classname}", 0, *arguments)
