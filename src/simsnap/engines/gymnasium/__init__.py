"""Gymnasium. The general walk captures environments; these adapters tell them apart."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, NotState
from simsnap.capture.layout import native_base

_RENDERERS = "gymnasium.envs.mujoco.mujoco_rendering"


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for a class that derives from one of Gymnasium's."""
    from simsnap.engines.gymnasium.environment import DrawingAdapter, EnvironmentAdapter

    import gymnasium
    from gymnasium import vector

    # A native base may hold state, and the walk has to see that nobody answers for it.
    if not isinstance(subject, type) or native_base(subject) is not object:
        return None
    if any(base.__module__ == _RENDERERS for base in subject.__mro__):
        return NotState()
    if issubclass(subject, vector.AsyncVectorEnv):
        from simsnap.engines.gymnasium.asynchronous import AsyncAdapter

        return AsyncAdapter()
    if issubclass(subject, gymnasium.Wrapper | vector.VectorWrapper):
        return EnvironmentAdapter("_observation_space", "_action_space")
    if issubclass(subject, gymnasium.Env | vector.VectorEnv):
        return DrawingAdapter("observation_space", "action_space")
    return None
