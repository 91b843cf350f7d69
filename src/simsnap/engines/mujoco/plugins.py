"""Refuses plugins that keep state where MuJoCo cannot see it."""

from __future__ import annotations

import ctypes
import functools
from pathlib import Path
from typing import Any

from simsnap.model.errors import UnsupportedError

import mujoco


class _Plugin(ctypes.Structure):
    """The start of mjpPlugin, in mjplugin.h."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("nattribute", ctypes.c_int),
        ("attributes", ctypes.c_void_p),
        ("capabilityflags", ctypes.c_int),
        ("needstage", ctypes.c_int),
        *((name, ctypes.c_void_p) for name in ("nstate", "nsensordata", "init", "destroy", "copy")),
    )


def check(model: Any) -> None:
    """A plugin needs a `copy` callback only if it has state beside `plugin_state` and `act`."""
    for slot in model.plugin.tolist():
        if (plugin := _at(slot)).copy:
            raise UnsupportedError(
                f"the plugin {plugin.name.decode(errors='replace')!r} keeps state of its own, "
                "which only its `copy` callback can reach; have it use `plugin_state`"
            )


def library() -> ctypes.CDLL:
    """The library behind the bindings, which do not show the registry of plugins."""
    return ctypes.CDLL(str(next(Path(mujoco.__file__).parent.glob("libmujoco.so*"))))


@functools.cache
def _at(slot: int) -> _Plugin:
    find = library().mjp_getPluginAtSlot
    find.restype = ctypes.c_void_p
    return _Plugin.from_address(find(slot))
