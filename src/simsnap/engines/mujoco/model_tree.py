"""An mjModel to and from the tree, in either tier."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from simsnap.engines.mujoco import edits, records
from simsnap.engines.mujoco.records import counts, names
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Component, Datum, Node

import numpy as np

INNER = {"opt": "mjOption", "vis": "mjVisual", "stat": "mjStatistic"}
# Where the assets were found, and how much memory is reserved, may differ between machines.
LOCAL_SIZES = ("npaths", "nbuffer", "narena", "nstack")


@dataclass(frozen=True)
class Contents:
    """A model's sizes and options, and its arrays by name."""

    header: np.void
    arrays: Mapping[str, np.ndarray]


@functools.cache
def derived(header: np.dtype[np.void]) -> tuple[str, ...]:
    """The scalars that mj_setConst sets; nothing is indexed by them."""
    return tuple(name for name in names(header) if name == "ngravcomp" or name.startswith("flg_"))


@functools.cache
def structural_sizes(header: np.dtype[np.void]) -> tuple[str, ...]:
    """The counts that are equal in any two builds of one model."""
    return tuple(name for name in counts(header) if name not in (*derived(header), *LOCAL_SIZES))


def is_local(array: str) -> bool:
    """Whether an array says where the assets were found."""
    return "path" in array


def node(model: Contents) -> Component:
    """The tree. What a file may not change is internal state."""
    header = model.header
    structure = [records.LAYOUT, *records.field_data(header, derived(header.dtype))]
    values = list(records.field_data(header, structural_sizes(header.dtype)))
    for name, array in model.arrays.items():
        if array.size and not is_local(name):
            (values if edits.may_differ(name, array) else structure).append(Datum.of(name, array))
    inner = (records.record_node(name, kind, header[name]) for name, kind in INNER.items())
    return Component("", "MjModel", tuple(values), (), tuple(inner), internal=tuple(structure))


def read(saved: Node, live: Contents) -> Contents:
    """The live model with the edits in an untrusted tree; MismatchError if it is another model."""
    records.check_layout(saved)
    for name in structural_sizes(live.header.dtype):
        if (found := saved.value(name, int)) != live.header[name]:
            raise MismatchError(
                f"the snapshot is of another model: its {name} is {found}, "
                f"this one's is {live.header[name]}"
            )
    header = live.header.copy()
    read_options(saved, header)
    arrays = {
        name: saved.array(name, array.dtype, array.shape) if array.size else array
        for name, array in live.arrays.items()
        if not is_local(name)
    }
    edits.check(header, arrays, live.arrays)
    return Contents(header, arrays)


def read_options(saved: Node, header: np.void) -> None:
    """Fill all of the header but its sizes."""
    records.read_fields(saved, header, derived(header.dtype))
    for name in INNER:
        records.read_record(records.part(saved, name), header[name])


def write_arrays(saved: Contents, live: Contents) -> None:
    """Pages that are not written stay shared with earlier snapshots."""
    for name, array in saved.arrays.items():
        if not edits.same_bytes(array, live.arrays[name]):
            live.arrays[name][...] = array
