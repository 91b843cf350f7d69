"""The Arcade Learning Environment."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter
from simsnap.model.errors import UnsupportedError


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for one of ALE's classes."""
    from simsnap.engines.ale import cloned, interface, vector

    import ale_py

    adapters = {
        "ALEInterface": interface.InterfaceAdapter,
        "ALEState": cloned.ClonedAdapter,
        "ALEVectorInterface": vector.VectorAdapter,
    }
    for cls in getattr(subject, "__mro__", ()):
        if cls.__name__ in adapters and cls is getattr(ale_py, cls.__name__):
            if not ale_py.__version__.startswith("0.12."):
                raise UnsupportedError(
                    f"ALE {ale_py.__version__} is not confirmed; install ale-py 0.12 from PyPI"
                )
            return adapters[cls.__name__]()
    return None
