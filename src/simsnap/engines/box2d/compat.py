"""Which builds of Box2D can be captured: `box2d` and `box2d-py` both install the module `Box2D`."""

from __future__ import annotations

import struct
import sys
from typing import Any

from simsnap.engines._kit.gate import NATIVE, CheckScene, Gate

import Box2D


def _confirm_native() -> None:
    from simsnap.engines.box2d.self_check import confirm_build

    confirm_build()


def _build() -> Any:
    """A stack of boxes on the ground, one of them hinged to it."""
    world = Box2D.b2World()
    ground = world.CreateStaticBody(shapes=Box2D.b2EdgeShape(vertices=[(-50, 0), (50, 0)]))
    for level in range(5):
        box = world.CreateDynamicBody(position=(0.1 * level, 0.5 + level))
        box.CreatePolygonFixture(box=(0.5, 0.5), density=1, friction=0.5)
    world.CreateRevoluteJoint(bodyA=ground, bodyB=box, anchor=(2, 5))
    return world


def _step(world: Any, t: int) -> bytes:
    """Bodies come and go, so that a restore has to bring some back and take others away."""
    if t % 10 == 0:
        ball = world.CreateDynamicBody(position=(-2, 1 + t % 3), linearVelocity=(5 + t % 7, 0))
        ball.CreateCircleFixture(radius=0.3, density=2)
    if world.bodyCount > 9:
        world.DestroyBody(world.bodies[6])
    world.Step(1 / 60, 8, 3)
    return b"".join(struct.pack("3f", *body.position, body.angle) for body in world.bodies)


GATE = Gate(
    module=__name__,
    name="box2d",
    version=str(getattr(Box2D, "__version__", "of no stated version")),
    tiers={NATIVE: _confirm_native},
    # pip compiles box2d-py with the user's own SWIG and compiler, so no build of it is tested.
    tested={"2.3.10"} if "swig_runtime_data4" in sys.modules else (),
    supported="box2d 2.3.10 and box2d-py 2.3.5 and 2.3.8, on 64-bit Linux",
    scene=lambda: CheckScene(_build, _step),
    files=lambda: [Box2D.Box2D.__file__, Box2D._Box2D.__file__],
    precision="single",
)
