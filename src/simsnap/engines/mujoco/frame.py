"""An mjData as named arrays, between the native copier's bytes and the tree."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from simsnap.engines.mujoco import layout, records
from simsnap.engines.mujoco._native import DataCopier, DataLayout, DataState
from simsnap.engines.mujoco.records import require, require_within
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Component, Datum, Node

import mujoco
import numpy as np

_DATA = layout.struct("mjData")
_FIELDS = layout.names(_DATA)
_STATISTIC = layout.struct("mjSolverStat")
_HEADER = np.dtype([(name, _DATA[name]) for name in _FIELDS if name != "solver"], align=True)


def _between(first: str, end: str) -> tuple[str, ...]:
    return _FIELDS[_FIELDS.index(first) : _FIELDS.index(end)]


# Not restored: the stack and the thread pool, which serve a call, and the wall-clock timers.
_RESTORED = (
    ("parena", "threadpool"),
    ("maxuse_stack", "solver"),
    ("solver_niter", "timer"),
    ("ncon", "buffer"),
    ("contact", "signature"),
)
_READABLE = ("time", "energy", "ncon", "nefc", "nisland")
_INTERNAL = tuple(
    name
    for span in _RESTORED[:-1]
    for name in _between(*span)
    if name not in (*_READABLE, "warning")
)
ARENA = tuple(p for p in layout.pointers("mjData") if p.name in _between("contact", "signature"))
BUFFER = tuple(p for p in layout.pointers("mjData") if p.name in _between("qpos", "contact"))
_PLUGINS = ("plugin", "plugin_data")

# Each solve writes these before it reads them, and some solvers leave them uninitialised. A tree
# that held them would differ between equal runs.
_SCRATCH = (
    *("ifrc_smooth", "iacc_smooth", "iacc", "ifrc_constraint"),
    *("iefc_aref", "iefc_state", "iefc_force"),
)
_SPARSE_JACOBIAN = ("efc_J_rownnz", "efc_J_rowadr", "efc_J_rowsuper", "efc_J_colind")
_PARTLY_USED = {"nefmT": ("efm_tid", "efm_ts", "efm_tk"), "nefmA": ("efm_aid", "efm_as", "efm_ak")}


def _native_layout() -> DataLayout:
    at = {name: layout.offset(_DATA, name) for name in _FIELDS}
    named = ("solver", "solver_niter", "nbuffer", "narena", "parena", "buffer", "arena", "nplugin")
    return DataLayout(
        size=_DATA.itemsize,
        islands=mujoco.mjNISLAND,
        iterations=mujoco.mjNSOLVER,
        entry=_STATISTIC.itemsize,
        written=[(at[first], at[end] - at[first]) for first, end in _RESTORED],
        **{name: at[name] for name in (*named, "plugin_data")},
    )


_NATIVE_LAYOUT = _native_layout()


def copier_of(data: Any) -> DataCopier:
    """What saves and restores this MjData, for as long as it lives."""
    return DataCopier(_NATIVE_LAYOUT, data._address, data.model.ntree)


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
    def unpack(cls, saved: DataState, model: Any) -> Frame:
        """The frame in what the copier saved."""
        state = saved.parts()
        header = np.frombuffer(bytearray(state[0]), _HEADER)[0]
        sizes = layout.sizes_of(layout.live_struct(model, "mjModel"), header)
        entries, solver = np.frombuffer(state[1], np.uint8), np.frombuffer(state[2], _STATISTIC)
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

    def _clear_leftovers(self) -> tuple[str, ...]:
        """Zero what MuJoCo left uninitialised, and name the arrays that hold nothing else."""
        header, arrays = self.header, self.arrays
        if not header["nefc"]:
            header["ne"] = header["nf"] = header["nl"] = 0
        for count, names in _PARTLY_USED.items():
            for name in arrays.keys() & names:
                arrays[name][header[count] :] = 0
        return _SCRATCH if self.has_sparse_jacobian() else (*_SCRATCH, *_SPARSE_JACOBIAN)

    def has_sparse_jacobian(self) -> bool:
        """Told from the arrays, since the model's option may have changed since the step."""
        rows, dofs = self.sizes["nefc"], self.sizes["nv"]
        if self.sizes["nJ"] != rows * dofs or "efc_J_rownnz" not in self.arrays:
            return True
        full = (np.full(rows, dofs), np.arange(rows) * dofs, np.tile(np.arange(dofs), rows))
        found = (self.arrays[f"efc_J_{name}"] for name in ("rownnz", "rowadr", "colind"))
        return all(map(np.array_equal, found, full)) and bool(rows) and self._is_one_supernode()

    def _is_one_supernode(self) -> bool:
        return np.array_equal(self.arrays["efc_J_rowsuper"], np.arange(self.sizes["nefc"])[::-1])

    def node(self, drawn: Component) -> Node:
        """The tree, with the arena's pointers as offsets."""
        omitted = (*self._clear_leftovers(), *_PLUGINS, "contact")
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
                drawn,
            ),
            internal=(
                records.LAYOUT,
                *records.field_data(self.header, _INTERNAL),
                Datum.of("solver_entries", self.solver_entries),
            ),
        )

    @classmethod
    def read(cls, node: Node, data: Any) -> Frame:
        """The frame in an untrusted tree, laid out for `data`. Indices are not checked here."""
        records.check_layout(node)
        live = layout.live_struct(data, "mjData")
        header = np.zeros(1, _HEADER)[0]
        for name in layout.names(_HEADER):
            header[name] = live[name]
        records.read_fields(node, header, (*_READABLE, *_INTERNAL))
        records.read_record(records.part(node, "warning"), header["warning"])
        for name in layout.counts(_HEADER):
            require(header[name] >= 0, name, "is negative")
        if header["parena"] > header["narena"]:
            raise MismatchError(
                f"the snapshot's contacts and constraints take {header['parena']} bytes, and this "
                f"model reserves {header['narena']}; raise `memory` in the model's <size>"
            )
        entries = node.array("solver_entries", np.uint8, (None,))
        require(len(entries) <= mujoco.mjNISLAND, "solver_entries", "is too long")
        require_within("solver_entries", entries, 0, mujoco.mjNSOLVER + 1)
        solver = np.zeros(int(entries.sum()), _STATISTIC)
        records.read_record(records.part(node, "solver"), solver)

        buffer = bytearray(layout.live_bytes(data, live["buffer"], live["nbuffer"]).data)
        sizes = layout.sizes_of(layout.live_struct(data.model, "mjModel"), header)
        frame = cls(header, entries, solver, buffer, bytearray(int(header["parena"])), sizes, {})
        frame._read_buffer(node)
        frame._read_arena(records.part(node, "constraints"))
        records.read_record(records.part(node, "contact"), frame.arrays["contact"])
        return frame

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
        require(offsets[0] == 0, "contact", "does not begin the arena")
        starts = dict(zip((pointer.name for pointer in ARENA), offsets, strict=True))
        free = 0
        for pointer in sorted(ARENA, key=lambda pointer: starts[pointer.name]):
            start = starts[pointer.name]
            self.header[pointer.name] = 0 if start < 0 else int(self.header["arena"]) + start
            is_alias = self.sizes["nisland"] == 1 and start == starts.get(_original(pointer.name))
            if start == -1 or is_alias:
                continue
            size = int(np.prod(pointer.shape(self.sizes))) * pointer.dtype.itemsize
            fits = (free if size else 0) <= start <= len(self.arena) - size
            require(fits and start % pointer.dtype.alignment == 0, pointer.name, "is misplaced")
            free = max(free, start + size)
        self._view(ARENA, self.arena, int(self.header["arena"]))
        is_dense = node.get("efc_J_rownnz") is None
        entries = self.sizes["nefc"] * self.sizes["nv"]
        require(not (is_dense and entries) or self.sizes["nJ"] == entries, "nJ", "does not fit")
        for pointer in ARENA[1:]:
            array = self.arrays.get(pointer.name)
            if array is None or not array.size or pointer.name in _SCRATCH:
                continue
            if not (is_dense and pointer.name in _SPARSE_JACOBIAN):
                array[...] = node.array(pointer.name, array.dtype, array.shape)
