"""The target `scene.py`, for a file with SofaPython3's `createScene`."""

from __future__ import annotations

import atexit
import functools
import importlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from simsnap.engines.sofa.live import wrappers
from simsnap.targets.target import Target


def target(path: Path, create_scene: Callable[[Any], object]) -> Target:
    """A scene that runs by itself, or by its controllers."""
    return Target(path.name, functools.partial(_build_beside, path, create_scene), step)


def _build_beside(path: Path, create_scene: Callable[[Any], object]) -> Any:
    """`runSofa` also builds a scene in its folder, where its meshes are."""
    importlib.import_module("SofaRuntime")
    _keep_farewells_out_of_reports()
    before = os.getcwd()
    os.chdir(path.parent)
    try:
        root = build(create_scene)
    finally:
        os.chdir(before)
    if not isinstance(bridge := wrappers.library(), str):
        # Else two runs of a scene with an assembled matrix may differ, with no restore at all.
        wrappers.top_of(root, bridge).call("sum in scene order")
    return root


@functools.cache
def _keep_farewells_out_of_reports() -> None:
    """SofaPython3 prints at exit, after the command's JSON. The last handler runs first."""
    atexit.register(os.dup2, 2, 1)


def build(create_scene: Callable[[Any], object]) -> Any:
    """The root, ready to step, with SOFA's own components loaded as `runSofa` has them."""
    sofa = importlib.import_module("Sofa")
    for name in filter(wrappers.has_library, ("Sofa.Component", "Sofa.GL.Component")):
        importlib.import_module("SofaRuntime").importPlugin(name)
    root = sofa.Core.Node("root")
    create_scene(root)
    sofa.Simulation.initRoot(root)
    return root


def step(root: Any, t: int) -> list[Any]:
    """Advance, and give the time, then the position and velocity of every mechanical state."""
    importlib.import_module("Sofa").Simulation.animate(root, root.dt.value)
    objects = (obj for _, obj in wrappers.below(root))
    states = [obj for obj in objects if obj.getClassName() == "MechanicalObject"]
    vectors = (state.getData(name) for state in states for name in ("position", "velocity"))
    return [root.time.value, *(each.array().copy() for each in vectors)]
