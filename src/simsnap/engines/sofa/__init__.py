"""SOFA, through a bridge that is compiled on first use and runs each scene in its own process."""

from __future__ import annotations

from simsnap.capture.adapter import Adapter


def adapter_for(subject: object) -> Adapter | None:
    """The adapter for scenes."""
    from simsnap.engines.sofa.scene import Scene

    if not (isinstance(subject, type) and issubclass(subject, Scene)):
        return None
    from simsnap.engines.sofa.adapters import SceneAdapter
    from simsnap.engines.sofa.compat import GATE

    GATE.tier()
    return SceneAdapter()
