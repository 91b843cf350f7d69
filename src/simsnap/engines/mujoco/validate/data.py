"""Checks the indices in an mjData from a file.

`mj_step` computes most of them afresh, but `mj_step2`, `mj_contactForce` and others follow them
as they are, with no bounds checks.
"""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.nodes import require, require_within
from simsnap.engines.mujoco.layout import Arrays, Sizes, names
from simsnap.engines.mujoco.validate import islands, sparse

import mujoco
import numpy as np

_KIND = mujoco.mjtConstraint
# What a constraint's id counts, by the end of its kind's name.
_CONSTRAINED = {"EQUALITY": "neq", "DOF": "nv", "TENDON": "ntendon", "JOINT": "njnt"}
_CONSTRAINED |= dict.fromkeys(("FRICTIONLESS", "PYRAMIDAL", "ELLIPTIC"), "ncon")
_CONSTRAINED |= {"CAPSTAN": "ncap"}
_UNKNOWN = 2**31
_OF_ISLANDS = (
    *("tree_", "dof_", "island_", "map_", "efc_island"),
    *("iacc", "ifrc_", "iefc_", "iM", "iLD"),
)
_ALWAYS = ("efc_", "tendon_")
_OF_DUAL = ("efc_Y", "efc_AR")


def check_buffer(arrays: Arrays, sizes: Sizes, model: Any) -> None:
    """Raise if following an index in the buffer would lead outside its array."""
    if "tree_asleep" in arrays:
        _check_sleep(arrays, sizes)
    _check_transmissions(arrays, sizes)
    if "history" in arrays:
        _check_histories(arrays, model)
    # Older versions keep these in the data, and newer ones in the model.
    for name in ("ten_J", "flexedge_J", "B", "C", "D", "M"):
        sparse.check(arrays, name, sizes["nv"], in_order=False)
    for name in arrays.keys() & {"mapM2C", "mapM2D", "mapM2M", "mapD2M", "D_diag"}:
        require_within(name, arrays[name], 0, sizes["nD" if name == "mapD2M" else "nM"])


def check_arena(arrays: Arrays, sizes: Sizes, model: Any, absent: list[str]) -> None:
    """Likewise for the arena, where the `absent` arrays have not been allocated."""
    for name in absent:
        if name.startswith(_OF_ISLANDS):
            require(not sizes["nisland"], name, "is missing")
        elif name.startswith(_ALWAYS) and not name.startswith(_OF_DUAL):
            require(not sizes["nefc"], name, "is missing")
    _check_contacts(arrays["contact"], sizes, model)
    _check_constraints(arrays, sizes)
    if sizes.get("nisland"):
        require(sizes["nefc"] or sizes.get("efm_active"), "nisland", "counts islands of nothing")
        islands.check(arrays, sizes, model)
    if sizes.get("efm_active"):
        _check_metric(arrays, sizes)


def _check_sleep(arrays: Arrays, sizes: Sizes) -> None:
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


def _check_transmissions(arrays: Arrays, sizes: Sizes) -> None:
    sparse.check(arrays, "moment", sizes["nv"])
    points = arrays["wrap_obj"].size
    require_within("ten_wrapnum", arrays["ten_wrapnum"], 0, points + 1)
    require_within("ten_wrapadr", arrays["ten_wrapadr"], 0, points + 1 - arrays["ten_wrapnum"])
    require_within("wrap_obj", arrays["wrap_obj"], -2, max(sizes["ngeom"], 1))


def _check_histories(arrays: Arrays, model: Any) -> None:
    """A ring of delayed controls or readings keeps its cursor, as a float, in slot 1."""
    for starts, shapes in (
        (model.actuator_historyadr, model.actuator_history),
        (model.sensor_historyadr, model.sensor_history),
    ):
        rings = shapes[:, 0] > 0
        require_within("history", arrays["history"][starts[rings] + 1], 0, shapes[rings, 0])


def _check_contacts(contacts: np.ndarray, sizes: Sizes, model: Any) -> None:
    require(np.isin(contacts["dim"], (1, 3, 4, 6)), "contact.dim", "is not 1, 3, 4 or 6")
    has_flexes = "flex" in names(contacts.dtype)
    for name in {"geom", "geom1", "geom2"}.intersection(names(contacts.dtype)):
        require_within(f"contact.{name}", contacts[name], -1 if has_flexes else 0, sizes["ngeom"])
    require_within("contact.efc_address", contacts["efc_address"], -_UNKNOWN, sizes["nefc"])
    if not has_flexes or model is None:
        return
    on_flex = contacts["geom"] < 0
    flexes, elements, vertices = (contacts[name][on_flex] for name in ("flex", "elem", "vert"))
    require_within("contact.flex", contacts["flex"], -1, model.nflex)
    require((flexes >= 0) & ((elements >= 0) | (vertices >= 0)), "contact.geom", "touches nothing")
    require_within("contact.elem", elements, -1, model.flex_elemnum[flexes])
    require_within("contact.vert", vertices, -1, model.flex_vertnum[flexes])


def _check_constraints(arrays: Arrays, sizes: Sizes) -> None:
    rows, equalities, frictions = sizes["nefc"], sizes["ne"], sizes["nf"]
    require(equalities + frictions + sizes.get("nl", 0) <= rows, "nefc", "is less than its parts")
    if not rows:
        return
    kinds = arrays["efc_type"]
    require_within("efc_type", kinds, 0, len(_KIND.__members__))
    is_equality = kinds == int(_KIND.mjCNSTR_EQUALITY)
    require(is_equality == (np.arange(rows) < equalities), "ne", "is not the number of equalities")
    counts = (_CONSTRAINED.get(name.rpartition("_")[2], "") for name in _KIND.__members__)
    limits = np.array([sizes.get(count, _UNKNOWN) for count in counts], np.int64)
    require_within("efc_id", arrays["efc_id"], 0, limits[kinds])
    require_within("tendon_efcadr", arrays.get("tendon_efcadr", ()), -1, rows)
    _check_contact_rows(arrays)

    sparse.check(arrays, "efc_J", sizes["nv"])
    sparse.check_supernodes(arrays, "efc_J")
    if arrays["efc_J_rownnz"].any():
        sparse.check(arrays, "efc_JT", rows)
        sparse.check_supernodes(arrays, "efc_JT")
        sparse.check(arrays, "efc_Y", sizes["nv"])
        sparse.check(arrays, "efc_AR", rows)


def _check_contact_rows(arrays: Arrays) -> None:
    """A contact's rows are adjacent, and as many as its cone and its dimension say."""
    kinds, ids, contacts = (arrays[name] for name in ("efc_type", "efc_id", "contact"))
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


def _check_metric(arrays: Arrays, sizes: Sizes) -> None:
    """The terms of the `discrete` integrator's metric. Its packed arrays are left to `data`."""
    require_within("efm_active", sizes["efm_active"], 0, 3)
    require("efm_c" in arrays, "efm_c", "is missing")
    for count, total, terms in (
        ("nefmT", "ntendon", ("efm_tid", "efm_ts", "efm_tk")),
        ("nefmA", "nactuator", ("efm_aid", "efm_as", "efm_ak")),
    ):
        if sizes.get(count):
            require(
                sizes[count] <= sizes[total] and arrays.keys() >= {*terms}, count, "is too large"
            )
            require_within(terms[0], arrays[terms[0]], 0, sizes[total])
