"""The version gate of ODE. Each binding may load a library of its own, so each has a gate."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from functools import partial

from simsnap.engines._kit.gate import NATIVE, Gate, scene_in
from simsnap.engines.ode import _native, layout_check, library
from simsnap.engines.ode.library import FIRST_USE, Library, is_pyode, path_behind, watched
from simsnap.model.errors import UnsupportedError

# ODE cannot say its version. Its autotools build names the file by interface, not by release.
_RELEASES = {"8.0.2": "0.16.2", "8.2.0": "0.16.6"}
_TESTED = ("0.16.2", "0.16.2 with assertions", "0.16.5", "0.16.6")
_SUPPORTED = "ODE 0.16.2 to 0.16.6 in double precision, as Debian and conda-forge build it"


def gate_for(path: str) -> Gate:
    """The gate of the library at `path`."""
    with FIRST_USE:
        return _gate(os.path.realpath(path))


@functools.cache
def _gate(path: str) -> Gate:
    options = library.configuration(path)
    number = os.path.basename(path).partition(".so.")[2] or "unnumbered"
    assertions = "" if "ODE_EXT_no_debug" in options else " with assertions"
    return Gate(
        module=__name__,
        name="ODE",
        version=_RELEASES.get(number, number) + assertions,
        tiers={NATIVE: partial(_confirm_layout, path)},
        tested=_TESTED,
        supported=_SUPPORTED,
        scene=scene_in(f"{__package__}.check_scene", path),
        files=lambda: [path],
        precision="single" if "ODE_single_precision" in options else "double",
        build=path,
    )


@functools.cache
def confirmed(path: str) -> Library:
    """The library at `path`, or the gate's refusal."""
    with FIRST_USE:
        gate_for(path).tier()
        return watched(path)


def _confirm_layout(path: str) -> None:
    layout_check.check(watched(path))
    _native.watch_meetings(path)


def pyode_library() -> str:
    """The path of the library that PyODE is linked with."""
    return path_behind(ctypes.CDLL(sys.modules["ode"].__file__).dWorldCreate)


def __getattr__(name: str) -> Gate:
    """`GATE` is that of the library which an imported binding has loaded. It loads none."""
    if name != "GATE":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if odepy := sys.modules.get("odepy"):
        return gate_for(path_behind(odepy.dWorldCreate))
    if is_pyode(sys.modules.get("ode")):
        return gate_for(pyode_library())
    raise UnsupportedError("no binding of ODE is imported; import odepy or PyODE's ode first")
