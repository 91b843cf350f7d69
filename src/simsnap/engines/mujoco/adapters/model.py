"""MjModel: state too, since domain randomisation edits it."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.engines._kit.memory import live_bytes
from simsnap.engines.mujoco import decode, encode, layout, scene_match
from simsnap.engines.mujoco._native import ModelState, ModelTracker
from simsnap.engines.mujoco.adapters.accessors import OwnerAdapter
from simsnap.engines.mujoco.layout import names
from simsnap.engines.mujoco.per_object_cache import keep
from simsnap.engines.mujoco.rebuild import model as rebuild
from simsnap.engines.mujoco.saved_state import MODEL_STRUCTS, ModelArrays, derived
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import Node

import numpy as np

_MODEL = layout.struct("mjModel")
_HEADER = _MODEL[list(names(_MODEL)[: names(_MODEL).index("buffer")])]


def live_arrays(model: Any) -> ModelArrays:
    """Views of the model as it is."""
    record = layout.live_struct(model, "mjModel")
    buffer = live_bytes(record["buffer"], record["nbuffer"], model)
    return ModelArrays(record, _arrays_in(buffer, record))


_KEPT_DECODED = 4
_decoded: weakref.WeakKeyDictionary[ModelState, ModelArrays] = weakref.WeakKeyDictionary()


def saved_arrays(model: Any, state: ModelState) -> ModelArrays:
    """The model as it was. Snapshots between which it did not change share the arrays."""
    if state not in _decoded:
        if len(_decoded) >= _KEPT_DECODED:
            _decoded.clear()
        header = np.frombuffer(state.header().ljust(_MODEL.itemsize, b"\0"), _HEADER)[0]
        # The arrays of a model never move, so the live pointers hold for the copy.
        arrays = _arrays_in(state.buffer(), layout.live_struct(model, "mjModel"))
        _decoded[state] = ModelArrays(header, arrays)
    return _decoded[state]


def _arrays_in(buffer: Any, record: np.void) -> dict[str, np.ndarray]:
    sizes, start = layout.sizes_of(record), int(record["buffer"])
    return {
        each.name: each.view(buffer, int(record[each.name]) - start, sizes)
        for each in layout.pointers("mjModel")
    }


class ModelAdapter(OwnerAdapter):
    """Saves at the cost of the pages that changed, so textures and meshes are copied once."""

    def __init__(self) -> None:
        self._trackers: dict[int, ModelTracker] = {}

    def _track(self, model: Any) -> ModelTracker:
        record = layout.live_struct(model, "mjModel")
        buffer, size = int(record["buffer"]), int(record["nbuffer"])
        tracker = ModelTracker(model._address, layout.offset(_MODEL, "buffer"), buffer, size)
        return keep(self._trackers, model, tracker)

    def save(self, obj: Any) -> tuple[ModelState, References]:
        return (self._trackers.get(id(obj)) or self._track(obj)).save(), None

    def restore(self, obj: Any, state: ModelState) -> None:
        self._trackers[id(obj)].restore(state)

    def describe(self, obj: Any, state: ModelState, writer: Writer) -> Node:
        saved = saved_arrays(obj, state)
        if scene_match.compiles_models(writer.objects()):
            return encode.model_node(saved, encode.compilation_node(obj, saved))
        return encode.model_node(saved)

    def check(self, obj: Any, node: Node) -> None:
        if not rebuild.is_whole(node):
            decode.read_model(node, live_arrays(obj))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        live = live_arrays(obj)
        try:
            saved = decode.read_model(node, live)
        except (MismatchError, FormatError):
            can_be_made = rebuild.is_whole(node) and scene_match.has_same_name(node, live)
            if can_be_made and scene_match.compiles_models(loader.objects()):
                return rebuild.make(node)
            raise
        rebuild.read_signature(node, live.header)
        for name in (*derived(_HEADER), *MODEL_STRUCTS):
            live.header[name] = saved.header[name]
        # Pages that are not written stay shared with earlier snapshots.
        for name, array in saved.arrays.items():
            live.arrays[name][...] = array
        return obj

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        inner = {name: layout.live_field(obj, "mjModel", name) for name in MODEL_STRUCTS}
        # The bindings' own arrays where there are such, since they live as long as the model.
        found = {name: each for name, each in live_arrays(obj).arrays.items() if each.size}
        bound = {name: getattr(obj, name, None) for name in found}
        return inner | found | {n: a for n, a in bound.items() if isinstance(a, np.ndarray)}
