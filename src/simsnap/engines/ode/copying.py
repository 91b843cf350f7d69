"""Makes new ODE objects for `simsnap.copy`."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from typing import Any

from simsnap.capture.buffers import extent
from simsnap.capture.tree_access import Copying
from simsnap.engines._kit.memory import live_bytes, read_word
from simsnap.engines.ode import _native, meshes, pairing
from simsnap.engines.ode.decode import Tables
from simsnap.engines.ode.encode import ELSEWHERE
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.layout.common import UserPointer
from simsnap.engines.ode.layout.objects import CODES
from simsnap.engines.ode.rebuild import Rebuild
from simsnap.model.errors import UnsupportedError

import numpy as np

_FUNCTION = ctypes._CFuncPtr  # type: ignore[attr-defined]
_ARRAYS = (np.ndarray, ctypes.Array, ctypes.Structure)


class Copy:
    """The objects of one library that one copy has so far.

    Worlds that share a space or a joint group each list the other's objects, which are made once.
    """

    def __init__(self) -> None:
        self._twins: dict[int, int] = {}
        self._first_world = 0

    def make(
        self,
        tables: Tables,
        original: Inventory,
        pointers: pairing.Pointers,
        copying: Copying,
        classes: Mapping[int, str] | None,
    ) -> list[int]:
        """Gives each object's address, by number. `tables` were saved of `original`."""
        library, numbers = tables.library, original.numbers
        anchors = {
            numbers[live.address]: self._twins[live.address]
            for live in pairing.lives(original)
            if live.address in self._twins
        }
        scene = _native.Scene(library.native, classes is not None)
        scene.set_roots([(at, CODES[tables.kinds[number]]) for number, at in anchors.items()])
        pointers = pointers | _mesh_arrays(original, copying)
        seed, tables.seed = tables.seed, None
        now = Inventory(library, scene.save())
        addresses = Rebuild(tables, now, anchors, pointers, classes, adds_worlds=True).run()
        self._twins.update(zip(numbers, addresses, strict=True))
        for number in tables.numbers.get("world", ()):
            library.native.separate_seed(addresses[number], self._first_world, seed or 0)
            self._first_world = self._first_world or addresses[number]
        return addresses


def outside_pointers(tables: Tables, original: Inventory) -> pairing.Pointers:
    """Where the original's objects point to something that its tree does not hold."""
    return {
        (number, name): pointer
        for kind, numbers in tables.numbers.items()
        for name, field in tables.library.layouts[kind].data.items()
        if isinstance(field, UserPointer)
        for number, pointer in zip(numbers, original.column(kind, name).tolist(), strict=True)
        if tables.nodes[number].get(name) == ELSEWHERE
    }


def callbacks(tables: Tables, original: Inventory, copying: Copying) -> pairing.Pointers:
    """The copy's own callback where the simulation holds it. Others are shared, as code is."""
    found = outside_pointers(tables, original)
    held = {_word_in(each): each for each in copying.originals() if isinstance(each, _FUNCTION)}
    for (number, name), pointer in found.items():
        if not name.endswith("callback"):
            raise UnsupportedError(
                f"the {name} of {tables.paths()[number]} points to something outside the "
                "simulation, which a copy would share; keep what it points to in the simulation"
            )
        if pointer in held:
            found[number, name] = _word_in(copying.twin(held[pointer]))
    return found


def _word_in(function: Any) -> int:
    return read_word(ctypes.addressof(function))


def _mesh_arrays(original: Inventory, copying: Copying) -> pairing.Pointers:
    """Where ODE reads a mesh from an array that the simulation holds, and may deform through."""
    found, arrays = {}, [each for each in copying.originals() if isinstance(each, _ARRAYS)]
    for kind, row, address in original.objects(meshes.KINDS):
        number, buffers = original.numbers[address], original.buffers(address)
        for name, index in meshes.BORROWED[kind].items():
            pointer = int(original.column(kind, name)[row])
            if moved := _moved(live_bytes(pointer, len(buffers[index])), arrays, copying):
                found[number, name] = moved
                if stride := meshes.STRIDES.get(name):
                    found[number, stride] = int(original.column(kind, stride)[row])
    return found


def _moved(buffer: np.ndarray, arrays: list[Any], copying: Copying) -> int:
    """The same place in the copy of the array that holds `buffer`, or 0 if none does."""
    pointer, length = extent(buffer)
    for array in arrays if length else ():
        start, size = extent(array)
        if start <= pointer <= start + size - length:
            return extent(copying.twin(array))[0] + pointer - start
    if any(isinstance(each, np.ndarray) and np.may_share_memory(buffer, each) for each in arrays):
        raise UnsupportedError(
            "ODE reads a mesh from an array of which the simulation holds only a part, so a copy "
            "could not deform it; keep the whole array in the simulation"
        )
    return 0
