"""What Box2D's users do: keep each moving body's position and velocities, and set them again."""

from __future__ import annotations

from typing import Any

from simsnap.targets import Recipe

import Box2D


def save_bodies(bodies: Any) -> list[tuple[Any, ...]]:
    return [
        (body, tuple(body.position), body.angle, tuple(body.linearVelocity), body.angularVelocity)
        for body in bodies
    ]


def restore_bodies(saved: list[tuple[Any, ...]]) -> None:
    for body, position, angle, velocity, spin in saved:
        body.transform = (position, angle)
        body.linearVelocity, body.angularVelocity = velocity, spin


def _save(world: Any) -> list[tuple[Any, ...]]:
    return save_bodies(body for body in world.bodies if body.type != Box2D.b2_staticBody)


def _restore(world: Any, saved: list[tuple[Any, ...]]) -> None:
    # Setting a destroyed body would corrupt the world.
    present = set(world.bodies)
    restore_bodies([each for each in saved if each[0] in present])


POSITIONS_AND_VELOCITIES = Recipe("positions and velocities", _save, _restore)


def recipe_for(sim: object) -> Recipe | None:
    return POSITIONS_AND_VELOCITIES if isinstance(sim, Box2D.b2World) else None
