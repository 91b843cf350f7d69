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
    from simsnap.engines._kit.gate import NATIVE
    from simsnap.engines.mujoco.compat import GATE

    is_native = GATE.tier() == NATIVE

    from simsnap.engines.mujoco import handles

    import mujoco

    name = cls.__name__
    if cls in (mujoco.MjData, mujoco.MjModel):
        if is_native:
            from simsnap.engines.mujoco import data, model

            if cls is mujoco.MjModel:
                return model.ModelAdapter()
            return data.DataAdapter() if hasattr(cls, "model") else data.DataWithoutModelAdapter()
        from simsnap.engines.mujoco import public

        return public.DataAdapter() if cls is mujoco.MjData else public.ModelAdapter()
    if cls.__module__ == "mujoco._enums":
        return handles.EnumAdapter()
    if name in _STRUCTS:
        return handles.StructAdapter(f"m{name[1:]}", _STRUCTS[name])
    if name in _LISTS:
        return handles.AccessorAdapter(mujoco.MjData, _LISTS[name])
    if views := re.fullmatch(r"_(MjData|MjModel)(\w+)Views", name):
        return handles.AccessorAdapter(getattr(mujoco, views[1]), views[2].lower(), is_named=True)
    return None
