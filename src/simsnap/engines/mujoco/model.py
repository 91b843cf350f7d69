"""MjModel: state too, since domain randomisation edits it."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines.mujoco import edits, layout, records
from simsnap.engines.mujoco._native import ModelState, ModelTracker
from simsnap.engines.mujoco.following import keep
from simsnap.model.errors import MismatchError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Datum, Node

import mujoco
import numpy as np

ENGINE = Engine("mujoco", mujoco.mj_versionString())

_MODEL = layout.struct("mjModel")
_HEADER = _MODEL[list(layout.names(_MODEL)[: layout.names(_MODEL).index("buffer")])]
_INNER = {"opt": "mjOption", "vis": "mjVisual", "stat": "mjStatistic"}
# Set by mj_setConst; nothing is indexed by them.
_DERIVED = ("ngravcomp", *(name for name in layout.names(_HEADER) if name.startswith("flg_")))
# Where the assets were found, and how much memory is reserved, may differ between machines.
_SIZES = tuple(
    name
    for name in layout.counts(_HEADER)
    if name not in (*_DERIVED, "npaths", "nbuffer", "narena")
)
_ARRAYS = tuple(pointer for pointer in layout.pointers("mjModel") if "path" not in pointer.name)


@dataclass(frozen=True)
class Contents:
    """A model's sizes and options, and its arrays by name."""

    header: np.void
    arrays: dict[str, np.ndarray]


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
    return {each.name: each.view(buffer, int(record[each.name]) - start, sizes) for each in _ARRAYS}


class ModelAdapter(Adapter):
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

    def engine(self, obj: Any, state: ModelState) -> Engine:
        return ENGINE

    def describe(self, obj: Any, state: ModelState, writer: Writer) -> Node:
        saved = saved_contents(obj, state)
        values: list[Datum] = []
        structure = [records.LAYOUT, *records.field_data(saved.header, _DERIVED)]
        for name, array in saved.arrays.items():
            if array.size:
                (values if edits.may_differ(name, array) else structure).append(
                    Datum.of(name, array)
                )
        return Component(
            "",
            "MjModel",
            data=(*records.field_data(saved.header, _SIZES), *values),
            components=tuple(
                records.record_node(name, kind, saved.header[name]) for name, kind in _INNER.items()
            ),
            internal=tuple(structure),
        )

    def check(self, obj: Any, node: Node) -> None:
        live = live_contents(obj)
        saved = _read(node, live)
        edits.check(saved.header, saved.arrays, live.arrays)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        live = live_contents(obj)
        saved = _read(node, live)
        for name in (*_DERIVED, *_INNER):
            live.header[name] = saved.header[name]
        for name, array in live.arrays.items():
            # Pages that are not written stay shared with earlier snapshots.
            if not edits.same_bytes(array, saved.arrays[name]):
                array[...] = saved.arrays[name]
        return obj

    def addresses(self, obj: Any, state: ModelState) -> Mapping[int, str | None]:
        return {obj._address: ""}

    def locate(self, obj: Any, part: str) -> int:
        return int({"": obj._address}[part])

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        inner = {name: layout.live_field(obj, "mjModel", name) for name in _INNER}
        return inner | {name: each for name, each in live_contents(obj).arrays.items() if each.size}


def _read(node: Node, live: Contents) -> Contents:
    records.check_layout(node)
    for name in _SIZES:
        if (found := node.value(name, int)) != live.header[name]:
            raise MismatchError(
                f"the snapshot is of another model: its {name} is {found}, "
                f"this one's is {live.header[name]}"
            )
    header = live.header.copy()
    records.read_fields(node, header, _DERIVED)
    for name in _INNER:
        records.read_record(records.part(node, name), header[name])
    arrays = {
        name: node.array(name, array.dtype, array.shape) if array.size else array
        for name, array in live.arrays.items()
    }
    return Contents(header, arrays)
