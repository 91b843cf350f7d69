"""MjModel: state too, since domain randomisation edits it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.memory import live_bytes
from simsnap.engines.mujoco import decode, layout, ownership, scene_match
from simsnap.engines.mujoco._native import ModelState
from simsnap.engines.mujoco.adapters.accessors import OwnerAdapter
from simsnap.engines.mujoco.followed_model import FollowedModel, follow, followed_models
from simsnap.engines.mujoco.rebuild import model as rebuild
from simsnap.engines.mujoco.saved_state import MODEL_STRUCTS, derived
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import Node

import numpy as np


class ModelAdapter(OwnerAdapter):
    """Saves at the cost of the pages that changed, so textures and meshes are copied once."""

    def save(self, obj: Any) -> tuple[ModelState, References]:
        return (followed_models.get(id(obj)) or follow(obj)).tracker.save(), None

    def restore(self, obj: Any, state: ModelState) -> None:
        followed_models[id(obj)].tracker.restore(state)

    def blank(self, obj: Any) -> Any:
        return ownership.copy_model(obj)

    def transfer(self, twin: Any, obj: Any, state: ModelState, twins: Twins) -> Any:
        source = followed_models[id(obj)]
        if twin is None:
            twin = self.blank(obj)
            if source.tracker.save() is state:
                return twin
        elif not _is_same_model(follow(twin), source):
            return NotImplemented
        follow(twin).tracker.restore(state)
        return twin

    def describe(self, obj: Any, state: ModelState, writer: Writer) -> Node:
        saved = follow(obj).saved(state)
        return saved.whole_node if scene_match.compiles_models(writer.objects()) else saved.node

    def check(self, obj: Any, node: Node) -> None:
        followed = follow(obj)
        followed.checked = None
        if not rebuild.is_whole(node):
            followed.checked = node, decode.read_model(node, followed.live)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        followed = follow(obj)
        live, checked, followed.checked = followed.live, followed.checked, None
        try:
            saved = checked[1] if checked and checked[0] is node else decode.read_model(node, live)
        except (MismatchError, FormatError):
            can_be_made = rebuild.is_whole(node) and scene_match.has_same_name(node, live)
            if can_be_made and scene_match.compiles_models(loader.objects()):
                return rebuild.make(node)
            raise
        rebuild.read_signature(node, live.header)
        for name in (*derived(live.header.dtype), *MODEL_STRUCTS):
            live.header[name] = saved.header[name]
        # Pages that are not written stay shared with earlier snapshots.
        for name, array in saved.arrays.items():
            live.arrays[name][...] = array
        return obj

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        followed = follow(obj)
        found = {name: layout.live_field(obj, "mjModel", name) for name in MODEL_STRUCTS}
        buffer = live_bytes(followed.record["buffer"], followed.record["nbuffer"], obj)
        for name, (shape, dtype, offset) in followed.places.items():
            if all(shape):
                # The bindings' own array where there is one, since it lives as long as the model.
                bound = getattr(obj, name, None)
                if not isinstance(bound, np.ndarray):
                    bound = np.ndarray(shape, dtype, buffer, offset)
                found[name] = bound
        return found


def _is_same_model(one: FollowedModel, other: FollowedModel) -> bool:
    """Whether they are two builds of one model. Later edits to either do not change that."""
    if other not in one.equivalents:
        if not scene_match.has_same_structure(one.live, other.live):
            return False
        one.equivalents.add(other)
    return True
