"""The scene of the self-check: contacts, sleep, joints and callbacks, as objects come and go."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pymunk

_MOST_BODIES = 14


class Heap:
    """Two alike spaces, one with bounding-box trees and one with a spatial hash."""

    def __init__(self) -> None:
        self.impulse = 0.0
        self.spaces = [self._space(), self._space()]
        self.spaces[1].use_spatial_hash(3, 50)

    def step(self, t: int) -> bytes:
        values = []
        for space in self.spaces:
            if t % 7 == 0:
                _drop(space, (4 * math.sin(t), 4), t)
            if len(space.bodies) > _MOST_BODIES:
                body = list(space.bodies)[-5]
                space.remove(body, *body.shapes)
            space.step(1 / 30)
            for body in space.bodies:
                values += [*body.position, *body.velocity, body.angle, body.is_sleeping]
        return np.array([*values, self.impulse]).tobytes()

    def _space(self) -> Any:
        space: Any = pymunk.Space()
        space.gravity, space.sleep_time_threshold, space.idle_speed_threshold = (0, -20), 0.3, 0.5
        floor = pymunk.Segment(space.static_body, (-90, 0), (90, 0), 0.1)
        floor.friction = 0.8
        space.add(floor)
        places = [(-30, 0.6), (-30, 1.6), *((1.5 * k - 6, 0.6 + k % 2) for k in range(9))]
        *_, a, b, c = [_drop(space, place, 2 * k) for k, place in enumerate(places[:5])]
        space.add(pymunk.PinJoint(a, b), pymunk.DampedSpring(b, c, (0, 0), (0, 0), 1, 9, 1))
        for k, place in enumerate(places[5:]):
            _drop(space, place, k)
        a.velocity_func = _slowed
        if hasattr(space, "on_collision"):
            space.on_collision(1, post_solve=self._tally)
        else:
            space.add_wildcard_collision_handler(1).post_solve = self._tally
        return space

    def _tally(self, arbiter: Any, space: Any, data: Any) -> None:
        self.impulse = self.impulse / 2 + arbiter.total_impulse.y


build, step = Heap, Heap.step


def _drop(space: Any, position: tuple[float, float], variant: int) -> Any:
    body = pymunk.Body(1, 0.2)
    body.position = position
    shape = pymunk.Circle(body, 0.5) if variant % 2 else pymunk.Poly.create_box(body, (1, 1))
    shape.friction, shape.collision_type = 0.6, variant % 2
    space.add(body, shape)
    return body


def _slowed(body: Any, gravity: Any, damping: float, dt: float) -> None:
    pymunk.Body.update_velocity(body, gravity, 0.98, dt)
