"""Loads an mjData in the public tier, through the bindings alone.

They cannot lay out an arena. So MuJoCo's own stages build it again from the saved poses, and if
that gives the saved contacts and constraints, the saved numbers are written over it.
"""

from __future__ import annotations

from typing import Any

from simsnap.capture.error_paths import warn_inexact
from simsnap.engines._kit.nodes import check_layout, component
from simsnap.engines.mujoco import bindings, decode
from simsnap.engines.mujoco.layout import counted, names
from simsnap.engines.mujoco.library import callbacks_paused
from simsnap.engines.mujoco.saved_state import bound_arrays, bound_scalars
from simsnap.engines.mujoco.validate.data import check_buffer
from simsnap.model.tree import Node

import mujoco
import numpy as np

# A solve uses only the entries that other arrays select, so the rest are leftovers.
_INDICES = ("_rownnz", "_rowadr", "_rowsuper", "_colind")


def load(model: Any, data: Any, saved: Node) -> None:
    """Give `data` the state in an untrusted tree of either tier."""
    check_layout(saved, "MuJoCo", 1)
    scalars, live = bound_scalars(data), bound_arrays(data)[0]
    decode.read_fields(saved, scalars, names(scalars.dtype))
    buffer = {name: decode.read_like(saved, name, array) for name, array in live.items()}
    sizes = counted(bindings.record_of(model, with_arrays=False)) | counted(scalars)
    check_buffer(bindings.arrays_of(data) | buffer, sizes, model)
    # The other counts, and the flex metric's flag, say what the arena holds.
    of_arena = [n for n in (*counted(scalars), "efm_active") if not n.endswith("_awake")]
    settable = scalars[[name for name in names(scalars.dtype) if name not in of_arena]]

    def write() -> None:
        bindings.assign(data, settable)
        for name, array in buffer.items():
            live[name][...] = array

    for stages in (_stages_at_saved_positions, _stages_at_saved_poses):
        write()
        with callbacks_paused():
            stages(model, data, saved)
        if is_rebuilt := _fill_arena(data, saved):
            break
    write()
    for name in ("solver", "warning"):
        _fill_list(data, saved, name)
    if not is_rebuilt:
        warn_inexact(
            "MuJoCo did not build the saved contacts and constraints again: data.contact and "
            "data.efc_* differ from the saved ones until the next mj_step or mj_forward"
        )


def _stages_at_saved_positions(model: Any, data: Any, saved: Node) -> None:
    """Right after mj_forward or mj_step1, when the arena is what the positions give."""
    mujoco.mj_fwdPosition(model, data)
    mujoco.mj_fwdVelocity(model, data)


def _stages_at_saved_poses(model: Any, data: Any, saved: Node) -> None:
    """After mj_step the poses are a step old. Only joint limits read the newer positions."""
    if not (saved.get("ncon") or saved.get("nefc")):
        mujoco.mj_resetData(model, data)  # There may be no poses yet.
        return
    mujoco.mj_integratePos(model, data.qpos, data.qvel, -model.opt.timestep)
    rows = component(saved, "constraints")
    kinds, ids = (np.asarray(rows.get(name, ())) for name in ("efc_type", "efc_id"))
    at_limit = ids[kinds == int(mujoco.mjtConstraint.mjCNSTR_LIMIT_JOINT)]
    is_scalar = model.jnt_type >= int(mujoco.mjtJoint.mjJNT_SLIDE)
    for joint in np.flatnonzero(is_scalar & (model.jnt_limited != 0)):
        (low, high), place = model.jnt_range[joint], model.jnt_qposadr[joint]
        middle = (low + high) / 2
        beyond = low - 1 if data.qpos[place] < middle else high + 1
        data.qpos[place] = beyond if joint in at_limit else middle
    mujoco.mj_collision(model, data)
    mujoco.mj_makeConstraint(model, data)
    if saved.get("nisland"):
        mujoco.mj_island(model, data)
    mujoco.mj_projectConstraint(model, data)


def _fill_arena(data: Any, saved: Node) -> bool:
    """Write the saved numbers if the arena has the saved structure. No index is written."""
    if any(saved.get(count) != getattr(data, count) for count in ("ncon", "nefc")):
        return False
    rows, contacts = component(saved, "constraints"), component(saved, "contact")
    pairs = [(n, a, contacts.get(n)) for n, a in bindings.arrays_of(data.contact).items() if a.size]
    pairs += ((name, array, rows.get(name)) for name, array in bound_arrays(data)[1].items())
    numbers = []
    for name, array, value in pairs:
        if value is None or name.endswith(_INDICES):
            continue
        if not isinstance(value, np.ndarray) or value.shape != array.shape:
            return False
        if array.dtype.kind == "f" or name == "efc_state":
            numbers.append((array, value))
        elif not name.startswith("efm_") and not np.array_equal(array, value):
            return False
    for array, value in numbers:
        array[...] = value
    return True


def _fill_list(data: Any, saved: Node, name: str) -> None:
    """The native tier keeps only the used solver statistics, so those of its files are skipped."""
    for field, array in bindings.arrays_of(getattr(data, name)).items():
        value = component(saved, name).get(field)
        if isinstance(value, np.ndarray) and value.shape == array.shape:
            array[...] = value
