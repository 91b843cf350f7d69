"""The Open Dynamics Engine, through raw handles (`ode-python`, ctypes) or PyODE's objects."""

from __future__ import annotations

import sys
from types import ModuleType

from simsnap.capture.adapter import Adapter


def adapter_for(subject: type | ModuleType) -> Adapter | None:
    if not isinstance(subject, type):
        return None
    from simsnap.engines.ode.handles import Handles, HandlesAdapter

    if issubclass(subject, Handles):
        return HandlesAdapter()
    # Many programs have a module of their own called `ode`.
    if hasattr(sys.modules.get("ode"), "_geom_c2py_lut"):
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
