"""Copies, and restores into another instance, that do without the tree."""

import gc
import weakref

import simsnap
from simsnap.capture.adapter import NeedsTree
from simsnap.engines.pymunk.variant import CLOSURES
from simsnap.model.errors import MismatchError

import pymunk
import pytest

from tests.engines.pymunk import scenes
from tests.engines.pymunk.any_version import CHIPMUNK, HAS_BODY_IDS
from tests.engines.pymunk.helpers import copy_by_transfer, future, settled, transfer
from tests.engines.pymunk.test_other_scenes import BALL, BOX, heap

# Up to Pymunk 6.2 each callback has a C function of its own, which only the tree makes anew.
copy_with_callbacks = simsnap.copy if CLOSURES else copy_by_transfer
transfer_with_callbacks = simsnap.restore if CLOSURES else transfer


def rejoin(sim):
    space = sim["space"]
    first, *_, last = space.bodies
    space.remove(*list(space.constraints)[4::3])
    space.add(pymunk.GearJoint(first, last, 0, 1), sim["hand"])


SCENES = {
    "pile": (scenes.pile, scenes.step_space, scenes.rearrange),
    "hash": (scenes.hashed_pile, scenes.step_space, scenes.rearrange),
    "threaded": (scenes.threaded_pile, scenes.step_space, scenes.rearrange),
    "sleep": (scenes.sleepers, scenes.step_sleepers, scenes.rearrange),
    "constraints": (scenes.machine, scenes.step_machine, rejoin),
    "callbacks": (scenes.Game, scenes.Game.step, scenes.new_episode),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENES)
def test_a_copy_and_a_changed_instance_go_on_like_the_original(name):
    build, step, disturb = SCENES[name]
    copy, restore = copy_by_transfer, transfer
    if name in ("constraints", "callbacks"):
        copy, restore = copy_with_callbacks, transfer_with_callbacks

    def run(sim, start, count=12):
        results = (step(sim, t) for t in range(start, start + count))
        return [
            repr(each) + scenes.observe(scenes.space_of(sim)).tobytes().hex() for each in results
        ]

    sim, other = build(), build()
    run(sim, 0, 45)
    snap, twin = simsnap.save(sim), copy(sim)
    expected = run(sim, 45)
    assert run(twin, 45) == expected
    assert run(other, 45) != expected
    # First with other objects than the snapshot's, then with just their counterparts.
    disturb(other)
    for _ in range(2):
        restore(other, snap)
        assert not simsnap.diff(simsnap.save(other), snap)
        assert run(other, 45) == expected


def test_a_copy_shares_no_object_and_is_freed():
    sim = scenes.machine()
    twin = copy_with_callbacks(sim)
    ours, theirs = (
        {id(part) for part in (*space.bodies, *space.shapes, *space.constraints, space.static_body)}
        for space in (sim["space"], twin["space"])
    )
    assert len(ours) == len(theirs) and ours.isdisjoint(theirs)
    assert twin["pin"] in twin["pin"].a.constraints and twin["pin"] in twin["pin"].b.constraints
    assert all(shape in shape.body.shapes for shape in twin["space"].shapes)
    gone = [weakref.ref(twin[name]) for name in twin]
    del twin
    gc.collect()
    assert not any(each() for each in gone)


def test_objects_in_no_space():
    def build():
        a, b = pymunk.Body(1, 2), pymunk.Body(3, 4)
        return [a, b, pymunk.Circle(a, 5), pymunk.PinJoint(a, b)]

    sim, other = build(), build()
    sim[0].velocity, sim[2].friction, sim[2].body, sim[3].distance = (6, 7), 8, sim[1], 9
    transfer(other, simsnap.save(sim))
    for a, b, circle, pin in (other, copy_by_transfer(sim)):
        assert (a.velocity, circle.friction, pin.distance) == ((6, 7), 8, 9)
        assert (list(a.shapes), list(b.shapes), circle.body) == ([], [circle], b)
        assert list(a.constraints) == list(b.constraints) == [pin]


@pytest.mark.skipif(CHIPMUNK, reason="Pymunk 6 hands out copies, not views")
def test_views_in_a_copy_follow_the_copy():
    def views(space, body):
        return [space.bodies, space.shapes, space.constraints, body.shapes, body.constraints]

    space = settled()
    body = next(iter(space.bodies))
    space.add(pymunk.SimpleMotor(body, space.static_body, 1))
    space, body, held = simsnap.copy((space, body, views(space, body)))
    space.add(other := pymunk.Body(1, 1), pymunk.Circle(body, 1), pymunk.PinJoint(body, other))
    assert list(map(list, held)) == list(map(list, views(space, body)))
    assert len(body.shapes) == len(body.constraints) == 2


@pytest.mark.skipif(not HAS_BODY_IDS, reason="bodies have ids from Pymunk 6.6 on")
def test_a_kept_id_names_the_body_of_the_copy():
    space = settled()
    body = next(iter(space.bodies))
    twin = simsnap.copy({"body": body, "id": body.id})
    assert twin["id"] == twin["body"].id != body.id


def test_drawing_options_are_copied():
    options = pymunk.SpaceDebugDrawOptions()
    options.flags = 2
    twin = copy_by_transfer(options)
    options.flags = 1
    assert twin.flags == 2


def test_another_scene_is_left_to_the_tree_which_refuses_it():
    snap, other = simsnap.save(settled(lambda: heap(BOX))), heap(BALL)
    with pytest.raises(NeedsTree):
        transfer(other, snap)
    with pytest.raises(MismatchError, match="another scene"):
        simsnap.restore(other, snap)
    assert future(other, 9) == future(heap(BALL), 9)


def test_an_anchor_that_two_instances_share():
    anchor = pymunk.Body(body_type=pymunk.Body.STATIC)

    def build():
        space = scenes.pile(3)
        space.add(pymunk.PinJoint(next(iter(space.bodies)), anchor))
        return space

    sim, other = settled(build), build()
    simsnap.restore(other, simsnap.save(sim))
    assert future(other, 9) == future(sim, 9)
