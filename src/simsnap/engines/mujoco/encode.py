"""Turns a saved mjModel, mjData or small struct into nodes of the tree."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from simsnap.engines._kit.nodes import data_of
from simsnap.engines.mujoco import bindings, layout, leftovers, saved_state
from simsnap.engines.mujoco.layout import Arrays, names
from simsnap.engines.mujoco.saved_state import DataArrays, ModelArrays, is_local
from simsnap.engines.mujoco.scene_match import may_differ
from simsnap.formats import make_data
from simsnap.model.tree import Component, Datum

import numpy as np

LAYOUT = Datum.of("layout", 1)
# Of a model whose meshes have their rows of the bounding volume hierarchy apart.
_SPLIT_LAYOUT = Datum.of("layout", 2)


def field_data(record: np.void | np.ndarray, fields: Iterable[str]) -> tuple[Datum, ...]:
    """Fields of a struct, or columns of an array of structs."""
    if isinstance(record, np.ndarray):
        return data_of({name: record[name].copy() for name in fields})
    values = layout.values(record)
    found = ((name, values[name]) for name in fields)
    return data_of({name: v.copy() if type(v) is np.ndarray else v for name, v in found})


def record_node(name: str, classname: str, record: np.void | np.ndarray) -> Component:
    """A whole struct, or an array of structs by column. Inner structs are sub-components."""
    plain, inner = _plain_and_inner(record.dtype)
    parts = tuple([record_node(field, classname, record[field]) for field in inner])
    return Component(name, classname, field_data(record, plain), components=parts)


@functools.cache
def _plain_and_inner(struct: np.dtype[np.void]) -> tuple[list[str], list[str]]:
    inner = [field for field in names(struct) if names(struct[field])]
    return [field for field in names(struct) if field not in inner], inner


def model_node(model: ModelArrays, *extra: Component) -> Component:
    """What a file may not change is internal state."""
    header = model.header
    version = _SPLIT_LAYOUT if "mesh_bvh_start" in model.arrays else LAYOUT
    structure = [version, *field_data(header, saved_state.derived(header.dtype))]
    values = list(field_data(header, saved_state.structural_sizes(header.dtype)))
    for name, array in model.arrays.items():
        if array.size and not is_local(name):
            group = values if may_differ(name, array) else structure
            group.append(model.assets.get(name) or Datum.of(name, array))
    inner = (record_node(n, kind, header[n]) for n, kind in saved_state.MODEL_STRUCTS.items())
    return Component("", "MjModel", tuple(values), (), (*inner, *extra), internal=tuple(structure))


def compilation_node(live: np.void, saved: ModelArrays) -> Component:
    """What `rebuild` needs besides, to make the model from the tree. None of it ever changes."""
    paths = data_of({name: a for name, a in saved.arrays.items() if a.size and is_local(name)})
    own = field_data(live, saved_state.local_scalars(live.dtype))
    return Component("compilation", "mjModel", internal=(*own, *paths))


def data_node(saved: DataArrays, *drawn: Component) -> Component:
    """An mjData, with the arena's pointers as offsets."""
    fields, header = saved_state.data_fields(), saved.header
    unused = leftovers.clear(header, saved.arrays, saved.sizes)
    omitted = {*unused, *saved_state.PLUGIN_ARRAYS, "contact"}
    held = {name: a for name, a in saved.arrays.items() if a.size and name not in omitted}
    buffer, arena = (
        _array_data(tuple([each.name for each in group if each.name in held]), held)
        for group in (fields.in_buffer, fields.in_arena)
    )
    values = layout.values(header)
    addresses = [values[pointer.name] for pointer in fields.in_arena]
    offsets = np.array([each - values["arena"] if each else -1 for each in addresses], np.int64)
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


def _array_data(wanted: tuple[str, ...], arrays: Arrays) -> tuple[Datum, ...]:
    """As `data_of`, several times faster."""
    values = [arrays[name] for name in wanted]
    for array in values:
        array.setflags(write=False)
    return make_data(wanted, (np.ndarray.__name__,) * len(wanted), values)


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
