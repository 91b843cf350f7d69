"""An mjData to and from the tree, through the bindings alone.

They cannot lay out an arena. So MuJoCo's own stages build it again from the saved poses, and if
that gives the saved contacts and constraints, the saved numbers are written over it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from simsnap.capture.error_paths import warn_inexact
from simsnap.engines.mujoco import bindings, indices, records
from simsnap.engines.mujoco.leftovers import SCRATCH
from simsnap.engines.mujoco.library import callbacks_paused
from simsnap.engines.mujoco.records import counted, names
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Component, Datum, Node

import mujoco
import numpy as np

Arrays = Mapping[str, np.ndarray]

_NOT_RESTORED = (
    *("narena", "nstack", "nbuffer", "nplugin", "signature", "plugin", "plugin_data"),
    *("pstack", "pbase", "parena", "threadpool", "threadlock", "maxuse_threadstack"),
)
_LISTS = {"contact": "mjContact", "solver": "mjSolverStat", "warning": "mjWarningStat"}
# A solve uses only the entries that other arrays select, so the rest are leftovers.
_INDICES = ("_rownnz", "_rowadr", "_rowsuper", "_colind")


def _scalars(data: Any) -> np.void:
    record = bindings.record_of(data, with_arrays=False)
    kept: np.void = record[[name for name in names(record.dtype) if name not in _NOT_RESTORED]]
    return kept


def _arrays(data: Any) -> tuple[Arrays, Arrays]:
    """Those in the buffer, and those in the arena, which the bindings wrap anew each time."""
    found = {n: a for n, a in bindings.arrays_of(data).items() if a.size and n not in _NOT_RESTORED}
    fixed = {name: array for name, array in found.items() if array is getattr(data, name)}
    # For an array that the arena lacks, the bindings make one up.
    allocated = (name for name, array in found.items() if array.base is not None)
    return fixed, {n: found[n] for n in allocated if n not in fixed and n not in SCRATCH}


def _data_of(arrays: Arrays) -> tuple[Datum, ...]:
    return tuple(Datum.of(name, array.copy()) for name, array in arrays.items())


def node(data: Any, drawn: Component) -> Node:
    """The tree."""
    scalars, (buffer, arena) = _scalars(data), _arrays(data)
    lists = (
        Component(name, kind, _data_of(bindings.arrays_of(getattr(data, name))))
        for name, kind in _LISTS.items()
    )
    return Component(
        "",
        "MjData",
        data=(*records.field_data(scalars, names(scalars.dtype)), *_data_of(buffer)),
        components=(*lists, Component("constraints", "arena", _data_of(arena)), drawn),
        internal=(records.LAYOUT,),
    )


def load(model: Any, data: Any, saved: Node) -> None:
    """Give `data` the state in an untrusted tree of either tier."""
    records.check_layout(saved)
    scalars, live = _scalars(data), _arrays(data)[0]
    records.read_fields(saved, scalars, names(scalars.dtype))
    buffer = {name: _read(saved, name, array) for name, array in live.items()}
    sizes = counted(bindings.record_of(model, with_arrays=False)) | counted(scalars)
    indices.check_buffer(bindings.arrays_of(data) | buffer, sizes, model)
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


def _read(saved: Node, name: str, like: np.ndarray) -> np.ndarray:
    if (shape := np.shape(saved.value(name, np.ndarray))) != like.shape:
        raise MismatchError(
            f"the snapshot is of another model: its {name} has the shape {shape}, "
            f"this one's has {like.shape}"
        )
    return saved.array(name, like.dtype, like.shape)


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
    rows = records.part(saved, "constraints")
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
    rows, contacts = records.part(saved, "constraints"), records.part(saved, "contact")
    pairs = [(n, a, contacts.get(n)) for n, a in bindings.arrays_of(data.contact).items() if a.size]
    pairs += ((name, array, rows.get(name)) for name, array in _arrays(data)[1].items())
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
        value = records.part(saved, name).get(field)
        if isinstance(value, np.ndarray) and value.shape == array.shape:
            array[...] = value
