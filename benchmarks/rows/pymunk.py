"""Pymunk: a pile of boxes and balls, against pickle."""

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

ROWS = [Row(Target("Pymunk, 400 bodies", build, step, PICKLE), at_most=0.02)]
