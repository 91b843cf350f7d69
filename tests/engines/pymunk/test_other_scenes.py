"""A file of another scene is refused where that can be told, and no file of this one is."""

import random

import simsnap
from simsnap.model.errors import MismatchError

import pymunk
import pytest

from tests.engines.pymunk import scenes
from tests.engines.pymunk.helpers import future, save_to_file, settled

BOX, BALL = 0, 1


def heap(variant, width=90):
    space = scenes.walled_space(width)
    for index in range(5):
        scenes.drop(space, (25 * index - 50, 20), variant)
    return space


def pendulum():
    space, bob = pymunk.Space(), pymunk.Body(1, 1)
    space.gravity, bob.position = (0, -9.8), (3, 0)
    space.add(bob, pymunk.Circle(bob, 1), pymunk.PinJoint(bob, space.static_body))
    space.add(pymunk.Circle(bob, 0.5, (0, 1)))
    return space


def held(space):
    return {"shapes": list(space.shapes), "space": space}


@pytest.mark.parametrize(
    ("saved", "build"),
    [
        (lambda: settled(lambda: heap(BOX)), lambda: heap(BALL)),
        (lambda: settled(lambda: heap(BALL)), pendulum),
        (lambda: held(settled(lambda: heap(BALL))), lambda: held(pendulum())),
        (lambda: held(pendulum()), lambda: held(settled())),
    ],
    ids=["same walls", "nothing alike", "in a dict", "into a run"],
)
def test_another_scene_is_refused_unless_forced(saved, build):
    snap, sim = save_to_file(saved()), build()
    with pytest.raises(MismatchError, match="another scene"):
        simsnap.restore(sim, snap)
    assert future(scenes.space_of(sim), 9) == future(scenes.space_of(build()), 9)
    sim = build()
    with pytest.warns(simsnap.InexactWarning, match="another scene"):
        simsnap.restore(sim, snap, force=True)
    assert future(scenes.space_of(sim), 9) == future(scenes.space_of(saved()), 9)


def test_a_run_that_replaced_everything_in_its_space():
    space = heap(BOX)
    space.remove(*space.shapes, *space.bodies)
    space.gravity = 5, 5
    scenes.drop(space, (0, 0), BALL)
    fresh = heap(BOX)
    simsnap.restore(fresh, save_to_file(space))
    assert future(fresh, 9) == future(space, 9)


def test_a_run_that_went_another_way_from_the_same_build():
    first, second = scenes.walled_space(), scenes.walled_space()
    for space, variant in ((first, BOX), (second, BALL)):
        scenes.drop(space, (0, 30), variant)
        future(space, 3)
    simsnap.restore(second, save_to_file(first))
    assert future(second, 9) == future(first, 9)


@pytest.mark.parametrize("seed", range(4))
def test_a_reset_that_made_a_new_space_with_other_walls_and_bodies(seed):
    rng = random.Random(seed)
    saved, fresh = (held(heap(variant, rng.uniform(80, 200))) for variant in (seed, seed + 1))
    simsnap.restore(fresh, save_to_file(saved))
    assert future(fresh["space"], 9) == future(saved["space"], 9)
