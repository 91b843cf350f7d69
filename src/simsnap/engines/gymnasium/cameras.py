"""MuJoCo environments that render off screen. Their cameras decide what a pixel observation is.

A free camera looks at where the bodies were when the first frame was drawn, so it differs between
two runs even if nobody moves it. The rest of the renderer, and a window's camera, is no state.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import FunctionType
from typing import Any

from simsnap.capture.adapter import Loader, NotState, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.gate import Gate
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

    def __init__(self, gate: Gate) -> None:
        super().__init__(gate)
        #: For each copy that is being made: its original, and what finds the copies of its parts.
        self._copies: dict[int, tuple[Any, Callable[[Any], Any]]] = {}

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
        if loader.copying:
            self._copies[id(obj)] = loader.copying.original(node), loader.copying.twin
        else:
            _take_view(obj, _view_in(node))
        return super().load(obj, cls, node, loader)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        super().attach(obj, node, references)
        if copying := self._copies.pop(id(obj), None):
            _finish_copy(obj, _view_in(node), *copying)

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        result = super().transfer(twin, obj, state, twins)
        if twin is None:
            twins.after(lambda: _finish_copy(result, state, obj, twins.__getitem__))
        elif state:
            twins.after(lambda: _take_view(twin, state))
        return result


class RendererAdapter(NotState):
    def blank(self, obj: Any) -> Any:
        """A renderer with the same settings and no viewer yet. A viewer has no counterpart."""
        if "_viewers" not in vars(obj):
            return None
        twin = copy.copy(obj)
        vars(twin).update(_viewers={}, viewer=None, model=None, data=None)
        return twin


def _view_in(node: Node) -> dict[str, Any]:
    named = {datum.name: datum.value for datum in node.internal}
    return {k.removeprefix(_PREFIX): v for k, v in named.items() if k.startswith(_PREFIX)}


def _take_view(env: Any, view: dict[str, Any] | None) -> None:
    """Make the viewer first, if the saved environment had one."""
    if view and vars(env).get("render_mode") not in (None, "human"):
        if view.keys() - {_CAMERA_ID}:
            _renderer(env)._get_viewer(env.render_mode)
        _apply(env, view)


def _finish_copy(env: Any, view: Any, original: Any, twin_of: Callable[[Any], Any]) -> None:
    renderer, theirs = _renderer(env), _renderer(original)
    if renderer is not theirs and theirs is not original and renderer is not None:
        renderer.model, renderer.data = twin_of(theirs.model), twin_of(theirs.data)
    _take_view(env, view)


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
