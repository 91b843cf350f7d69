"""What sweep-and-prune and quadtree spaces remember, which decides the order of contacts."""

from __future__ import annotations

from collections.abc import Sequence

from simsnap.engines._kit.memory import live_bytes, write_word
from simsnap.engines._kit.nodes import require, require_within
from simsnap.engines.ode import _native
from simsnap.engines.ode.inventory import Inventory
from simsnap.engines.ode.layout.common import GEOMS
from simsnap.engines.ode.layout.objects import CELL
from simsnap.engines.ode.library import Library, gather
from simsnap.model.tree import Node

import numpy as np

Parts = dict[str, np.ndarray]

_DEPTH_BY_CELLS = {(4 ** (depth + 1) - 1) // 3: depth for depth in range(13)}
# A geom's two buffers come first.
_DIRTY, _CLEAN, _RANKS = 2, 3, 7
_NOT_LISTED = 2**64 - 1


def depth_of(parts: Parts) -> int:
    return _DEPTH_BY_CELLS[len(parts["cell_bounds"])]


def read(inventory: Inventory, kind: str, row: int) -> Parts:
    buffers = inventory.buffers(inventory.addresses[kind][row])

    def value(name: str) -> int:
        return int(inventory.column(kind, name)[row])

    def geoms(buffer: int, name: str) -> np.ndarray:
        return inventory.numbered(
            np.frombuffer(buffers[buffer], np.uint64)[: value(f"{name}_size")]
        )

    if kind == "sweep_space":
        # The last sort breaks the ties of the next.
        start = (value("ranks") - value("rank_buffer")) // 4
        count = value("rank_count") if value("ranks_valid") else 0
        ranks = np.frombuffer(buffers[_RANKS], np.uint32)[start : start + count]
        return {"dirty": geoms(_DIRTY, "dirty"), "clean": geoms(_CLEAN, "clean"), "ranks": ranks}
    cells = np.frombuffer(inventory.contents(value("cells")), np.uint8).reshape(-1, CELL.size)
    following, heads = inventory.mapping(GEOMS, "next_filed"), CELL["first"].view(cells)
    filed, places = [], []
    for cell in np.flatnonzero(heads):
        geom = int(heads[cell])
        while geom:
            filed.append(geom)
            places.append(cell)
            geom = following[geom]
    return {
        "dirty": geoms(_DIRTY, "dirty"),
        "cell_bounds": CELL["bounds"].view(cells).copy(),
        "filed": inventory.numbered(filed),
        "filed_in": np.array(places, np.int32),
    }


def checked(node: Node, kind: str, members: Sequence[int]) -> Parts:
    """The parts in a node that may be damaged. `members` are the numbers of the space's geoms."""
    parts = {"dirty": node.array("dirty", np.int32, (None,))}
    if kind == "sweep_space":
        parts["clean"] = node.array("clean", np.int32, (None,))
        parts["ranks"] = ranks = node.array("ranks", np.uint32, (None,))
        listed = np.concatenate([parts["dirty"], parts["clean"]])
        require(np.sort(ranks) == np.arange(len(ranks)), "a space's ranks", "are not a permutation")
    else:
        parts["cell_bounds"] = bounds = node.array("cell_bounds", np.float64, (None, 4))
        parts["filed"] = listed = node.array("filed", np.int32, (None,))
        parts["filed_in"] = places = node.array("filed_in", np.int32, (len(listed),))
        require(len(bounds) in _DEPTH_BY_CELLS, "the cells of a quadtree", "do not make a tree")
        require_within("a geom's place among a quadtree's cells", places, 0, len(bounds))
    are_all = sorted(listed.tolist()) == sorted(members) and np.isin(parts["dirty"], listed)
    require(are_all, f"the lists of a {kind}", "do not hold the geoms that are in it")
    return parts


def write(library: Library, kind: str, space: int, parts: Parts, addresses: np.ndarray) -> None:
    """Put the space's geoms, which are in it already, in their saved order."""
    dirty = addresses[parts["dirty"]]
    write_list(library, kind, space, "dirty", dirty)
    if kind == "quadtree_space":
        _file(library, space, parts, addresses)
        return
    clean = addresses[parts["clean"]]
    write_list(library, kind, space, "clean", clean)
    for geoms, own, other in ((dirty, "next_filed", "filed_in"), (clean, "filed_in", "next_filed")):
        for place, geom in enumerate(geoms.tolist()):
            _link(library, geom, own, place)
            _link(library, geom, other, _NOT_LISTED)
    ranks = parts["ranks"]
    library.delete_array(int(library.view(kind, space, "rank_buffer")))
    buffer = library.new_array(np.tile(ranks, 2))  # ODE sorts back and forth between two halves.
    for name in ("rank_buffer", "ranks"):
        library.view(kind, space, name)[...] = buffer
    for name in ("rank_capacity", "rank_count"):
        library.view(kind, space, name)[...] = len(ranks)
    library.view(kind, space, "ranks_valid")[...] = len(ranks) > 0


def write_list(library: Library, kind: str, owner: int, name: str, items: np.ndarray) -> None:
    """Fill one of ODE's growing arrays; `items` has a row for each."""
    size, capacity, pointer = (
        library.view(kind, owner, name + suffix) for suffix in ("_size", "_capacity", "")
    )
    if capacity < len(items):
        library.call("dFree", int(pointer), 0)
        pointer[...], capacity[...] = library.call("dAlloc", items.nbytes), len(items)
    size[...] = len(items)
    if len(items):
        live_bytes(int(pointer), items.nbytes)[:] = np.frombuffer(items.tobytes(), np.uint8)


def _link(library: Library, geom: int, name: str, value: int) -> None:
    write_word(geom + library.layouts["sphere"][name].offset, value)


def _file(library: Library, space: int, parts: Parts, addresses: np.ndarray) -> None:
    root = int(library.view("quadtree_space", space, "cells"))
    places = root + CELL.size * np.arange(len(parts["cell_bounds"]), dtype=np.uint64)
    cells = gather(places, CELL.size)
    heads, counts, parents = (CELL[name].view(cells) for name in ("first", "count", "parent"))
    CELL["bounds"].view(cells)[:] = parts["cell_bounds"]
    heads[:], counts[:] = 0, 0
    pairs = zip(addresses[parts["filed"]].tolist(), parts["filed_in"].tolist(), strict=True)
    for geom, cell in reversed(list(pairs)):
        _link(library, geom, "next_filed", int(heads[cell]))
        _link(library, geom, "filed_in", int(places[cell]))
        heads[cell] = geom
        place = int(places[cell])
        while place:
            above = (place - root) // CELL.size
            counts[above] += 1
            place = int(parents[above])
    _native.scatter(places, cells)
