"""SOFA, through a bridge that is compiled on first use: XML scenes, and SofaPython3's (`live`)."""

from __future__ import annotations

from simsnap.capture.adapter import Adapter


def adapter_for(subject: object) -> Adapter | None:
    """The adapter for scenes, and for SofaPython3's objects."""
    if isinstance(subject, type) and any(c.__module__ == "Sofa.Core" for c in subject.__mro__):
        from simsnap.engines.sofa.live import adapters

        return adapters.adapter_for(subject)
    from simsnap.engines.sofa.scene import Scene

    if not (isinstance(subject, type) and issubclass(subject, Scene)):
        return None
    from simsnap.engines.sofa.adapters import SceneAdapter
    from simsnap.engines.sofa.compat import GATE

    GATE.tier()
    return SceneAdapter()
