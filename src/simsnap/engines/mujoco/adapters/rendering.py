"""The settings of scenes and renderers. No step reads them, but rendered observations do."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines._kit.nodes import component, data_of
from simsnap.engines.mujoco import bindings, decode, encode, ownership
from simsnap.engines.mujoco.adapters.accessors import StructAdapter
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

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # Its room depends on a model, so the code that draws has to make one that is lacking.
        return None if obj is None else super().load(obj, cls, node, loader)


class RendererAdapter(Adapter):
    """`mujoco.Renderer`. One that the simulation lacks is None, for its own code to make."""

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

    def describe(self, obj: Any, state: RendererState, writer: Writer) -> Node:
        parts = (encode.record_node(name, "settings", each) for name, each in state[1].items())
        return Component("", "Renderer", data_of(state[0]), components=tuple(parts))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if obj is None:
            return None
        model = loader.reference(node, "model")
        if model in ownership.remade and model is not obj._model:
            # It holds the meshes and textures of its model.
            obj = mujoco.Renderer(model, obj.height, obj.width, obj.scene.maxgeom)
        modes, settings = self.save(obj)[0]
        for name, record in settings.items():
            decode.read_record(component(node, name), record)
        self.restore(obj, ({name: node.value(name, bool) for name in modes}, settings))
        return obj
