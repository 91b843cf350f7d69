"""Turns a saved mjModel, mjData or small struct into nodes of the tree."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from simsnap.engines._kit.nodes import data_of
from simsnap.engines.mujoco import bindings, layout, leftovers, saved_state
from simsnap.engines.mujoco.layout import Arrays, names
from simsnap.engines.mujoco.saved_state import DataArrays, ModelArrays, is_local
from simsnap.engines.mujoco.scene_match import may_differ
from simsnap.model.tree import Component, Datum

import numpy as np

LAYOUT = Datum.of("layout", 1)


def field_data(record: np.void | np.ndarray, fields: Iterable[str]) -> tuple[Datum, ...]:
    """Fields of a struct, or columns of an array of structs."""
    values = {name: record[name] for name in fields}
    return data_of({name: v.copy() if v.ndim else v.item() for name, v in values.items()})


def record_node(name: str, classname: str, record: np.void | np.ndarray) -> Component:
    """A whole struct, or an array of structs by column. Inner structs are sub-components."""
    inner = [field for field in names(record.dtype) if names(record.dtype[field])]
    return Component(
        name,
        classname,
        data=field_data(record, (field for field in names(record.dtype) if field not in inner)),
        components=tuple(record_node(field, classname, record[field]) for field in inner),
    )


def model_node(model: ModelArrays, *extra: Component) -> Component:
    """What a file may not change is internal state."""
    header = model.header
    structure = [LAYOUT, *field_data(header, saved_state.derived(header.dtype))]
    values = list(field_data(header, saved_state.structural_sizes(header.dtype)))
    for name, array in model.arrays.items():
        if array.size and not is_local(name):
            (values if may_differ(name, array) else structure).append(Datum.of(name, array))
    inner = (record_node(n, kind, header[n]) for n, kind in saved_state.MODEL_STRUCTS.items())
    return Component("", "MjModel", tuple(values), (), (*inner, *extra), internal=tuple(structure))


def compilation_node(model: Any, saved: ModelArrays) -> Component:
    """What `rebuild` needs besides, to make the model from the tree. None of it ever changes."""
    live = layout.live_struct(model, "mjModel")
    paths = data_of({name: a for name, a in saved.arrays.items() if a.size and is_local(name)})
    own = field_data(live, saved_state.local_scalars(live.dtype))
    return Component("compilation", "mjModel", internal=(*own, *paths))


def data_node(saved: DataArrays, *drawn: Component) -> Component:
    """An mjData, with the arena's pointers as offsets."""
    fields, header = saved_state.data_fields(), saved.header
    unused = leftovers.clear(header, saved.arrays, saved.sizes)
    omitted = (*unused, *saved_state.PLUGIN_ARRAYS, "contact")
    held = {name: a for name, a in saved.arrays.items() if a.size and name not in omitted}
    buffer, arena = (
        data_of({each.name: held[each.name] for each in group if each.name in held})
        for group in (fields.in_buffer, fields.in_arena)
    )
    addresses = np.array([header[pointer.name] for pointer in fields.in_arena], np.int64)
    offsets = np.where(addresses, addresses - int(header["arena"]), -1)
    entries = saved.solver_entries.astype(np.min_scalar_type(fields.iterations))
    return Component(
        "",
        "MjData",
        data=(*field_data(header, fields.readable), *buffer),
        components=(
            record_node("contact", "mjContact", saved.arrays["contact"]),
            Component("constraints", "arena", arena, internal=(Datum.of("offsets", offsets),)),
            record_node("solver", "mjSolverStat", saved.solver),
            record_node("warning", "mjWarningStat", header["warning"]),
            *drawn,
        ),
        internal=(
            LAYOUT,
            *field_data(header, fields.internal),
            Datum.of("solver_entries", entries),
        ),
    )


def public_data_node(data: Any, drawn: Component) -> Component:
    """An MjData, as far as its bindings show it."""
    scalars, (buffer, arena) = saved_state.bound_scalars(data), saved_state.bound_arrays(data)
    lists = (
        Component(name, kind, _copies(bindings.arrays_of(getattr(data, name))))
        for name, kind in saved_state.DATA_LISTS.items()
    )
    return Component(
        "",
        "MjData",
        data=(*field_data(scalars, names(scalars.dtype)), *_copies(buffer)),
        components=(*lists, Component("constraints", "arena", _copies(arena)), drawn),
        internal=(LAYOUT,),
    )


def _copies(arrays: Arrays) -> tuple[Datum, ...]:
    return data_of({name: array.copy() for name, array in arrays.items()})
