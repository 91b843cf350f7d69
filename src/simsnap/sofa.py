"""Loads SOFA scenes. SOFA itself is set up on first use."""

from simsnap.engines.sofa.build import get_include
from simsnap.engines.sofa.scene import Scene, load

__all__ = ["Scene", "get_include", "load"]
