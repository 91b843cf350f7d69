"""An mjModel and an mjData as named arrays: the form between their bytes and the tree."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from simsnap.engines.mujoco import bindings, layout
from simsnap.engines.mujoco.layout import Arrays, Place, Sizes, counts, names
from simsnap.engines.mujoco.leftovers import SCRATCH
from simsnap.engines.mujoco.per_object_cache import keep
from simsnap.model.tree import Datum

import numpy as np

#: The structs inside an mjModel, with their C types.
MODEL_STRUCTS = {"opt": "mjOption", "vis": "mjVisual", "stat": "mjStatistic"}
#: Where the assets were found, and how much memory is reserved, may differ between machines.
LOCAL_SIZES = ("npaths", "nbuffer", "narena", "nstack")
#: Bodies and meshes share these arrays. The tree has large meshes' rows apart, as `mesh_bvh_aabb`
#: and so on, since they are assets and the bodies' rows change with the sizes of geoms.
BVH_ARRAYS = ("bvh_depth", "bvh_child", "bvh_nodeid", "bvh_geomid", "bvh_aabb")
#: The lists of structs in an mjData, with their C types.
DATA_LISTS = {"contact": "mjContact", "solver": "mjSolverStat", "warning": "mjWarningStat"}
#: These arrays of an mjData identify objects of this process.
PLUGIN_ARRAYS = ("plugin", "plugin_data")
#: The fields of an mjData that are fixed when it is made, or that serve a single call.
NOT_RESTORED = (
    *("narena", "nstack", "nbuffer", "nplugin", "buffer", "arena", "signature"),
    *("pstack", "pbase", "threadpool", "threadlock"),
)
_NOT_BOUND = (*NOT_RESTORED, *PLUGIN_ARRAYS, "parena", "maxuse_threadstack")


@dataclass(frozen=True)
class ModelArrays:
    """A model's sizes and options, and its arrays by name."""

    header: np.void
    arrays: Arrays
    #: Those of the arrays that every build of the model has too.
    assets: Mapping[str, Datum] = field(default_factory=dict)

    @functools.cached_property
    def comparable(self) -> dict[str, np.ndarray]:
        """The arrays that have contents and do not depend on the machine."""
        return {name: a for name, a in self.arrays.items() if a.size and not is_local(name)}


@functools.cache
def derived(header: np.dtype[np.void]) -> tuple[str, ...]:
    """The scalars that mj_setConst sets; nothing is indexed by them."""
    return tuple(name for name in names(header) if name == "ngravcomp" or name.startswith("flg_"))


@functools.cache
def structural_sizes(header: np.dtype[np.void]) -> tuple[str, ...]:
    """The counts that are equal in any two builds of one model."""
    return tuple(name for name in counts(header) if name not in (*derived(header), *LOCAL_SIZES))


def local_scalars(header: np.dtype[np.void]) -> list[str]:
    """The scalars that are not part of the structure, and that only compiling sets."""
    return [name for name in (*LOCAL_SIZES, "signature") if name in names(header)]


def is_local(array: str) -> bool:
    """Whether an array says where the assets were found."""
    return "path" in array


class DataFields:
    """The fields of the installed build's mjData, sorted by what a snapshot does with them."""

    def __init__(self) -> None:
        whole = layout.struct("mjData")
        self.header = layout.without(whole, "solver")
        self.in_buffer = layout.pointers("mjData")
        self.in_arena = layout.pointers("mjData", in_arena=True)
        # The timers follow the wall clock, and of the solver's statistics only the used ones count.
        self.skipped = {*NOT_RESTORED, "timer", "solver", *(each.name for each in self.in_buffer)}
        self.readable = [
            n for n in ("time", "energy", "ncon", "nefc", "nisland") if n in names(whole)
        ]
        others = {*self.skipped, *self.readable, "warning", *(each.name for each in self.in_arena)}
        self.internal = [name for name in names(whole) if name not in others]
        # The solver's statistics have a row for each island.
        self.iteration_counts = "solver_niter" if "solver_niter" in names(whole) else "solver_iter"
        self.islands = math.prod(whole[self.iteration_counts].shape)
        self.iterations = math.prod(whole["solver"].shape) // self.islands


data_fields = functools.cache(DataFields)


@dataclass
class DataArrays:
    """`arrays` are views of `buffer` and `arena`; one that MuJoCo has not allocated is absent."""

    header: np.void
    solver_entries: np.ndarray
    solver: np.ndarray
    buffer: bytes | bytearray
    arena: bytearray
    sizes: Sizes
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def from_parts(cls, parts: list[bytes], data: Any, model: Any) -> DataArrays:
        """The arrays in what the native copier saved."""
        fields = data_fields()
        header = np.frombuffer(bytearray(parts[0]), fields.header)[0]
        entries = np.frombuffer(parts[1], np.uint16)
        solver = np.frombuffer(parts[2], layout.struct("mjSolverStat"))
        sizes = data_sizes(data, model, header)
        saved = cls(header, entries, solver, parts[3], bytearray(parts[4]), sizes)
        saved.view_buffer(data)
        saved.view_arena()
        return saved

    def parts(self) -> tuple[bytes, ...]:
        """What the native copier restores."""
        tables = (self.header.tobytes(), self.solver_entries.tobytes(), self.solver.tobytes())
        return (*tables, bytes(self.buffer), bytes(self.arena))

    def view_buffer(self, data: Any) -> None:
        """Enter the buffer's arrays in `arrays`."""
        found = _buffer_places.get(id(data))
        if found is None:
            found = layout.places(self.header, "buffer", data_fields().in_buffer, self.sizes)
            keep(_buffer_places, data, found)
        self.arrays |= layout.views(self.buffer, found)

    def view_arena(self) -> None:
        """Enter in `arrays` those that the header places in the arena."""
        found = layout.places(self.header, "arena", data_fields().in_arena, self.sizes)
        self.arrays |= layout.views(self.arena, found)


# Neither changes while its object lives.
_buffer_places: dict[int, dict[str, Place]] = {}
_model_sizes: dict[int, dict[str, int]] = {}


def data_sizes(data: Any, model: Any, header: np.void) -> dict[str, int]:
    """The counts of the header and of the model. With no model, the arrays' lengths give them."""
    if model is None:
        lengths = {p.extents[0]: len(getattr(data, p.name)) for p in data_fields().in_buffer}
        return lengths | layout.sizes_of(header)
    if id(model) not in _model_sizes:
        keep(_model_sizes, model, layout.sizes_of(layout.live_struct(model, "mjModel")))
    return _model_sizes[id(model)] | layout.counted(header)


def bound_scalars(data: Any) -> np.void:
    """A copy of the numbers in an MjData that its bindings show, for the public tier."""
    record = bindings.record_of(data, with_arrays=False)
    kept: np.void = record[[name for name in names(record.dtype) if name not in _NOT_BOUND]]
    return kept


def bound_arrays(data: Any) -> tuple[Arrays, Arrays]:
    """Its arrays in the buffer, and those in the arena, which the bindings wrap anew each time."""
    found = {n: a for n, a in bindings.arrays_of(data).items() if a.size and n not in _NOT_BOUND}
    fixed = {name: array for name, array in found.items() if array is getattr(data, name)}
    # For an array that the arena lacks, the bindings make one up.
    allocated = (name for name, array in found.items() if array.base is not None)
    return fixed, {n: found[n] for n in allocated if n not in fixed and n not in SCRATCH}
