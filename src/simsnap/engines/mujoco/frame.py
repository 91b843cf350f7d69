"""An mjData as named arrays, between the native copier's bytes and the tree."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from simsnap.engines.mujoco import indices, layout, leftovers, records
from simsnap.engines.mujoco._native import DataCopier, DataLayout, DataState
from simsnap.engines.mujoco.records import names, require, require_within
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Component, Datum, Node

import mujoco
import numpy as np

_DATA = layout.struct("mjData")
_FIELDS = names(_DATA)
_STATISTIC = layout.struct("mjSolverStat")
_HEADER = layout.without(_DATA, "solver")
_ISLANDS = int(np.prod(_DATA["solver_niter"].shape)) if "solver_niter" in _FIELDS else 1
_ITERATIONS = int(np.prod(_DATA["solver"].shape)) // _ISLANDS
_ENTRIES = np.min_scalar_type(_ITERATIONS)

ARENA = layout.pointers("mjData", in_arena=True)
BUFFER = layout.pointers("mjData")
_PLUGINS = ("plugin", "plugin_data")
_NOT_RESTORED = (
    # Fixed when the MjData is made.
    *("narena", "nstack", "nbuffer", "nplugin", "buffer", "arena", "signature"),
    *(pointer.name for pointer in BUFFER),
    # The stack and the thread pool serve a call, and the timers follow the wall clock.
    *("pstack", "pbase", "threadpool", "threadlock", "timer"),
    "solver",  # Only its used entries are.
)
_READABLE = tuple(name for name in ("time", "energy", "ncon", "nefc", "nisland") if name in _FIELDS)
_INTERNAL = tuple(
    name
    for name in _FIELDS
    if name not in (*_NOT_RESTORED, *_READABLE, "warning", *(each.name for each in ARENA))
)


def _native_layout() -> DataLayout:
    at = {name: layout.offset(_DATA, name) for name in _FIELDS}
    runs = (list(run) for skip, run in groupby(_FIELDS, _NOT_RESTORED.__contains__) if not skip)
    spans = [(at[run[0]], at[run[-1]] + _DATA[run[-1]].itemsize) for run in runs]
    return DataLayout(
        size=_DATA.itemsize,
        islands=_ISLANDS,
        iterations=_ITERATIONS,
        entry=_STATISTIC.itemsize,
        written=[(start, end - start) for start, end in spans],
        solver_niter=at["solver_niter" if "solver_niter" in at else "solver_iter"],
        **{n: at[n] for n in ("solver", "parena", "buffer", "arena", "nplugin", "plugin_data")},
    )


_NATIVE_LAYOUT = _native_layout()


def copier_of(data: Any) -> DataCopier:
    """What saves and restores this MjData, for as long as it lives."""
    live = layout.live_struct(data, "mjData")
    trees = data.model.ntree if hasattr(mujoco.MjData, "model") else _ISLANDS
    sizes = int(live["nbuffer"]), layout.arena_size(live)
    return DataCopier(_NATIVE_LAYOUT, data._address, *sizes, trees)


def _sizes(data: Any, model: Any, header: np.void) -> dict[str, int]:
    """The counts of the header and of the model. With no model, the arrays' lengths give them."""
    if model is not None:
        return layout.sizes_of(layout.live_struct(model, "mjModel"), header)
    return {p.extents[0]: len(getattr(data, p.name)) for p in BUFFER} | layout.sizes_of(header)


def _original(name: str) -> str:
    """The array whose memory this one may share when all constraints form one island."""
    inverses = {"map_idof2dof": "map_dof2idof", "map_iefc2efc": "map_efc2iefc"}
    return name[1:] if name.startswith("iefc_") else inverses.get(name, "")


@dataclass
class Frame:
    """`arrays` are views of `buffer` and `arena`; one that MuJoCo has not allocated is absent."""

    header: np.void
    solver_entries: np.ndarray
    solver: np.ndarray
    buffer: bytes | bytearray
    arena: bytearray
    sizes: Mapping[str, int]
    arrays: dict[str, np.ndarray]

    @classmethod
    def unpack(cls, saved: DataState, data: Any, model: Any) -> Frame:
        """The frame in what the copier saved."""
        state = saved.parts()
        header = np.frombuffer(bytearray(state[0]), _HEADER)[0]
        sizes = _sizes(data, model, header)
        entries, solver = np.frombuffer(state[1], np.uint16), np.frombuffer(state[2], _STATISTIC)
        frame = cls(header, entries, solver, state[3], bytearray(state[4]), sizes, {})
        frame._view(BUFFER, frame.buffer, int(header["buffer"]))
        frame._view(ARENA, frame.arena, int(header["arena"]))
        return frame

    def pack(self) -> DataState:
        """What the copier restores."""
        tables = (self.header.tobytes(), self.solver_entries.tobytes(), self.solver.tobytes())
        return DataState((*tables, bytes(self.buffer), bytes(self.arena)))

    def _view(self, pointers: tuple[layout.Pointer, ...], memory: Any, base: int) -> None:
        for pointer in pointers:
            if address := int(self.header[pointer.name]):
                self.arrays[pointer.name] = pointer.view(memory, address - base, self.sizes)

    def node(self, *drawn: Component) -> Node:
        """The tree, with the arena's pointers as offsets."""
        omitted = (*leftovers.clear(self.header, self.arrays, self.sizes), *_PLUGINS, "contact")
        held = {name: a for name, a in self.arrays.items() if a.size and name not in omitted}
        buffer, arena = (
            tuple(Datum.of(p.name, held[p.name]) for p in group if p.name in held)
            for group in (BUFFER, ARENA)
        )
        addresses = np.array([self.header[pointer.name] for pointer in ARENA], np.int64)
        offsets = np.where(addresses, addresses - int(self.header["arena"]), -1)
        return Component(
            "",
            "MjData",
            data=(*records.field_data(self.header, _READABLE), *buffer),
            components=(
                records.record_node("contact", "mjContact", self.arrays["contact"]),
                Component("constraints", "arena", arena, internal=(Datum.of("offsets", offsets),)),
                records.record_node("solver", "mjSolverStat", self.solver),
                records.record_node("warning", "mjWarningStat", self.header["warning"]),
                *drawn,
            ),
            internal=(
                records.LAYOUT,
                *records.field_data(self.header, _INTERNAL),
                Datum.of("solver_entries", self.solver_entries.astype(_ENTRIES)),
            ),
        )

    @classmethod
    def read(cls, node: Node, data: Any, model: Any) -> Frame:
        """The frame in an untrusted tree, laid out for `data`."""
        records.check_layout(node)
        live = layout.live_struct(data, "mjData")
        header = np.zeros(1, _HEADER)[0]
        for name in names(_HEADER):
            header[name] = live[name]
        records.read_fields(node, header, (*_READABLE, *_INTERNAL))
        records.read_record(records.part(node, "warning"), header["warning"])
        for name in records.counts(_HEADER):
            require(header[name] >= 0, name, "is negative")
        if header["parena"] > (reserved := layout.arena_size(live)):
            raise MismatchError(
                f"the snapshot's contacts and constraints take {header['parena']} bytes, and this "
                f"model reserves {reserved}; raise `memory` in the model's <size>"
            )
        entries = node.array("solver_entries", _ENTRIES, (None,)).astype(np.uint16)
        require(len(entries) <= _ISLANDS, "solver_entries", "is too long")
        require_within("solver_entries", entries, 0, _ITERATIONS + 1)
        solver = np.zeros(int(entries.sum()), _STATISTIC)
        records.read_record(records.part(node, "solver"), solver)

        buffer = bytearray(layout.live_bytes(data, live["buffer"], live["nbuffer"]).data)
        sizes = _sizes(data, model, header)
        frame = cls(header, entries, solver, buffer, bytearray(int(header["parena"])), sizes, {})
        frame._read_buffer(node)
        frame._read_arena(records.part(node, "constraints"))
        records.read_record(records.part(node, "contact"), frame.arrays["contact"])
        frame._check_indices(model)
        return frame

    def _check_indices(self, model: Any) -> None:
        flags = {"efm_active": int(self.header["efm_active"])} if "efm_active" in _FIELDS else {}
        absent = [pointer.name for pointer in ARENA if pointer.name not in self.arrays]
        indices.check_buffer(self.arrays, self.sizes, model)
        indices.check_arena(self.arrays, {**self.sizes, **flags}, model, absent)

    def _read_buffer(self, node: Node) -> None:
        self._view(BUFFER, self.buffer, int(self.header["buffer"]))
        for name, array in self.arrays.items():
            if name in _PLUGINS:
                continue
            saved = node.get(name)
            shape = saved.shape if isinstance(saved, np.ndarray) else (0,)
            if shape != array.shape and (array.size or saved is not None):
                raise MismatchError(
                    f"the snapshot is of another model: its {name} has the shape {shape}, "
                    f"this one's has {array.shape}"
                )
            if array.size:
                array[...] = node.array(name, array.dtype, array.shape)

    def _read_arena(self, node: Node) -> None:
        offsets = node.array("offsets", np.int64, (len(ARENA),)).tolist()
        starts = dict(zip((pointer.name for pointer in ARENA), offsets, strict=True))
        require(starts["contact"] == 0, "contact", "does not begin the arena")
        free = 0
        for pointer in sorted(ARENA, key=lambda pointer: starts[pointer.name]):
            start = starts[pointer.name]
            self.header[pointer.name] = 0 if start < 0 else int(self.header["arena"]) + start
            is_alias = self.sizes.get("nisland") == 1 and start == starts.get(
                _original(pointer.name)
            )
            if start == -1 or is_alias:
                continue
            size = int(np.prod(pointer.shape(self.sizes))) * pointer.dtype.itemsize
            fits = (free if size else 0) <= start <= len(self.arena) - size
            require(fits and start % pointer.dtype.alignment == 0, pointer.name, "is misplaced")
            free = max(free, start + size)
        self._view(ARENA, self.arena, int(self.header["arena"]))
        is_dense = node.get("efc_J_rownnz") is None
        entries = self.sizes["nefc"] * self.sizes["nv"]
        fits = not (is_dense and entries) or self.arrays["efc_J"].size >= entries
        require(fits, "efc_J", "is too short")
        omitted = ("contact", *leftovers.unused(self.sizes, is_dense=is_dense))
        for pointer in ARENA:
            array = self.arrays.get(pointer.name)
            if array is not None and array.size and pointer.name not in omitted:
                array[...] = node.array(pointer.name, array.dtype, array.shape)
