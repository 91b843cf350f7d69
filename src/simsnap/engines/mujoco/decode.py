"""Reads an mjModel, an mjData or a small struct from an untrusted tree."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import Any

from simsnap.engines._kit.memory import live_bytes
from simsnap.engines._kit.nodes import check_layout, component, damaged, require, require_within
from simsnap.engines.mujoco import layout, leftovers, saved_state, scene_match
from simsnap.engines.mujoco._native import differing, fill
from simsnap.engines.mujoco.layout import names
from simsnap.engines.mujoco.saved_state import PLUGIN_ARRAYS, DataArrays, ModelArrays, data_fields
from simsnap.engines.mujoco.validate import data as validate_data
from simsnap.engines.mujoco.validate import model as validate_model
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

import numpy as np


class Indexed(Node):
    """A node whose hundreds of data are found by name at once."""

    __slots__ = ("values",)
    values: dict[str, Any]

    @classmethod
    def of(cls, node: Node) -> Indexed:
        indexed = cls(node.name, node.classname, components=node.components)
        values = {datum.name: datum.value for datum in (node.data + node.internal)[::-1]}
        object.__setattr__(indexed, "values", values)
        return indexed

    def get(self, name: str, default: Any = None) -> Any:
        return self.values.get(name, default)

    def array(self, name: str, dtype: Any, shape: tuple[int | None, ...]) -> np.ndarray:
        found = self.values.get(name)
        if type(found) is np.ndarray and found.shape == shape and found.dtype == dtype:
            return found
        return Node.array(self, name, dtype, shape)


@functools.cache
def _scalar_kinds(struct: np.dtype[np.void]) -> dict[str, tuple[type, range | None]]:
    """For each field that is a single value: its Python type, and an integer's range."""
    kinds = {}
    for name in names(struct):
        if not (struct[name].shape or struct[name].names):
            limits = np.iinfo(struct[name]) if struct[name].kind in "iu" else None
            valid = range(limits.min, limits.max + 1) if limits else None
            kinds[name] = type(np.zeros((), struct[name]).item()), valid
    return kinds


def read_fields(node: Node, record: np.void | np.ndarray, fields: Iterable[str]) -> None:
    """Fill what `encode.field_data` took from `record`. Inner structs are sub-components."""
    scalars = {} if record.ndim else _scalar_kinds(record.dtype)
    for name in fields:
        if name in scalars:
            kind, valid = scalars[name]
            value = node.get(name)
            if type(value) is not kind:
                value = kind(node.value(name, kind))
            if valid and value not in valid:
                raise damaged(f"{name} is out of range")
            record[name] = value
        elif (current := record[name]).dtype.names:
            read_record(component(node, name), current)
        else:
            current[...] = node.array(name, current.dtype, current.shape)


def read_record(node: Node, record: np.void | np.ndarray) -> None:
    """Fill `record` from what `encode.record_node` gave."""
    read_fields(Indexed.of(node), record, names(record.dtype))


def model_values(node: Node) -> Indexed:
    """A model's node, with the meshes' rows back in the bounding volume hierarchy."""
    whole = Indexed.of(node)
    if check_layout(node, "MuJoCo", 1, 2) == 2:
        [start] = whole.array("mesh_bvh_start", np.int64, (1,)).tolist()
        for name in saved_state.BVH_ARRAYS:
            if f"mesh_{name}" in whole.values:
                meshes = whole.value(f"mesh_{name}", np.ndarray)
                require(meshes.ndim, f"mesh_{name}", "has no rows")
                whole.values.setdefault(name, meshes[:0])
                others = whole.array(name, meshes.dtype, (None, *meshes.shape[1:]))
                whole.values[name] = np.concatenate([others[:start], meshes, others[start:]])
    return whole


def read_options(node: Node, header: np.void) -> None:
    """Fill all of an mjModel's header but its sizes."""
    read_fields(node, header, (*saved_state.derived(header.dtype), *saved_state.MODEL_STRUCTS))


def read_model(node: Node, live: ModelArrays) -> ModelArrays:
    """The saved header, and the arrays that differ from the live model's."""
    saved = model_values(node)
    scene_match.check_sizes(saved, live.header)
    header = layout.copy_of(live.header)
    read_options(saved, header)
    edited = {
        name: saved.array(name, live.arrays[name].dtype, live.arrays[name].shape)
        for name in differing(saved.values, live.comparable)
    }
    scene_match.check_edits(edited, live.arrays)
    validate_model.check(header, edited, live.arrays)
    return ModelArrays(header, edited)


def read_like(node: Node, name: str, like: np.ndarray) -> np.ndarray:
    """The saved form of an array in an mjData's buffer. An empty one may be absent."""
    saved = node.get(name)
    shape = saved.shape if isinstance(saved, np.ndarray) else (0,)
    if shape != like.shape and (like.size or saved is not None):
        raise scene_match.another_model(
            f"its {name} has the shape {shape}, this one's has {like.shape}"
        )
    return node.array(name, like.dtype, like.shape) if like.size else like


def read_data(node: Node, data: Any, model: Any) -> DataArrays:
    """The saved mjData, laid out for `data`."""
    check_layout(node, "MuJoCo", 1)
    node, arena_node = Indexed.of(node), Indexed.of(component(node, "constraints"))
    fields, live = data_fields(), layout.live_struct(data, "mjData")
    header = _read_header(node, live, layout.arena_size(data))
    entries = node.array("solver_entries", np.min_scalar_type(fields.iterations), (None,))
    require(len(entries) <= fields.islands, "solver_entries", "is too long")
    require_within("solver_entries", entries, 0, fields.iterations + 1)
    solver = np.zeros(int(entries.sum()), layout.struct("mjSolverStat"))
    read_record(component(node, "solver"), solver)

    buffer = bytearray(live_bytes(live["buffer"], live["nbuffer"]).data)
    arena, sizes = bytearray(int(header["parena"])), saved_state.data_sizes(data, model, header)
    saved = DataArrays(header, entries.astype(np.uint16), solver, buffer, arena, sizes)
    saved.view_buffer(data)
    for name in fill(
        node.values, {n: a for n, a in saved.arrays.items() if n not in PLUGIN_ARRAYS}
    ):
        if saved.arrays[name].size or name in node.values:
            saved.arrays[name][...] = read_like(node, name, saved.arrays[name])
    _place_arena(arena_node, saved)
    _fill_arena(arena_node, saved)
    read_record(component(node, "contact"), saved.arrays["contact"])

    flags = {"efm_active": int(header["efm_active"])} if "efm_active" in fields.internal else {}
    absent = [each.name for each in fields.in_arena if each.name not in saved.arrays]
    validate_data.check_buffer(saved.arrays, sizes, model)
    validate_data.check_arena(saved.arrays, sizes | flags, model, absent)
    return saved


def _read_header(node: Node, live: np.void, reserved: int) -> np.void:
    fields = data_fields()
    raw, statistics = bytearray(live.tobytes()), layout.offset(live.dtype, "solver")
    del raw[statistics : statistics + live.dtype["solver"].itemsize]
    header: np.void = np.frombuffer(raw, fields.header)[0]
    read_fields(node, header, (*fields.readable, *fields.internal, "warning"))
    for name, count in layout.counted(header).items():
        require(count >= 0, name, "is negative")
    if header["parena"] > reserved:
        raise MismatchError(
            f"the snapshot's contacts and constraints take {header['parena']} bytes, and this "
            f"model reserves {reserved}; raise `memory` in the model's <size>"
        )
    return header


def _place_arena(node: Node, saved: DataArrays) -> None:
    """Set the header's pointers. The arrays must lie within the arena and must not overlap."""
    pointers = data_fields().in_arena
    offsets = node.array("offsets", np.int64, (len(pointers),)).tolist()
    starts = dict(zip((pointer.name for pointer in pointers), offsets, strict=True))
    require(starts["contact"] == 0, "contact", "does not begin the arena")
    free, base = 0, int(saved.header["arena"])
    is_one_island = saved.sizes.get("nisland") == 1
    for pointer in sorted(pointers, key=lambda pointer: starts[pointer.name]):
        start = starts[pointer.name]
        saved.header[pointer.name] = 0 if start < 0 else base + start
        if start == -1 or (is_one_island and start == starts.get(_original(pointer.name))):
            continue
        size = math.prod(pointer.shape(saved.sizes)) * pointer.dtype.itemsize
        fits = (free if size else 0) <= start <= len(saved.arena) - size
        require(fits and start % pointer.dtype.alignment == 0, pointer.name, "is misplaced")
        free = max(free, start + size)
    saved.view_arena()


@functools.cache
def _original(name: str) -> str:
    """The array whose memory this one may share when all constraints form one island."""
    inverses = {"map_idof2dof": "map_dof2idof", "map_iefc2efc": "map_efc2iefc"}
    return name[1:] if name.startswith("iefc_") else inverses.get(name, "")


def _fill_arena(node: Indexed, saved: DataArrays) -> None:
    is_dense = node.get("efc_J_rownnz") is None
    entries = saved.sizes["nefc"] * saved.sizes["nv"]
    fits = not (is_dense and entries) or saved.arrays["efc_J"].size >= entries
    require(fits, "efc_J", "is too short")
    omitted = {"contact", *leftovers.unused(saved.sizes, is_dense=is_dense)}
    wanted = [each.name for each in data_fields().in_arena if each.name not in omitted]
    arrays = {name: a for name in wanted if (a := saved.arrays.get(name)) is not None and a.size}
    for name in fill(node.values, arrays):
        arrays[name][...] = node.array(name, arrays[name].dtype, arrays[name].shape)
