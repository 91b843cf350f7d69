"""The settings of scenes and renderers. No step reads them, but rendered observations do."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import component, data_of
from simsnap.engines.mujoco import bindings, decode, encode, ownership
from simsnap.engines.mujoco.adapters.accessors import StructAdapter
from simsnap.engines.mujoco.library import callbacks_paused
from simsnap.model.errors import UnsupportedError
from simsnap.model.tree import Component, Node

import mujoco
import numpy as np

# All that `mjv_updateScene` leaves as it is.
_SCENE_SETTINGS = tuple(
    name
    for name in "flags stereo enabletransform translate rotate scale framewidth framergb".split()  # noqa: SIM905
    if hasattr(mujoco.MjvScene, name)
)
_MODES = ("_depth_rendering", "_segmentation_rendering")

RendererState = tuple[dict[str, bool], dict[str, np.void]]


class SceneAdapter(StructAdapter):
    """Its geoms, lights and cameras are what `mjv_updateScene` makes of the model and the data."""

    def save(self, obj: Any) -> tuple[np.void, References]:
        return bindings.record_of(obj, _SCENE_SETTINGS), None

    def blank(self, obj: Any) -> Any:
        # The bindings' own copy reads uninitialised memory in some versions.
        with callbacks_paused():
            empty = mujoco.MjModel.from_xml_string("<mujoco/>")
        for model in (empty, *ownership.known_models()):
            scene = mujoco.MjvScene(model, obj.maxgeom)
            if _room(scene) == _room(obj):
                return scene
        raise UnsupportedError("this MjvScene has flexes or skins, so put its MjModel in `sim` too")

    def transfer(self, twin: Any, obj: Any, state: np.void, twins: Twins) -> Any:
        return super().transfer(self.blank(obj) if twin is None else twin, obj, state, twins)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # Its room depends on a model, so the code that draws has to make one that is lacking.
        return None if obj is None else super().load(obj, cls, node, loader)


def _room(scene: Any) -> list[list[int]]:
    """What a scene reserves for a model's flexes and skins."""
    counts = ("flexedgenum", "flexvertnum", "flexfacenum", "skinfacenum", "skinvertnum")
    return [np.ravel(getattr(scene, name, ())).tolist() for name in counts]


class RendererAdapter(Adapter):
    """`mujoco.Renderer`. A copy gets a new one. From a file, one that `sim` lacks is None."""

    fixed = False
    hidden = None

    def save(self, obj: Any) -> tuple[RendererState, References]:
        held = vars(obj)
        modes = {name: bool(held[name]) for name in _MODES if name in held}
        settings = {
            name: bindings.record_of(held[name], fields)
            for name, fields in (("_scene", _SCENE_SETTINGS), ("_scene_option", ()))
            if held.get(name) is not None
        }
        return (modes, settings), {"model": held.get("_model")}

    def restore(self, obj: Any, state: RendererState) -> None:
        vars(obj).update(state[0])
        for name, record in state[1].items():
            if vars(obj).get(name) is not None:
                bindings.assign(vars(obj)[name], record)

    def transfer(self, twin: Any, obj: Any, state: RendererState, twins: Twins) -> Any:
        model = twins[obj.model]
        twin = _renderer_like(obj, model) if twin is None else _renderer_for(twin, model)
        self.restore(twin, state)
        return twin

    def describe(self, obj: Any, state: RendererState, writer: Writer) -> Node:
        parts = (encode.record_node(name, "settings", each) for name, each in state[1].items())
        return Component("", "Renderer", data_of(state[0]), components=tuple(parts))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if obj is None and loader.copying is None:
            return None
        model = loader.reference(node, "model")
        obj = (
            _renderer_like(loader.copying.original(node), model)
            if loader.copying
            else _renderer_for(obj, model)
        )
        modes, settings = self.save(obj)[0]
        for name, record in settings.items():
            decode.read_record(component(node, name), record)
        self.restore(obj, ({name: node.value(name, bool) for name in modes}, settings))
        return obj


def _renderer_for(renderer: Any, model: Any) -> Any:
    """A renderer holds the meshes and textures of its model, so a new model needs a new one."""
    is_stale = model in ownership.remade and model is not renderer.model
    return _renderer_like(renderer, model) if is_stale else renderer


def _renderer_like(renderer: Any, model: Any) -> Any:
    """A new renderer with a graphics context of its own."""
    return mujoco.Renderer(model, renderer.height, renderer.width, renderer.scene.maxgeom)
