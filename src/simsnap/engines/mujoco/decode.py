"""Reads an mjModel, an mjData or a small struct from an untrusted tree."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from simsnap.engines._kit.memory import live_bytes
from simsnap.engines._kit.nodes import check_layout, component, require, require_within
from simsnap.engines.mujoco import layout, leftovers, saved_state, scene_match
from simsnap.engines.mujoco.layout import names
from simsnap.engines.mujoco.saved_state import DataArrays, ModelArrays, data_fields
from simsnap.engines.mujoco.validate import data as validate_data
from simsnap.engines.mujoco.validate import model as validate_model
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

import numpy as np


def read_fields(node: Node, record: np.void | np.ndarray, fields: Iterable[str]) -> None:
    """Fill what `field_data` took from `record`."""
    for name in fields:
        current = record[name]
        if current.ndim:
            record[name] = node.array(name, current.dtype, current.shape)
            continue
        value = node.value(name, type(current.item()))
        if current.dtype.kind in "iu":
            limits = np.iinfo(current.dtype)
            require_within(name, value, limits.min, limits.max + 1)
        record[name] = value


def read_record(node: Node, record: np.void | np.ndarray) -> None:
    """Fill `record` from what `record_node` gave."""
    for field in names(record.dtype):
        if names(record.dtype[field]):
            read_record(component(node, field), record[field])
        else:
            read_fields(node, record, [field])


def read_options(node: Node, header: np.void) -> None:
    """Fill all of an mjModel's header but its sizes."""
    read_fields(node, header, saved_state.derived(header.dtype))
    for name in saved_state.MODEL_STRUCTS:
        read_record(component(node, name), header[name])


def read_model(node: Node, live: ModelArrays) -> ModelArrays:
    """The saved header, and the arrays that differ from the live model's."""
    check_layout(node, "MuJoCo", 1)
    scene_match.check_sizes(node, live.header)
    header = live.header.copy()
    read_options(node, header)
    arrays = {
        name: node.array(name, array.dtype, array.shape) if array.size else array
        for name, array in live.arrays.items()
        if not saved_state.is_local(name)
    }
    edited = scene_match.edited_arrays(arrays, live.arrays)
    validate_model.check(header, arrays, live.arrays, edited)
    return ModelArrays(header, {name: arrays[name] for name in edited})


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
    fields, live = data_fields(), layout.live_struct(data, "mjData")
    header = _read_header(node, live)
    entries = node.array("solver_entries", np.min_scalar_type(fields.iterations), (None,))
    require(len(entries) <= fields.islands, "solver_entries", "is too long")
    require_within("solver_entries", entries, 0, fields.iterations + 1)
    solver = np.zeros(int(entries.sum()), layout.struct("mjSolverStat"))
    read_record(component(node, "solver"), solver)

    buffer = bytearray(live_bytes(live["buffer"], live["nbuffer"]).data)
    arena, sizes = bytearray(int(header["parena"])), saved_state.data_sizes(data, model, header)
    saved = DataArrays(header, entries.astype(np.uint16), solver, buffer, arena, sizes)
    saved.add_views("buffer", fields.in_buffer)
    for name, array in saved.arrays.items():
        if name not in saved_state.PLUGIN_ARRAYS:
            array[...] = read_like(node, name, array)
    _place_arena(component(node, "constraints"), saved)
    _fill_arena(component(node, "constraints"), saved)
    read_record(component(node, "contact"), saved.arrays["contact"])

    flags = {"efm_active": int(header["efm_active"])} if "efm_active" in fields.internal else {}
    absent = [each.name for each in fields.in_arena if each.name not in saved.arrays]
    validate_data.check_buffer(saved.arrays, sizes, model)
    validate_data.check_arena(saved.arrays, sizes | flags, model, absent)
    return saved


def _read_header(node: Node, live: np.void) -> np.void:
    fields = data_fields()
    header: np.void = np.zeros(1, fields.header)[0]
    for name in names(fields.header):
        header[name] = live[name]
    read_fields(node, header, (*fields.readable, *fields.internal))
    read_record(component(node, "warning"), header["warning"])
    for name in layout.counts(fields.header):
        require(header[name] >= 0, name, "is negative")
    if header["parena"] > (reserved := layout.arena_size(live)):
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
    free = 0
    for pointer in sorted(pointers, key=lambda pointer: starts[pointer.name]):
        start = starts[pointer.name]
        saved.header[pointer.name] = 0 if start < 0 else int(saved.header["arena"]) + start
        is_alias = saved.sizes.get("nisland") == 1 and start == starts.get(_original(pointer.name))
        if start == -1 or is_alias:
            continue
        size = int(np.prod(pointer.shape(saved.sizes))) * pointer.dtype.itemsize
        fits = (free if size else 0) <= start <= len(saved.arena) - size
        require(fits and start % pointer.dtype.alignment == 0, pointer.name, "is misplaced")
        free = max(free, start + size)
    saved.add_views("arena", pointers)


def _original(name: str) -> str:
    """The array whose memory this one may share when all constraints form one island."""
    inverses = {"map_idof2dof": "map_dof2idof", "map_iefc2efc": "map_efc2iefc"}
    return name[1:] if name.startswith("iefc_") else inverses.get(name, "")


def _fill_arena(node: Node, saved: DataArrays) -> None:
    is_dense = node.get("efc_J_rownnz") is None
    entries = saved.sizes["nefc"] * saved.sizes["nv"]
    fits = not (is_dense and entries) or saved.arrays["efc_J"].size >= entries
    require(fits, "efc_J", "is too short")
    omitted = ("contact", *leftovers.unused(saved.sizes, is_dense=is_dense))
    for pointer in data_fields().in_arena:
        array = saved.arrays.get(pointer.name)
        if array is not None and array.size and pointer.name not in omitted:
            array[...] = node.array(pointer.name, array.dtype, array.shape)
