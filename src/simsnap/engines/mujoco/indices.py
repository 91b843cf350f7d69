"""Checks the indices in an mjData from a file.

`mj_step` computes most of them afresh, but `mj_step2`, `mj_contactForce` and others follow them
as they are, with no bounds checks.
"""

from __future__ import annotations

from typing import Any

from simsnap.engines.mujoco.frame import ARENA, Frame
from simsnap.engines.mujoco.records import require, require_within

import mujoco
import numpy as np

_KIND = mujoco.mjtConstraint
_CONSTRAINED = {
    _KIND.mjCNSTR_EQUALITY: "neq",
    _KIND.mjCNSTR_FRICTION_DOF: "nv",
    _KIND.mjCNSTR_FRICTION_TENDON: "ntendon",
    _KIND.mjCNSTR_LIMIT_JOINT: "njnt",
    _KIND.mjCNSTR_LIMIT_TENDON: "ntendon",
    _KIND.mjCNSTR_CONTACT_FRICTIONLESS: "ncon",
    _KIND.mjCNSTR_CONTACT_PYRAMIDAL: "ncon",
    _KIND.mjCNSTR_CONTACT_ELLIPTIC: "ncon",
    _KIND.mjCNSTR_FRICTION_CAPSTAN: "ncap",
}
_OF_ISLANDS = ("tree_", "dof_", "island_", "map_", "iacc", "ifrc_", "iefc_", "efc_island")
_OF_DUAL_OR_METRIC = ("efc_Y", "efc_AR", "efm_")


def check(frame: Frame, model: Any) -> None:
    """Raise if following an index in `frame` would lead outside its array."""
    _check_presence(frame)
    _check_sleep(frame)
    _check_transmissions(frame, model)
    _check_histories(frame, model)
    _check_contacts(frame, model)
    _check_constraints(frame)
    if frame.sizes["nisland"]:
        _check_islands(frame, model)
    _check_metric(frame)


def _check_presence(frame: Frame) -> None:
    for pointer in ARENA:
        if pointer.name not in frame.arrays and not pointer.name.startswith(_OF_DUAL_OR_METRIC):
            count = "nisland" if pointer.name.startswith(_OF_ISLANDS) else "nefc"
            require(not frame.sizes[count], pointer.name, "is missing")


def _check_sparse(frame: Frame, name: str, columns: int) -> None:
    parts = [frame.arrays.get(f"{name}_{part}") for part in ("rownnz", "rowadr", "colind")]
    counts, starts, indices = parts
    if counts is None or starts is None or indices is None:
        require(all(part is None for part in parts), name, "is incomplete")
        return
    require_within(f"{name}_rownnz", counts, 0, columns + 1)
    require_within(f"{name}_rowadr", starts, 0, len(indices) + 1 - counts)
    require(counts.sum() <= len(indices), f"{name}_rownnz", "counts too many entries")
    rows, found = _entries(frame, name)
    require_within(f"{name}_colind", found, 0, columns)
    require((np.diff(found) > 0) | (np.diff(rows) > 0), f"{name}_colind", "is out of order")


def _entries(frame: Frame, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each entry of a sparse matrix."""
    counts, starts = frame.arrays[f"{name}_rownnz"], frame.arrays[f"{name}_rowadr"]
    rows = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(rows)) + (starts - (np.cumsum(counts) - counts))[rows]
    return rows, frame.arrays[f"{name}_colind"][places]


def _check_sleep(frame: Frame) -> None:
    arrays, sizes = frame.arrays, frame.sizes
    cycles = arrays["tree_asleep"]
    asleep = np.flatnonzero(cycles >= 0)
    # Zero is how a user asks for a tree to start asleep, before MuJoCo makes the cycles.
    require_within("tree_asleep", cycles[asleep], 0, sizes["ntree"])
    require_within("ntree_awake", sizes["ntree_awake"], 0, sizes["ntree"] + 1)
    for name, count, total in (
        ("body_awake_ind", "nbody_awake", "nbody"),
        ("parent_awake_ind", "nparent_awake", "nbody"),
        ("dof_awake_ind", "nv_awake", "nv"),
    ):
        require_within(count, sizes[count], 0, sizes[total] + 1)
        require_within(name, arrays[name], 0, sizes[total])


def _check_transmissions(frame: Frame, model: Any) -> None:
    arrays = frame.arrays
    _check_sparse(frame, "moment", model.nv)
    points = arrays["wrap_obj"].size
    require_within("ten_wrapnum", arrays["ten_wrapnum"], 0, points + 1)
    require_within("ten_wrapadr", arrays["ten_wrapadr"], 0, points + 1 - arrays["ten_wrapnum"])
    require_within("wrap_obj", arrays["wrap_obj"], -2, max(model.ngeom, 1))


def _check_histories(frame: Frame, model: Any) -> None:
    """A ring of delayed controls or readings keeps its cursor, as a float, in slot 1."""
    for starts, shapes in (
        (model.actuator_historyadr, model.actuator_history),
        (model.sensor_historyadr, model.sensor_history),
    ):
        rings = shapes[:, 0] > 0
        require_within("history", frame.arrays["history"][starts[rings] + 1], 0, shapes[rings, 0])


def _check_contacts(frame: Frame, model: Any) -> None:
    contacts = frame.arrays["contact"]
    require(np.isin(contacts["dim"], (1, 3, 4, 6)), "contact.dim", "is not 1, 3, 4 or 6")
    for name in ("geom", "geom1", "geom2"):
        require_within(f"contact.{name}", contacts[name], -1, model.ngeom)
    on_flex = contacts["geom"] < 0
    flexes, elements, vertices = (contacts[name][on_flex] for name in ("flex", "elem", "vert"))
    require_within("contact.flex", contacts["flex"], -1, model.nflex)
    require((flexes >= 0) & ((elements >= 0) | (vertices >= 0)), "contact.geom", "touches nothing")
    require_within("contact.elem", elements, -1, model.flex_elemnum[flexes])
    require_within("contact.vert", vertices, -1, model.flex_vertnum[flexes])
    require_within("contact.efc_address", contacts["efc_address"], -1, frame.sizes["nefc"])


def _check_constraints(frame: Frame) -> None:
    arrays, sizes = frame.arrays, frame.sizes
    rows, equalities, frictions = sizes["nefc"], sizes["ne"], sizes["nf"]
    require(equalities + frictions + sizes["nl"] <= rows, "nefc", "is less than its parts")
    if not rows:
        return
    kinds = arrays["efc_type"]
    require_within("efc_type", kinds, 0, len(_CONSTRAINED))
    is_equality = kinds == int(_KIND.mjCNSTR_EQUALITY)
    require(is_equality == (np.arange(rows) < equalities), "ne", "is not the number of equalities")
    limits = np.array([sizes[count] for count in _CONSTRAINED.values()])
    require_within("efc_id", arrays["efc_id"], 0, limits[kinds])
    require_within("tendon_efcadr", arrays["tendon_efcadr"], -1, rows)
    _check_contact_rows(frame)

    _check_sparse(frame, "efc_J", sizes["nv"])
    is_dense = not arrays["efc_J_rownnz"].any()
    joined = arrays["efc_J_rowsuper"]
    require_within("efc_J_rowsuper", joined, 0, rows - np.arange(rows))
    follows = (np.diff(arrays["efc_J_rownnz"]) == 0) & (np.diff(joined) == -1)
    require(follows[joined[:-1] > 0], "efc_J_rowsuper", "joins rows that differ")
    if not is_dense:
        _check_sparse(frame, "efc_Y", sizes["nv"])
        _check_sparse(frame, "efc_AR", rows)


def _check_contact_rows(frame: Frame) -> None:
    """A contact's rows are adjacent, and as many as its cone and its dimension say."""
    kinds, ids, contacts = (frame.arrays[name] for name in ("efc_type", "efc_id", "contact"))
    first, last = int(_KIND.mjCNSTR_CONTACT_FRICTIONLESS), int(_KIND.mjCNSTR_CONTACT_ELLIPTIC)
    found = np.flatnonzero((kinds >= first) & (kinds <= last))
    active = np.flatnonzero(contacts["efc_address"] >= 0)
    starts, dimensions = contacts["efc_address"][active], contacts["dim"][active]
    pyramidal = kinds[starts] == int(_KIND.mjCNSTR_CONTACT_PYRAMIDAL)
    counts = np.where(pyramidal, 2 * (dimensions - 1), dimensions)
    owners = np.repeat(np.arange(len(active)), counts)
    rows = np.arange(len(owners)) + (starts - (np.cumsum(counts) - counts))[owners]
    fits = counts.all() and np.array_equal(np.sort(rows), found)
    fits = fits and (ids[rows] == active[owners]).all()
    require(fits and (kinds[rows] == kinds[starts][owners]).all(), "efc_id", "does not fit contact")


def _check_islands(frame: Frame, model: Any) -> None:
    arrays, sizes = frame.arrays, frame.sizes
    require(sizes["nefc"] or frame.header["efm_active"], "nisland", "counts islands of nothing")
    _check_partition(frame, "tree", arrays["tree_island"], lowest=-1)
    _check_partition(frame, "dof", arrays["dof_island"], lowest=-1)
    _check_partition(frame, "efc", arrays["efc_island"], lowest=0)
    dofs, rows = arrays["map_idof2dof"], arrays["map_iefc2efc"]
    derived = {
        "dof_island": arrays["tree_island"][model.dof_treeid],
        "map_dof2idof": np.argsort(dofs),
        "map_efc2iefc": np.argsort(rows),
    }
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
        row, column = _entries(frame, "efc_J")
        require(islands[row] == arrays["dof_island"][column], "efc_J_colind", "leaves its island")
        in_order = (np.diff(rows) > 0) | (np.diff(islands[rows]) > 0)
        require(in_order, "map_iefc2efc", "is out of order")
    for name, expected in derived.items():
        require(arrays[name] == expected, name, "does not fit the islands")
    require(sizes["nidof"] == arrays["island_nv"].sum(), "nidof", "does not fit the islands")
    require_within("island_dofadr", arrays["island_dofadr"], 0, model.nv + 1 - arrays["island_nv"])


def _check_partition(frame: Frame, kind: str, islands: np.ndarray, lowest: int) -> None:
    """Trees, dofs or rows are listed island by island, and those in no island last."""
    total = frame.sizes["nisland"]
    require_within(f"{kind}_island", islands, lowest, total)
    counts = np.bincount(islands[islands >= 0], minlength=total)
    name, order = f"map_i{kind}2{kind}", frame.arrays[f"map_i{kind}2{kind}"]
    require(np.sort(order) == np.arange(len(islands)), name, "is not a permutation")
    require(np.diff(islands[order] % (total + 1)) >= 0, name, "is out of order")
    count = "island_nv" if kind == "dof" else f"island_n{kind}"
    for name, expected in ((count, counts), (f"island_i{kind}adr", np.cumsum(counts) - counts)):
        require(frame.arrays[name] == expected, name, "does not fit the islands")


def _check_metric(frame: Frame) -> None:
    """The terms of the `discrete` integrator's metric. Its packed arrays are left to `data`."""
    arrays, sizes = frame.arrays, frame.sizes
    require_within("efm_active", frame.header["efm_active"], 0, 3)
    if not frame.header["efm_active"]:
        return
    require("efm_c" in arrays, "efm_c", "is missing")
    for count, total, names in (
        ("nefmT", "ntendon", ("efm_tid", "efm_ts", "efm_tk")),
        ("nefmA", "nactuator", ("efm_aid", "efm_as", "efm_ak")),
    ):
        if sizes[count]:
            require(
                sizes[count] <= sizes[total] and arrays.keys() >= {*names}, count, "is too large"
            )
            require_within(names[0], arrays[names[0]], 0, sizes[total])
