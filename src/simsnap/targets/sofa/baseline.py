"""The method of SOFA's snapshot proposal: every Data as text."""

from __future__ import annotations

from simsnap.engines.sofa import wire
from simsnap.engines.sofa.scene import Scene
from simsnap.targets import Recipe


def _save(scene: Scene) -> bytes:
    return scene._running().worker.call("save text")


def _restore(scene: Scene, saved: bytes) -> None:
    run = scene._running()
    run.worker.call("restore text", *wire.unpack(saved))
    run.history = run.history._replace(complete=False)


AS_TEXT = Recipe("every Data as text", _save, _restore)


def recipe_for(sim: object) -> Recipe | None:
    """The text method, for a scene."""
    return AS_TEXT if isinstance(sim, Scene) else None
