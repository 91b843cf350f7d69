"""The Arcade Learning Environment."""

from __future__ import annotations

import contextlib
from typing import Any

from simsnap.capture.adapter import Adapter


def on_import(module: Any) -> None:
    """A build that may have to be restored by replay is recorded from the start."""
    # A build that we cannot even look at is refused at the first save, not at its import.
    with contextlib.suppress(Exception):
        from simsnap.engines.ale import compat

        if not compat.IS_SURELY_NATIVE:
            from simsnap.engines.ale import journal

            journal.start_recording()


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for one of ALE's classes. Each is imported once its gate has opened."""
    bases = getattr(subject, "__mro__", ())
    names = {cls.__name__ for cls in bases if cls.__module__.startswith("ale_py.")}
    if "ALEState" in names:
        from simsnap.engines.ale.adapters.cloned import ClonedAdapter

        return ClonedAdapter()
    if names.isdisjoint({"ALEInterface", "ALEVectorInterface"}):
        return None
    from simsnap.engines._kit.gate import PUBLIC
    from simsnap.engines.ale import compat, journal

    if "ALEVectorInterface" in names:
        compat.VECTOR_GATE.tier()
        from simsnap.engines.ale.adapters.vector import VectorAdapter

        return VectorAdapter()
    if compat.GATE.tier() == PUBLIC:
        from simsnap.engines.ale.adapters.replay import ReplayAdapter

        return ReplayAdapter()
    from simsnap.engines.ale.adapters.interface import InterfaceAdapter

    journal.stop_recording()
    return InterfaceAdapter()
