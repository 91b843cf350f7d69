"""Which edits of a model a file may bring.

MuJoCo trusts a model's indices. Those that users edit are checked against their ranges; all the
others are the model's structure, and have to equal the live model's.
"""

from __future__ import annotations

import functools

from simsnap.engines._kit.nodes import require, require_within
from simsnap.engines.mujoco.layout import Arrays, Sizes, counted, names

import mujoco
import numpy as np

_CONTACT_DIMENSIONS = (1, 3, 4, 6)
# Integer arrays by the end of their names: those where any value is safe, then the ranges.
_FREE = ("_contype", "_conaffinity", "_group", "_priority", "cam_resolution")
_INDEXED = {
    "_matid": (-1, "nmat"),
    "_texid": (-1, "ntex"),
    "_targetbodyid": (-1, "nbody"),
    "_actuatorid": (-2, "nactuator" if hasattr(mujoco.MjModel, "nactuator") else "nu"),
}
_ENUMERATED = {
    "_sameframe": "mjtSameFrame",
    "cam_mode": "mjtCamLight",
    "light_mode": "mjtCamLight",
    "light_type": "mjtLightType",
    "tree_sleep_policy": "mjtSleepPolicy",
}
_DIMENSIONS = ("_condim", "pair_dim")
_RELATED = ("geom_type", "geom_dataid", "eq_obj1id", "eq_obj2id")
_LAWS = ("actuator_gaintype", "actuator_biastype")
#: The integer arrays that a file may change, by the end of their names.
EDITABLE = (*_FREE, *_INDEXED, *_ENUMERATED, *_DIMENSIONS, *_RELATED, *_LAWS)

_OPTIONS = {
    "integrator": "mjtIntegrator",
    "collision": "mjtCollision",
    "cone": "mjtCone",
    "jacobian": "mjtJacobian",
    "solver": "mjtSolver",
    "fricmix": "mjtFricMix",
    "solmix": "mjtSolMix",
}
_MOST_CCD_ITERATIONS = 1 << 20  # Scratch memory is sized by it, in 32-bit arithmetic.


def check_options(options: np.void) -> None:
    """Raise if an mjOption selects something that does not exist."""
    limits = {name: _choices(enum) for name, enum in _OPTIONS.items()}
    for name, end in (limits | {"ccd_iterations": _MOST_CCD_ITERATIONS}).items():
        if name in names(options.dtype):
            require_within(f"opt.{name}", int(options[name]), 0, end)


def check_header(header: np.void) -> None:
    """Likewise for the options and the visual settings of an mjModel."""
    check_options(header["opt"])
    settings = header["vis"]["global"]
    if "cameraid" in names(settings.dtype):
        require_within("vis.global.cameraid", int(settings["cameraid"]), -1, int(header["ncam"]))


@functools.cache
def _choices(enum: str) -> int:
    """How many values an enum has. In versions without it, the field is a flag."""
    return len(getattr(mujoco, enum).__members__) if hasattr(mujoco, enum) else 2


def check(header: np.void, edited: Arrays, live: Arrays) -> None:
    """Raise unless MuJoCo can take the saved header, and the `edited` arrays over the live ones."""
    sizes = counted(header) if edited else {}
    for name, array in edited.items():
        if name.endswith(EDITABLE):
            _check_edit(name, array[array != live[name]], sizes)
    if any(name in edited for name in (*_RELATED, *_LAWS)):
        saved = {**live, **edited}
        _check_geoms(saved, live, sizes)
        _check_equalities(saved, live, sizes)
        _check_actuators(saved, live)
    check_header(header)


def _check_edit(name: str, values: np.ndarray, sizes: Sizes) -> None:
    for ending, (low, count) in _INDEXED.items():
        if name.endswith(ending):
            require_within(name, values, low, sizes[count])
    for ending, enum in _ENUMERATED.items():
        if name.endswith(ending):
            require_within(name, values, 0, _choices(enum))
    if name.endswith(_DIMENSIONS):
        require(np.isin(values, _CONTACT_DIMENSIONS), name, "is not 1, 3, 4 or 6")


def _check_geoms(saved: Arrays, live: Arrays, sizes: Sizes) -> None:
    """A primitive may become another, and a mesh or a height field another of its kind."""
    geom, kinds, assets = mujoco.mjtGeom, saved["geom_type"], saved["geom_dataid"]
    both = np.stack([kinds, live["geom_type"]])[:, kinds != live["geom_type"]]
    require_within("geom_type", both, int(geom.mjGEOM_SPHERE), int(geom.mjGEOM_BOX) + 1)
    swapped = assets != live["geom_dataid"]
    meshes, fields = (kinds[swapped] == int(k) for k in (geom.mjGEOM_MESH, geom.mjGEOM_HFIELD))
    limits = meshes * sizes["nmesh"] + fields * sizes["nhfield"]
    require_within("geom_dataid", assets[swapped], 0, limits)
    if "npolygonmax" not in sizes:
        return
    # Collision reserves memory for the meshes that were in use when the model was compiled.
    for mesh in set(assets[swapped][meshes]) - set(live["geom_dataid"]):
        corners = live["mesh_polyvertnum"][live["mesh_polyadr"][mesh] :]
        degrees = live["mesh_polymapnum"][live["mesh_vertadr"][mesh] :]
        fits = (corners[: live["mesh_polynum"][mesh]] <= sizes["npolygonmax"]).all() and (
            degrees[: live["mesh_vertnum"][mesh]] <= sizes["nmeshdegmax"]
        ).all()
        require(fits, "geom_dataid", "names a mesh that the model has no room to collide")


def _check_equalities(saved: Arrays, live: Arrays, sizes: Sizes) -> None:
    """Welds and connections may be given other bodies or sites, as grasping code does."""
    attaches = live["eq_type"] <= int(mujoco.mjtEq.mjEQ_WELD)
    by_site = live.get("eq_objtype", 0) == int(mujoco.mjtObj.mjOBJ_SITE)
    limits = attaches * np.where(by_site, sizes["nsite"], sizes["nbody"])
    for name in ("eq_obj1id", "eq_obj2id"):
        moved = saved[name] != live[name]
        require_within(name, saved[name][moved], 0, limits[moved])


def _check_actuators(saved: Arrays, live: Arrays) -> None:
    """A motor may become a servo and back: these laws need no state or controls of their own."""
    affine = (mujoco.mjtGain.mjGAIN_AFFINE, mujoco.mjtBias.mjBIAS_AFFINE)
    for name, last in zip(_LAWS, affine, strict=True):
        both = np.stack([saved[name], live[name]])[:, saved[name] != live[name]]
        require_within(name, both, 0, int(last) + 1)
