"""MuJoCo environments that render off screen. Their cameras decide what a pixel observation is.

A free camera looks at where the bodies were when the first frame was drawn, so it differs between
two runs even if nobody moves it. The rest of the renderer, and a window's camera, is no state.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from types import FunctionType
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.engines.gymnasium.adapters import DrawingAdapter
from simsnap.engines.gymnasium.library import class_names
from simsnap.model.tree import Datum, Node

import numpy as np

_PREFIX = "gymnasium:view "
_CAMERA_ID = "camera_id"


def has_cameras(cls: type) -> bool:
    """Whether a class renders through Gymnasium's MuJoCo viewers. It need not be a MujocoEnv."""
    renders = (vars(base).get("render") for base in cls.__mro__)
    codes = [render.__code__ for render in renders if isinstance(render, FunctionType)]
    names = {name for code in codes for name in code.co_names}
    return "mujoco_renderer" in names or "MujocoEnv" in class_names(cls)


class CameraAdapter(DrawingAdapter):
    """The state is the settings of the viewer for `render_mode`, by names such as `cam lookat`."""

    def save(self, obj: Any) -> tuple[dict[str, Any] | None, References]:
        if obj.__dict__.get("render_mode") in (None, "human"):
            return None, None
        return {name: np.array(getattr(part, field)) for name, part, field in _settings(obj)}, None

    def restore(self, obj: Any, state: Any) -> None:
        if self._before:
            super().restore(obj, state)
        if state:
            _apply(obj, state)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        node = super().describe(obj, state, writer)
        view = (Datum.of(_PREFIX + name, value) for name, value in (state or {}).items())
        return replace(node, internal=(*node.internal, *view))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        named = {datum.name: datum.value for datum in node.internal}
        view = {k.removeprefix(_PREFIX): v for k, v in named.items() if k.startswith(_PREFIX)}
        if view and vars(obj).get("render_mode") not in (None, "human"):
            if view.keys() - {_CAMERA_ID}:
                _renderer(obj)._get_viewer(obj.render_mode)
            _apply(obj, view)
        return super().load(obj, cls, node, loader)


def _renderer(env: Any) -> Any:
    """In gym, the environment keeps its viewers itself."""
    return vars(env).get("mujoco_renderer", env)


def _settings(env: Any) -> Iterator[tuple[str, Any, str]]:
    renderer = _renderer(env)
    if renderer is not env and getattr(renderer, _CAMERA_ID, None) is not None:
        yield _CAMERA_ID, renderer, _CAMERA_ID
    viewer = getattr(renderer, "_viewers", {}).get(env.render_mode)
    for name in ("cam", "vopt", "scn"):
        if (part := getattr(viewer, name, None)) is not None:
            # The rest of a scene is made anew for each frame.
            fields = ["flags"] if name == "scn" else vars(type(part))
            yield from ((f"{name} {each}", part, each) for each in fields if each[0] != "_")


def _apply(env: Any, view: dict[str, Any]) -> None:
    for name, part, field in _settings(env):
        if name not in view:
            continue
        if isinstance(live := getattr(part, field), np.ndarray):
            live[...] = view[name]
        else:
            setattr(part, field, type(live)(np.asarray(view[name]).item()))
