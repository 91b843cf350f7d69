"""What `verify` can do to an engine's own objects between a save and its restore.

The user's `step` never runs among bodies made or destroyed here: it would follow a dead pointer.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

_STEPS = 10
_BODIES = "bodies created and destroyed"


def _instance_of(package: str, name: str) -> Callable[[Any], bool]:
    """By name, so that no engine is imported."""
    return lambda obj: any(
        cls.__name__ == name and f"{cls.__module__}.".startswith(f"{package}.")
        for cls in type(obj).__mro__
    )


def _is_mujoco(obj: Any) -> bool:
    return _instance_of("mujoco", "MjData")(obj) and hasattr(obj, "model")


def _push_mujoco(data: Any) -> None:
    data.xfrc_applied[:, :3] += np.outer(data.model.body_mass, (0.3, -0.2, 0.1))


def _reset_mujoco(data: Any) -> None:
    importlib.import_module("mujoco").mj_resetData(data.model, data)


# The world that was captured, and not the module, which may mean another connection. A window's
# or a server's world has another class, and is not ours to take apart.
_is_pybullet = _instance_of("simsnap.engines.pybullet", "Connection")


def _churn_pybullet(connection: Any) -> None:
    p, there = importlib.import_module("pybullet"), {"physicsClientId": connection.id}
    bodies = [p.getBodyUniqueId(index, **there) for index in range(p.getNumBodies(**there))]
    ball = p.createCollisionShape(p.GEOM_SPHERE, radius=0.1, **there)
    p.createMultiBody(1, ball, basePosition=(0.05, 0, 0.2), **there)
    for _ in range(_STEPS):
        p.stepSimulation(**there)
    for body in bodies[::2]:
        p.removeBody(body, **there)


def _reset_pybullet(connection: Any) -> None:
    importlib.import_module("pybullet").resetSimulation(physicsClientId=connection.id)


def _churn_box2d(world: Any) -> None:
    for body in list(world.bodies)[::2]:
        world.DestroyBody(body)
    world.CreateDynamicBody(position=(0, 1)).CreateCircleFixture(radius=0.5, density=1)


def _churn_pymunk(space: Any) -> None:
    pymunk = importlib.import_module("pymunk")
    for body in list(space.bodies)[::2]:
        joints = [each for each in space.constraints if body in (each.a, each.b)]
        shapes = [each for each in space.shapes if each.body is body]
        space.remove(*joints, *shapes, body)
    ball = pymunk.Body(1, 1)
    space.add(ball, pymunk.Circle(ball, 1))


def _tilt_sofa(scene: Any) -> None:
    gravity = scene.data("/.gravity")
    scene.set("/.gravity", gravity + 0.1 * np.roll(gravity, 1))


#: As `checking.detours` lists its own.
ENGINE_DETOURS = (
    ("pushes", _is_mujoco, _push_mujoco, True),
    ("mj_resetData", _is_mujoco, _reset_mujoco, False),
    (_BODIES, _is_pybullet, _churn_pybullet, False),
    ("resetSimulation", _is_pybullet, _reset_pybullet, False),
    (_BODIES, _instance_of("Box2D", "b2World"), _churn_box2d, False),
    (_BODIES, _instance_of("pymunk", "Space"), _churn_pymunk, False),
    ("reset_game", _instance_of("ale_py", "ALEInterface"), lambda ale: ale.reset_game(), False),
    ("other gravity", _instance_of("simsnap.engines.sofa", "Scene"), _tilt_sofa, True),
)
