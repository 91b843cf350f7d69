"""Pymunk: a pile of boxes and balls, against pickle."""

import functools
import math
import pickle

from simsnap.targets import Recipe, Target

import pymunk

from benchmarks.row import Row


def build(count=400):
    """A pile 20 bodies deep, so that the contacts grow in step with the bodies."""
    columns = math.ceil(count / 20)
    space = pymunk.Space()
    space.gravity = 0, -400
    corners = [(-12, 900), (-12, 0), (21 * columns, 0), (21 * columns, 900)]
    space.add(*(pymunk.Segment(space.static_body, *corners[k : k + 2], 2) for k in range(3)))
    for index in range(count):
        row, column = divmod(index, columns)
        body = pymunk.Body()
        body.position = 21 * column + 3 * (row % 2), 12 + 21 * row
        shape = pymunk.Circle(body, 10) if index % 3 else pymunk.Poly.create_box(body, (19, 19))
        shape.mass, shape.friction = 1, 0.6
        space.add(body, shape)
    return space


def step(space, t):
    space.gravity = 20 * math.sin(t / 10), -400
    space.step(1 / 60)


def build_resting(count=800, moving=40):
    """Stacks of four boxes that fall asleep, and balls that go on bouncing beside them."""
    space = pymunk.Space()
    space.gravity, space.sleep_time_threshold = (0, -400), 0.5
    floor = pymunk.Segment(space.static_body, (-50, -2), (40 * count, -2), 2)
    floor.friction = floor.elasticity = 1
    space.add(floor)
    for index in range(count):
        body = pymunk.Body()
        column, level = divmod(index, 4)
        is_ball = level == 3 and column % (count // 4 // moving) == 0
        body.position = (
            (80 * column + 40, 100 + column) if is_ball else (80 * column, 10 + 20 * level)
        )
        shape = pymunk.Circle(body, 10) if is_ball else pymunk.Poly.create_box(body, (20, 20))
        shape.mass, shape.friction, shape.elasticity = 1, 0.6, is_ball
        space.add(body, shape)
    return space


# Unpickling gives a new space, which users go on with; nothing is written into the old one.
PICKLE = Recipe("pickle", pickle.dumps, lambda space, pickled: pickle.loads(pickled))


def save_poses(space):
    return [(b.position, b.angle, b.velocity, b.angular_velocity) for b in space.bodies]


def restore_poses(space, poses):
    for body, pose in zip(space.bodies, poses, strict=True):
        body.position, body.angle, body.velocity, body.angular_velocity = pose


# The peer of the rows that show scaling, since pickle's time grows with the square of the bodies.
POSES = Recipe("positions and velocities", save_poses, restore_poses)


def row(count, peer, charted=False):
    target = Target(f"Pymunk, {count:,} bodies", functools.partial(build, count), step, peer)
    return Row(target, charted)


RESTING = Target(
    "Pymunk, 800 bodies of which 760 rest",
    build_resting,
    lambda space, t: space.step(1 / 60),
    POSES,
)
ROWS = [
    row(400, PICKLE, charted=True),
    *(row(count, POSES) for count in (100, 1_000, 10_000)),
    Row(RESTING, warm_up=200, snapshots_per_gigabyte=20_000),
]
