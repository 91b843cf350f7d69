"""The Open Dynamics Engine, through raw handles (`ode-python`, ctypes) or PyODE's objects."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable
from types import ModuleType

from simsnap.capture import registry
from simsnap.capture.adapter import Adapter
from simsnap.model.errors import UnsupportedError

_STEPS = frozenset({"dWorldStep", "dWorldQuickStep"})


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


def implied_by(functions: Collection[str], users: Iterable[object], held: Iterable[object]) -> None:
    """Refuse a simulation whose code steps a world through `odepy`, if it names none."""
    from simsnap.engines.ode.handles import Handles

    if _STEPS.isdisjoint(functions) or any(isinstance(each, Handles) for each in held):
        return
    if not any(registry.hooks_for(type(each)) for each in users):
        raise UnsupportedError(
            "the simulation's code steps an ODE world that the simulation does not hold; put "
            "simsnap.ode.Handles with the world and all its spaces in it"
        )


def open_resources() -> tuple[()]:
    """ODE has no connections."""
    return ()


def before_import(name: str) -> None:
    if name == "odepy":
        from simsnap.engines.ode import provision

        provision.offer_library()


def on_import(module: ModuleType) -> None:
    if module.__name__ == "odepy":
        from simsnap.engines.ode import provision

        provision.watch_library(module)
        registry.implied_engines[module.__name__] = __name__
    elif is_pyode(module):
        from simsnap.engines.ode import wrappers

        wrappers.watch_from_import()
