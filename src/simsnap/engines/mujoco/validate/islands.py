"""Checks the constraint islands in an mjData from a file."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.nodes import require, require_within
from simsnap.engines.mujoco.layout import Arrays, Sizes
from simsnap.engines.mujoco.validate import sparse

import numpy as np


def check(arrays: Arrays, sizes: Sizes, model: Any) -> None:
    """Raise unless the islands divide the degrees of freedom and the constraints among them."""
    if "island_dofind" in arrays:
        _check_lists(arrays, sizes)
        return
    _check_partition(arrays, sizes, "dof", lowest=-1)
    _check_partition(arrays, sizes, "efc", lowest=0)
    dofs, rows = arrays["map_idof2dof"], arrays["map_iefc2efc"]
    derived = {"map_dof2idof": np.argsort(dofs), "map_efc2iefc": np.argsort(rows)}
    if "tree_island" in arrays:
        _check_partition(arrays, sizes, "tree", lowest=-1)
        derived["dof_island"] = arrays["tree_island"][model.dof_treeid]
    if sizes["nefc"]:
        islands, equalities = arrays["efc_island"], sizes["ne"]
        derived |= {
            "iefc_type": arrays["efc_type"][rows],
            "iefc_id": arrays["efc_id"][rows],
            "island_ne": np.bincount(islands[:equalities], minlength=sizes["nisland"]),
            "island_nf": np.bincount(
                islands[equalities:][: sizes["nf"]], minlength=sizes["nisland"]
            ),
        }
        row, column = sparse.entries(arrays, "efc_J")
        require(islands[row] == arrays["dof_island"][column], "efc_J_colind", "leaves its island")
        in_order = (np.diff(rows) > 0) | (np.diff(islands[rows]) > 0)
        require(in_order, "map_iefc2efc", "is out of order")
    for name, expected in derived.items():
        require(arrays[name] == expected, name, "does not fit the islands")
    require(sizes["nidof"] == arrays["island_nv"].sum(), "nidof", "does not fit the islands")
    require_within("island_dofadr", arrays["island_dofadr"], 0, model.nv + 1 - arrays["island_nv"])
    _check_blocks(arrays, "iM", "island_nv", "island_nv")
    _check_blocks(arrays, "iefc_J", "island_nefc", "island_nv")
    _check_blocks(arrays, "iefc_JT", "island_nv", "island_nefc")


def _check_partition(arrays: Arrays, sizes: Sizes, kind: str, lowest: int) -> None:
    """Trees, dofs or rows are listed island by island, and those in no island last."""
    total, islands = sizes["nisland"], arrays[f"{kind}_island"]
    require_within(f"{kind}_island", islands, lowest, total)
    counts = np.bincount(islands[islands >= 0], minlength=total)
    name, order = f"map_i{kind}2{kind}", arrays[f"map_i{kind}2{kind}"]
    require(np.sort(order) == np.arange(len(islands)), name, "is not a permutation")
    require(np.diff(islands[order] % (total + 1)) >= 0, name, "is out of order")
    count = "island_nv" if kind == "dof" else f"island_n{kind}"
    for name, expected in ((count, counts), (f"island_i{kind}adr", np.cumsum(counts) - counts)):
        require(arrays[name] == expected, name, "does not fit the islands")


def _check_blocks(arrays: Arrays, name: str, heights: str, widths: str) -> None:
    """MuJoCo 3.3.3 to 3.9 keep matrices with a block for each island."""
    if f"{name}_rownnz" in arrays:
        sparse.check(arrays, name, int(arrays[widths].max()), in_order=False)
        sparse.check_supernodes(arrays, name)
        rows, columns = sparse.entries(arrays, name)
        limits = np.repeat(arrays[widths], arrays[heights])
        require_within(f"{name}_colind", columns, 0, limits[rows])


def _check_lists(arrays: Arrays, sizes: Sizes) -> None:
    """Before MuJoCo 3.3.3, an island is a list of degrees of freedom and one of constraints."""
    for kind, lowest in (("dof", -1), ("efc", 0)):
        islands = arrays[f"{kind}_island"]
        require_within(f"{kind}_island", islands, lowest, sizes["nisland"])
        members = np.argsort(islands, kind="stable")[np.count_nonzero(islands < 0) :]
        counts = np.bincount(islands[members], minlength=sizes["nisland"])
        for name, expected in (
            ("num", counts),
            ("adr", np.cumsum(counts) - counts),
            ("ind", members),
        ):
            found = arrays[f"island_{kind}{name}"][: len(expected)]
            require(found == expected, f"island_{kind}{name}", "does not fit the islands")
    lengths = np.append(arrays["island_dofnum"], 0)[arrays["dof_island"]]
    require_within("dof_islandind", arrays["dof_islandind"], -1, lengths)
