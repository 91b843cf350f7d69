"""The Open Dynamics Engine, through raw handles (`ode-python`, ctypes) or PyODE's objects."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Collection, Iterable
from types import ModuleType

from simsnap.capture import registry
from simsnap.capture.adapter import Adapter
from simsnap.engines.ode.library import is_pyode, path_behind, watched
from simsnap.model.errors import UnsupportedError

_STEPS = frozenset({"dWorldStep", "dWorldQuickStep"})


def adapter_for(subject: type | ModuleType) -> Adapter | None:
    if not isinstance(subject, type):
        return None
    from simsnap.engines.ode.adapters import HandlesAdapter
    from simsnap.engines.ode.handles import Handles

    if issubclass(subject, Handles):
        return HandlesAdapter()
    if is_pyode(sys.modules.get("ode")):
        from simsnap.engines.ode.pyode import adapters

        return adapters.adapter_for(subject)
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
        from simsnap.engines.ode import library_download

        library_download.offer_library()


def on_import(module: ModuleType) -> None:
    if module.__name__ == "odepy":
        # Knowing every object from the start tells a stale handle from a live one. An unknown
        # build is refused when it is saved, not when it is imported.
        with contextlib.suppress(UnsupportedError):
            watched(path_behind(module.dWorldCreate))
        registry.implied_engines[module.__name__] = __name__
    elif is_pyode(module):
        from simsnap.engines.ode.pyode import wrappers

        wrappers.watch_from_import()
