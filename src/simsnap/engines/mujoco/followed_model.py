"""What simsnap keeps beside a live MjModel, so that an unchanged model costs almost nothing."""

from __future__ import annotations

import functools
import weakref
from typing import Any

from simsnap.engines._kit.memory import live_bytes
from simsnap.engines.mujoco import encode, geometry, layout, ownership, saved_state
from simsnap.engines.mujoco._native import ModelState, ModelTracker
from simsnap.engines.mujoco.layout import Place, names
from simsnap.engines.mujoco.per_object_cache import keep
from simsnap.engines.mujoco.saved_state import ModelArrays
from simsnap.model.assets import Asset
from simsnap.model.tree import Component, Datum

import numpy as np

_MODEL = layout.struct("mjModel")
_HEADER = _MODEL[list(names(_MODEL)[: names(_MODEL).index("buffer")])]
# Height fields are not among them, since runs commonly generate their terrain.
_ASSETS = ("mesh_", "tex_", "skin_", "oct_")
# With fewer nodes than this, the meshes' rows stay among the bodies'.
_LARGE_BVH = 1000


class FollowedModel:
    """It does not keep the model alive, so use it only while you hold the model."""

    def __init__(self, model: Any) -> None:
        ownership.note_owner(model)
        self.record: np.void = live_bytes(model._address, _MODEL.itemsize).view(_MODEL)[0]
        buffer, size = int(self.record["buffer"]), int(self.record["nbuffer"])
        self.tracker = ModelTracker(model._address, layout.offset(_MODEL, "buffer"), buffer, size)
        #: An array that still equals this state's is taken to be as the model was built.
        self._first = self.tracker.save()
        self._assets: dict[str, Datum] = {}
        self._mesh_shapes: dict[int, tuple[Datum, ...]] = {}
        self._last_saved: SavedModel | None = None
        #: The other models that are known to be builds of the same one.
        self.equivalents: weakref.WeakSet[FollowedModel] = weakref.WeakSet()
        #: The node that `check` accepted last, and the edits in it.
        self.checked: tuple[object, ModelArrays] | None = None

    @functools.cached_property
    def places(self) -> dict[str, Place]:
        """Where the arrays lie in the buffer. They never move."""
        sizes = layout.sizes_of(self.record)
        return layout.places(self.record, "buffer", layout.pointers("mjModel"), sizes)

    @functools.cached_property
    def live(self) -> ModelArrays:
        """Views of the model as it is."""
        buffer = live_bytes(self.record["buffer"], self.record["nbuffer"])
        return ModelArrays(self.record, layout.views(buffer, self.places))

    def saved(self, state: ModelState) -> SavedModel:
        """The model as it was. Snapshots between which it did not change share the result."""
        saved = self._last_saved
        if saved is None or saved.state is not state:
            model = self._read(state)
            has_built_meshes = model.assets.keys() >= {"mesh_vert", "mesh_face"}
            meshes = self._mesh_shapes if has_built_meshes else None
            saved = self._last_saved = SavedModel(state, model, self.record, meshes)
        return saved

    def _read(self, state: ModelState) -> ModelArrays:
        places, arrays, assets = self.places, {}, {}
        rows = self._mesh_bvh_rows
        for name in places.keys() & saved_state.BVH_ARRAYS if rows else ():
            parts = _rows(places[name], 0, rows.start), _rows(places[name], rows.stop, None)
            arrays[name] = np.concatenate([_read(state, part) for part in parts])
        meshes = {
            f"mesh_{name}": _rows(places[name], rows.start, rows.stop) for name in sorted(arrays)
        }
        for name, place in (places | meshes).items():
            is_asset = name.startswith(_ASSETS) and not saved_state.is_local(name)
            if is_asset and state.equals(self._first, place.offset, place.size):
                if name not in self._assets:
                    self._assets[name] = Asset.of(name, _read(state, place))
                assets[name] = self._assets[name]
                arrays[name] = assets[name].value
            else:
                arrays[name] = arrays.pop(name) if name in arrays else _read(state, place)
        if rows:
            arrays["mesh_bvh_start"] = np.array([rows.start], np.int64)
        header = np.frombuffer(state.header().ljust(_MODEL.itemsize, b"\0"), _HEADER)[0]
        return ModelArrays(header, arrays, assets)

    @functools.cached_property
    def _mesh_bvh_rows(self) -> range:
        if "mesh_bvhadr" not in self.places:
            return range(0)
        starts, counts = (_read(self._first, self.places[f"mesh_bvh{n}"]) for n in ("adr", "num"))
        starts, counts = starts[starts >= 0], counts[starts >= 0]
        is_large = counts.sum() >= _LARGE_BVH
        return range(starts.min(), (starts + counts).max()) if is_large else range(0)


def _read(state: ModelState, place: Place) -> np.ndarray:
    return np.ndarray(place.shape, place.dtype, state.read(place.offset, place.size))


def _rows(place: Place, start: int, stop: int | None) -> Place:
    count = len(range(place.shape[0])[start:stop])
    skipped = place._replace(shape=(start, *place.shape[1:])).size
    return Place((count, *place.shape[1:]), place.dtype, place.offset + skipped)


class SavedModel:
    """One state of a model, with the nodes that are made of it."""

    def __init__(
        self,
        state: ModelState,
        model: ModelArrays,
        live: np.void,
        meshes: dict[int, tuple[Datum, ...]] | None,
    ) -> None:
        self.state, self.model = state, model
        self._live, self._meshes = live, meshes

    @functools.cached_property
    def node(self) -> Component:
        return encode.model_node(self.model)

    @functools.cached_property
    def whole_node(self) -> Component:
        """The node from which the model can be made anew."""
        return encode.model_node(self.model, encode.compilation_node(self._live, self.model))

    @functools.cached_property
    def shapes(self) -> geometry.Shapes:
        return geometry.Shapes(self.model.arrays, self._meshes)


followed_models: dict[int, FollowedModel] = {}


def follow(model: Any) -> FollowedModel:
    """The same for as long as the model lives."""
    return followed_models.get(id(model)) or keep(followed_models, model, FollowedModel(model))
