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

        if not compat.is_surely_native():
            from simsnap.engines.ale import journal

            journal.start_recording()


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for one of ALE's classes."""
    adapters = {
        "ALEInterface": _interface_adapter,
        "ALEState": _cloned_adapter,
        "ALEVectorInterface": _vector_adapter,
    }
    for cls in getattr(subject, "__mro__", ()):
        if cls.__name__ in adapters and cls.__module__.startswith("ale_py."):
            return adapters[cls.__name__]()
    return None


def _interface_adapter() -> Adapter:
    from simsnap.engines._kit.gate import PUBLIC
    from simsnap.engines.ale.compat import GATE

    if GATE.tier() == PUBLIC:
        from simsnap.engines.ale.replay import ReplayAdapter

        return ReplayAdapter()
    from simsnap.engines.ale import interface, journal

    journal.stop_recording()
    return interface.InterfaceAdapter()


def _cloned_adapter() -> Adapter:
    from simsnap.engines.ale.cloned import ClonedAdapter

    return ClonedAdapter()


def _vector_adapter() -> Adapter:
    from simsnap.engines.ale.vector_compat import GATE

    GATE.tier()
    from simsnap.engines.ale.vector import VectorAdapter

    return VectorAdapter()
