"""Loads SOFA scenes. SOFA itself is set up on first use."""

from simsnap.engines.sofa.scene import Scene, load

__all__ = ["Scene", "load"]
