"""What MuJoCo leaves uninitialised in an arena. A tree that held it would differ between runs."""

from __future__ import annotations

from simsnap.engines.mujoco.layout import Arrays, Sizes
from simsnap.engines.mujoco.validate import sparse
from simsnap.model.errors import FormatError

import numpy as np

# Each solve writes these before it reads them, and some solvers leave them uninitialised.
SCRATCH = (
    *("ifrc_smooth", "iacc_smooth", "iacc", "ifrc_constraint"),
    *("iefc_aref", "iefc_state", "iefc_force"),
)
_INDICES = ("rownnz", "rowadr", "rowsuper", "colind")
_JACOBIANS = ("efc_J", "efc_JT", "iefc_J", "iefc_JT")
_SPARSE_ONLY = tuple(f"{name}_{part}" for name in (*_JACOBIANS, "efc_AR") for part in _INDICES)
_PARTLY_USED = {"nefmT": ("efm_tid", "efm_ts", "efm_tk"), "nefmA": ("efm_aid", "efm_as", "efm_ak")}


def unused(sizes: Sizes, *, is_dense: bool) -> tuple[str, ...]:
    """The arrays that hold nothing but leftovers."""
    if not is_dense:
        return SCRATCH
    # Only the islands of MuJoCo 3.0 to 3.3.2, which have no `nidof`, read a dense transpose.
    is_read = sizes.get("nisland") and "nidof" not in sizes
    return (*SCRATCH, *_SPARSE_ONLY, "iefc_JT", *(() if is_read else ("efc_JT",)))


def clear(header: np.void, arrays: Arrays, sizes: Sizes) -> tuple[str, ...]:
    """Zero the leftovers in arrays that are partly used, and name those that are not used."""
    if not sizes["nefc"]:
        for name in sizes.keys() & ("ne", "nf", "nl"):
            header[name] = 0
    for count, names in _PARTLY_USED.items():
        for name in arrays.keys() & names:
            arrays[name][sizes[count] :] = 0
    is_dense = not _has_sparse_jacobian(arrays, sizes)
    if is_dense:
        _clear_dense(arrays, sizes)
    else:
        _clear_supernodes(arrays)
        _clear_between_rows(arrays, "efc_AR", "efc_AR")
    _clear_between_rows(arrays, "iM", "iM", "iLD")
    return unused(sizes, is_dense=is_dense)


def _clear_dense(arrays: Arrays, sizes: Sizes) -> None:
    """Room is made for rows that turn out to be empty, and an island fills only its own block."""
    for name in arrays.keys() & ("efc_J", "efc_JT"):
        arrays[name][sizes["nefc"] * sizes["nv"] :] = 0
    if "iefc_J" in arrays and sizes["nisland"]:
        starts = (arrays["island_iefcadr"] * sizes["nidof"]).tolist()
        ends = (starts + arrays["island_nefc"] * arrays["island_nv"]).tolist()
        for end, following in zip(ends, [*starts[1:], None], strict=True):
            arrays["iefc_J"][end:following] = 0


def _clear_between_rows(arrays: Arrays, matrix: str, *values: str) -> None:
    if f"{matrix}_colind" in arrays:
        is_spare = np.ones(arrays[f"{matrix}_colind"].size, bool)
        is_spare[sparse.places(arrays, matrix)[1]] = False
        for name in (f"{matrix}_colind", *values):
            arrays[name].reshape(-1)[is_spare] = 0


def _clear_supernodes(arrays: Arrays) -> None:
    """Builds that do not use AVX leave some of them out."""
    for name in _JACOBIANS:
        try:
            sparse.check_supernodes(arrays, name)
        except FormatError:
            arrays[f"{name}_rowsuper"][:] = 0


def _has_sparse_jacobian(arrays: Arrays, sizes: Sizes) -> bool:
    """Told from the arrays, since the model's option may have changed since the step."""
    entries = sizes["nefc"] * sizes["nv"]
    if "efc_J_rownnz" not in arrays or arrays["efc_J"].size < entries:
        return True
    try:
        sparse.check(arrays, "efc_J", sizes["nv"])
    except FormatError:
        return False
    counts = arrays["efc_J_rownnz"]
    is_packed = np.array_equal(arrays["efc_J_rowadr"], np.cumsum(counts) - counts)
    return bool(is_packed and 0 < counts.sum() == arrays["efc_J"].size)
