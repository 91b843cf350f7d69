"""The Open Dynamics Engine, through raw handles (`ode-python`, ctypes) or PyODE's objects."""

from __future__ import annotations

import sys
from types import ModuleType

from simsnap.capture.adapter import Adapter


def is_pyode(module: object) -> bool:
    """Many programs have a module of their own called `ode`."""
    return hasattr(module, "_geom_c2py_lut")


def adapter_for(subject: type | ModuleType) -> Adapter | None:
    if not isinstance(subject, type):
        return None
    from simsnap.engines.ode.handles import Handles, HandlesAdapter

    if issubclass(subject, Handles):
        return HandlesAdapter()
    if is_pyode(sys.modules.get("ode")):
        from simsnap.engines.ode import pyode

        return pyode.adapter_for(subject)
    return None


def before_import(name: str) -> None:
    if name == "odepy":
        from simsnap.engines.ode import provision

        provision.offer_library()


def on_import(module: ModuleType) -> None:
    if module.__name__ == "odepy":
        from simsnap.engines.ode import provision

        provision.watch_library(module)
    elif is_pyode(module):
        from simsnap.engines.ode import wrappers

        wrappers.watch_from_import()
