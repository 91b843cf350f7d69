"""The scene that the self-check runs."""

from __future__ import annotations

import struct
from typing import Any

import Box2D


def build() -> Any:
    """A stack of boxes on the ground, one of them hinged to it."""
    world = Box2D.b2World()
    ground = world.CreateStaticBody(shapes=Box2D.b2EdgeShape(vertices=[(-50, 0), (50, 0)]))
    for level in range(5):
        box = world.CreateDynamicBody(position=(0.1 * level, 0.5 + level))
        box.CreatePolygonFixture(box=(0.5, 0.5), density=1, friction=0.5)
    world.CreateRevoluteJoint(bodyA=ground, bodyB=box, anchor=(2, 5))
    return world


def step(world: Any, t: int) -> bytes:
    """Bodies come and go, so that a restore has to bring some back and take others away."""
    if t % 10 == 0:
        ball = world.CreateDynamicBody(position=(-2, 1 + t % 3), linearVelocity=(5 + t % 7, 0))
        ball.CreateCircleFixture(radius=0.3, density=2)
    if world.bodyCount > 9:
        world.DestroyBody(world.bodies[6])
    world.Step(1 / 60, 8, 3)
    return b"".join(struct.pack("3f", *body.position, body.angle) for body in world.bodies)
