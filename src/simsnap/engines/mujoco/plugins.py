"""Refuses plugins that keep state where MuJoCo cannot see it."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

from simsnap.engines.mujoco.library import function
from simsnap.model.errors import UnsupportedError

# Until MuJoCo 3.2.3 these damped by the last step's edge lengths, which only they hold.
_DAMPED_PRIVATELY = (b"mujoco.elasticity.solid", b"mujoco.elasticity.membrane")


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
    for instance, slot in enumerate(model.plugin.tolist() if model.nplugin else ()):
        plugin = _at(slot)
        name = plugin.name.decode(errors="replace")
        if plugin.copy:
            raise UnsupportedError(
                f"the plugin {name!r} keeps state of its own, "
                "which only its `copy` callback can reach; have it use `plugin_state`"
            )
        if plugin.name in _DAMPED_PRIVATELY and _damping(model, instance):
            raise UnsupportedError(
                f"with `damping`, the plugin {name!r} keeps state that nothing can reach; "
                "set it to 0, or use the <elasticity> element of MuJoCo 3.2.4 and later"
            )


def is_registered(slot: int) -> bool:
    """Whether a plugin has this number in this process."""
    return 0 <= slot < function("mjp_pluginCount", ctypes.c_int)()


@functools.cache
def _at(slot: int) -> _Plugin:
    address = function("mjp_getPluginAtSlot", ctypes.c_void_p, ctypes.c_int)(slot)
    return _Plugin.from_address(address)


def _damping(model: Any, instance: int) -> float:
    text = ctypes.c_char_p
    setting = function("mj_getPluginConfig", text, ctypes.c_void_p, ctypes.c_int, text)
    return float(setting(model._address, instance, b"damping") or 0)
