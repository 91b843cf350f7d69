"""Gymnasium, and gym before it. The walk captures environments; these adapters tell them apart."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter
from simsnap.capture.class_layout import native_base
from simsnap.engines.gymnasium.library import class_names, gate_of, library_of


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for a class that derives from one of Gymnasium's or gym's."""
    # A native base may hold state, and the walk has to see that nobody answers for it.
    if not isinstance(subject, type) or native_base(subject) is not object:
        return None
    names = class_names(subject)
    if names & {"MujocoRenderer", "BaseRender", "RenderContext"}:
        from simsnap.engines.gymnasium.cameras import RendererAdapter

        return RendererAdapter()
    if not names & {"Env", "VectorEnv"}:
        return None
    gate = gate_of(library_of(subject))
    gate.tier()
    if "AsyncVectorEnv" in names:
        from simsnap.engines.gymnasium.async_vector import AsyncAdapter

        return AsyncAdapter(gate)
    if "SyncVectorEnv" in names and hasattr(subject, "step_async"):
        from simsnap.engines.gymnasium.sync_vector import SyncAdapter

        return SyncAdapter(gate)
    from simsnap.engines.gymnasium.adapters import DrawingAdapter, EnvironmentAdapter
    from simsnap.engines.gymnasium.cameras import CameraAdapter, has_cameras

    if names & {"Wrapper", "VectorWrapper", "VectorEnvWrapper"}:
        return EnvironmentAdapter(gate, "_observation_space", "_action_space")
    return CameraAdapter(gate) if has_cameras(subject) else DrawingAdapter(gate)
