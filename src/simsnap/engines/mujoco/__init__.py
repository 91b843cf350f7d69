"""MuJoCo, through its own Python bindings."""

from __future__ import annotations

import functools
import re
from typing import Any

from simsnap.capture.adapter import Adapter, NotState

# Windows, graphics contexts and plots; and a file system, which MuJoCo cannot list.
_NOT_STATE = re.compile(
    r"mujoco\.(_render|_simulate|cgl|egl|glfw|osmesa|rendering|renderer|viewer)\b.*"
    r"|mujoco\._structs\.(Mjr|MjvFigure|MjvSceneState).*"
    r"|mujoco\._specs\.MjVfs"
)
_RENDERER = re.compile(r"mujoco\.(rendering\.classic\.)?renderer\.Renderer")
# Structs of plain values, each with the member of a model that it may be.
_STRUCTS = {
    "MjOption": "opt",
    "MjStatistic": "stat",
    "MjVisual": "vis",
    "MjVisual.Global": "vis.global_",
    **{
        f"MjVisual.{p}": f"vis.{p.lower()}"
        for p in ("Headlight", "Rgba", "Quality", "Map", "Scale")
    },
    **dict.fromkeys(("MjContact", "MjLROpt", "MjSolverStat", "MjWarningStat", "MjrRect")),
    **dict.fromkeys(f"Mjv{kind}" for kind in ("Camera", "Option", "Perturb")),
    **dict.fromkeys(f"Mjv{kind}" for kind in ("Geom", "Light", "GLCamera")),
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
        name = f"{cls.__module__}.{cls.__qualname__}"
        if _RENDERER.fullmatch(name) or cls.__name__ == "MjrRect":
            return _adapter(cls)
        if _NOT_STATE.fullmatch(name):
            return NotState()
        if cls.__module__ in ("mujoco._structs", "mujoco._enums", "mujoco._specs"):
            return _adapter(cls)
    return None


@functools.cache
def _adapter(cls: type) -> Adapter | None:
    """Each gate runs before the modules that depend on the build are imported."""
    from simsnap.engines._kit.gate import NATIVE
    from simsnap.engines.mujoco.compat import GATE

    name = cls.__qualname__
    if cls.__module__ == "mujoco._specs":
        from simsnap.engines.mujoco.spec import compat

        compat.GATE.tier()
        from simsnap.engines.mujoco.spec import adapters

        return adapters.SpecAdapter() if name == "MjSpec" else adapters.HandleAdapter()
    is_native = GATE.tier() == NATIVE
    from simsnap.engines.mujoco.adapters import accessors, public, rendering

    import mujoco

    if cls in (mujoco.MjData, mujoco.MjModel):
        if not is_native:
            return public.DataAdapter() if cls is mujoco.MjData else public.ModelAdapter()
        from simsnap.engines.mujoco.adapters import data, model

        return data.DataAdapter() if cls is mujoco.MjData else model.ModelAdapter()
    if cls.__module__ == "mujoco._enums":
        return accessors.EnumAdapter()
    if name == "Renderer":
        return rendering.RendererAdapter()
    if name == "MjvScene":
        return rendering.SceneAdapter("mjvScene")
    if name in _STRUCTS:
        return accessors.StructAdapter(f"m{name[1:]}", _STRUCTS[name])
    if name in _LISTS:
        return accessors.AccessorAdapter(mujoco.MjData, _LISTS[name])
    if views := re.fullmatch(r"_(MjData|MjModel)(\w+)Views", name):
        return accessors.AccessorAdapter(getattr(mujoco, views[1]), views[2].lower(), is_named=True)
    return None
