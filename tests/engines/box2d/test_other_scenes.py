"""A snapshot of another scene is refused, and one of a run that has changed much is not."""

import random

import simsnap

import Box2D
import pytest

from tests.conformance import as_bytes
from tests.engines.box2d import scenes


def trace(world):
    return as_bytes([scenes.advance(world) for _ in range(30)])


def balls_on_the_floor(gravity):
    world = Box2D.b2World(gravity=gravity)
    scenes.floor(world)
    for index in range(4):
        scenes.ball(world, index, 2)
    return world


def balls_in_the_hills():
    world = Box2D.b2World()
    scenes.hills(world, 10)
    for index in range(4):
        scenes.ball(world, index, 3)
    return world


def chain_of_boxes():
    world = Box2D.b2World()
    last = world.CreateStaticBody(shapes=Box2D.b2EdgeShape(vertices=[(-9, 0), (9, 0)]))
    for index in range(4):
        link = scenes.box(world, index, 5, half=0.3)
        world.CreateRevoluteJoint(bodyA=last, bodyB=link, anchor=(index - 0.5, 5))
        last = link
    return world


@pytest.mark.parametrize(
    "build", [balls_in_the_hills, chain_of_boxes, lambda: balls_on_the_floor(gravity=(0, -2))]
)
def test_another_scene_is_refused_unless_forced(build):
    saved, other = scenes.pyramid(), build()
    trace(saved)
    snap = simsnap.save(saved)
    with pytest.raises(simsnap.SnapshotError, match="of another scene"):
        simsnap.restore(other, snap)
    assert trace(other) == trace(build())
    with pytest.warns(simsnap.InexactWarning, match="of another scene"):
        simsnap.restore(other, snap, force=True)
    assert trace(other) == trace(saved)


def random_sizes(seed):
    rng, world = random.Random(seed), Box2D.b2World(gravity=(0, -5 - seed))
    for index in range(rng.randint(3, 9)):
        ends = [(index, rng.random()), (index + 1, rng.random())]
        world.CreateStaticBody(shapes=Box2D.b2EdgeShape(vertices=ends))
    for index in range(rng.randint(1, 5)):
        scenes.ball(world, index, 3, rng.uniform(0.1, 0.4))
    return world


def replace_the_boxes(world):
    for body in reversed(scenes.moving(world)):
        world.DestroyBody(body)
    for index in range(20):
        scenes.ball(world, index, 2)


def replace_everything(world):
    for body in world.bodies:
        world.DestroyBody(body)
    scenes.hills(world, 10)
    scenes.ball(world, 0, 3)


def empty(world):
    for body in world.bodies:
        world.DestroyBody(body)


@pytest.mark.parametrize("change", [replace_the_boxes, replace_everything, empty, scenes.vandalize])
def test_a_run_that_changed_its_bodies_restores_into_a_fresh_build(change):
    saved, fresh = scenes.pyramid(), scenes.pyramid()
    change(saved)
    simsnap.restore(fresh, simsnap.save(saved))
    assert trace(fresh) == trace(saved)


@pytest.mark.parametrize("seed", range(1, 9))
def test_a_scene_that_is_drawn_at_random_restores_into_another_draw(seed):
    saved, fresh = random_sizes(0), random_sizes(seed)
    simsnap.restore(fresh, simsnap.save(saved))
    assert trace(fresh) == trace(saved)
