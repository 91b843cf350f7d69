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


# Unpickling gives a new space, which users go on with; nothing is written into the old one.
PICKLE = Recipe("pickle", pickle.dumps, lambda space, pickled: pickle.loads(pickled))


def save_poses(space):
    return [(b.position, b.angle, b.velocity, b.angular_velocity) for b in space.bodies]


def restore_poses(space, poses):
    for body, pose in zip(space.bodies, poses, strict=True):
        body.position, body.angle, body.velocity, body.angular_velocity = pose


# The peer of the rows that show scaling, since pickle's time grows with the square of the bodies.
POSES = Recipe("positions and velocities", save_poses, restore_poses)


def row(count, peer, at_most):
    target = Target(f"Pymunk, {count:,} bodies", functools.partial(build, count), step, peer)
    return Row(target, at_most)


ROWS = [row(400, PICKLE, 0.02), *(row(count, POSES, None) for count in (100, 1_000, 10_000))]
