"""MjModel: state too, since domain randomisation edits it."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.engines.mujoco import layout, model_tree, recompiled
from simsnap.engines.mujoco._native import ModelState, ModelTracker
from simsnap.engines.mujoco.handles import OwnerAdapter
from simsnap.engines.mujoco.model_tree import INNER, Contents
from simsnap.engines.mujoco.per_object_cache import keep
from simsnap.engines.mujoco.records import names
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.tree import Node

import numpy as np

_MODEL = layout.struct("mjModel")
_HEADER = _MODEL[list(names(_MODEL)[: names(_MODEL).index("buffer")])]


def live_contents(model: Any) -> Contents:
    """Views of the model as it is."""
    record = layout.live_struct(model, "mjModel")
    buffer = layout.live_bytes(model, record["buffer"], record["nbuffer"])
    return Contents(record, _arrays_in(buffer, record))


_KEPT_DECODED = 4
_decoded: weakref.WeakKeyDictionary[ModelState, Contents] = weakref.WeakKeyDictionary()


def saved_contents(model: Any, state: ModelState) -> Contents:
    """The model as it was. Snapshots between which it did not change share the arrays."""
    if state not in _decoded:
        if len(_decoded) >= _KEPT_DECODED:
            _decoded.clear()
        header = np.frombuffer(state.header().ljust(_MODEL.itemsize, b"\0"), _HEADER)[0]
        # The arrays of a model never move, so the live pointers hold for the copy.
        arrays = _arrays_in(state.buffer(), layout.live_struct(model, "mjModel"))
        _decoded[state] = Contents(header, arrays)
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
        saved = saved_contents(obj, state)
        node = model_tree.node(saved)
        if recompiled.compiles_models(writer.objects()):
            return replace(node, components=(*node.components, recompiled.extras(obj, saved)))
        return node

    def check(self, obj: Any, node: Node) -> None:
        if not recompiled.is_whole(node):
            model_tree.read(node, live_contents(obj))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        live = live_contents(obj)
        try:
            saved = model_tree.read(node, live)
        except (MismatchError, FormatError):
            can_be_made = recompiled.is_whole(node) and recompiled.is_kin(node, live)
            if can_be_made and recompiled.compiles_models(loader.objects()):
                return recompiled.make(node)
            raise
        recompiled.read_signature(node, live.header)
        for name in (*model_tree.derived(_HEADER), *INNER):
            live.header[name] = saved.header[name]
        model_tree.write_arrays(saved, live)
        return obj

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        inner = {name: layout.live_field(obj, "mjModel", name) for name in INNER}
        # The bindings' own arrays where there are such, since they live as long as the model.
        found = {name: each for name, each in live_contents(obj).arrays.items() if each.size}
        bound = {name: getattr(obj, name, None) for name in found}
        return inner | found | {n: a for n, a in bound.items() if isinstance(a, np.ndarray)}
