"""Confirms what the headers declare against MuJoCo's own bindings."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any

from simsnap.engines._kit.gate import Unconfirmed
from simsnap.engines.mujoco import headers
from simsnap.engines.mujoco.layout import (
    Pointer,
    Sizes,
    live_struct,
    names,
    offset,
    pointers,
    sizes_of,
)
from simsnap.engines.mujoco.library import callbacks_paused

import mujoco
import numpy as np

# What may hold an address without being one of the arrays.
_OTHER_ADDRESSES = ("buffer", "arena", "threadpool")
_PROBE = """
<mujoco><worldbody>
  <body><joint frictionloss="1"/><geom size=".1"/></body>
</worldbody></mujoco>
"""


@functools.cache
@callbacks_paused()
def confirm() -> None:
    """Raise unless every field is where MuJoCo's own bindings find it, in a small scene."""
    model = mujoco.MjModel.from_xml_string(_PROBE)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_makeConstraint(model, data)
    if hasattr(mujoco, "mj_island"):
        mujoco.mj_island(model, data)
    records = {"mjModel": live_struct(model, "mjModel"), "mjData": live_struct(data, "mjData")}
    sizes = sizes_of(*records.values())
    for (name, record), owner in zip(records.items(), (model, data), strict=True):
        arrays = {each.name: each for each in (*pointers(name), *pointers(name, in_arena=True))}
        for field in headers.fields(name):
            is_address = field.is_pointer or field.kind == "uintptr_t"
            if is_address and field.name not in (*arrays, *_OTHER_ADDRESSES):
                raise Unconfirmed(f"{name}.{field.name} points to something new")
        if misplaced := _first_misplaced(arrays, record, owner, sizes):
            raise Unconfirmed(f"{name}.{misplaced} is not where its headers declare it")


def _first_misplaced(
    arrays: Mapping[str, Pointer], record: np.void, owner: Any, sizes: Sizes
) -> str | None:
    for field in names(record.dtype):
        bound = getattr(owner, field, None)
        if isinstance(bound, np.ndarray) and field in arrays:
            found = (record[field], math.prod(arrays[field].shape(sizes)), arrays[field].dtype)
            is_absent = not (bound.size and record[field])
            fits = is_absent or found == (bound.ctypes.data, bound.size, bound.dtype)
        elif isinstance(bound, np.ndarray) and bound.base is None:  # The bindings made a copy.
            fits = np.array_equal(bound, record[field])
        elif isinstance(bound, np.ndarray):
            fits = bound.ctypes.data == owner._address + offset(record.dtype, field)
        else:
            fits = not isinstance(bound, int | float) or record[field] == bound
        if not fits:
            return field
    return None
