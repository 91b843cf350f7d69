"""MuJoCo, through its own Python bindings."""

from __future__ import annotations

import functools
import re
from typing import Any

from simsnap.capture.adapter import Adapter, NotState

# Renderers, viewers, scenes and what only they read; and specs, which no step reads.
_NOT_STATE = re.compile(
    r"mujoco\.(_render|_simulate|_specs|cgl|egl|glfw|osmesa|rendering|renderer|viewer)\b.*"
    r"|mujoco\._structs\.(Mjr|MjVisual|Mjv(Scene|Figure|Geom|Light|GLCamera)).*"
)
_STRUCTS = {
    "MjOption": "opt",
    "MjStatistic": "stat",
    **dict.fromkeys(("MjContact", "MjLROpt", "MjSolverStat", "MjWarningStat")),
    **dict.fromkeys(("MjvCamera", "MjvOption", "MjvPerturb")),
}
_LISTS = {
    "_MjContactList": "contact",
    "_MjSolverStatList": "solver",
    "_MjTimerStatList": "timer",
    "_MjWarningStatList": "warning",
}
# Where the count of a kind of named object is not `n` and the kind.
_COUNTS = {
    "camera": "ncam",
    "equality": "neq",
    "joint": "njnt",
    "keyframe": "nkey",
    "material": "nmat",
    "texture": "ntex",
}


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for one of MuJoCo's classes."""
    for cls in getattr(subject, "__mro__", ()):
        if _NOT_STATE.fullmatch(f"{cls.__module__}.{cls.__qualname__}"):
            return NotState()
        if cls.__module__ in ("mujoco._structs", "mujoco._enums"):
            return _adapter(cls)
    return None


@functools.cache
def _adapter(cls: type) -> Adapter | None:
    from simsnap.engines.mujoco import layout

    layout.confirm()

    from simsnap.engines.mujoco import data, handles, model

    import mujoco

    name = cls.__name__
    if cls is mujoco.MjData:
        return data.DataAdapter()
    if cls is mujoco.MjModel:
        return model.ModelAdapter()
    if cls.__module__ == "mujoco._enums":
        return handles.EnumAdapter()
    if name in _STRUCTS:
        return handles.StructAdapter(f"m{name[1:]}", _STRUCTS[name])
    if name in _LISTS:
        return handles.AccessorAdapter(mujoco.MjData, _LISTS[name])
    if views := re.fullmatch(r"_(MjData|MjModel)(\w+)Views", name):
        kind = views[2].lower()
        count = _COUNTS.get(kind, f"n{kind}")
        return handles.AccessorAdapter(getattr(mujoco, views[1]), kind, count)
    return None
