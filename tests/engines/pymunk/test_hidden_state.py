"""State that only unusual runs bring to light."""

import pickle
import struct

import simsnap

import pymunk
import pytest

from tests.engines.pymunk import scenes
from tests.engines.pymunk.any_version import (
    CHIPMUNK,
    HAS_BODY_IDS,
    NO_CALLBACK,
    allow_wildcards,
    keep_shapes,
    on_collision,
)
from tests.engines.pymunk.damage import edited
from tests.engines.pymunk.helpers import both_ways, future, save_to_file, settled

pymunk_7 = pytest.mark.skipif(CHIPMUNK, reason="Pymunk 6 has no such state")
SLOT, STAMP = 4, 6  # Columns of the table of arbiters.


def energies_before_solving(space):
    """`total_ke` of a new contact divides by whatever mass its slot held before."""
    seen = []

    def note(arbiter, *_):
        seen.append(struct.pack("d", arbiter.total_ke))
        return True

    on_collision(space, pre_solve=note)
    future(space, 10)
    on_collision(space, pre_solve=NO_CALLBACK)
    return seen


def test_leftovers_in_the_contact_buffers():
    def build():
        return allow_wildcards(scenes.pile())

    expected = energies_before_solving(settled(build))
    snap, other = save_to_file(settled(build)), scenes.pile()
    simsnap.restore(other, snap)
    assert energies_before_solving(other) == expected

    simsnap.restore(other, edited(snap, "slot_masses", lambda masses: masses * 0))
    assert energies_before_solving(other) != expected


def test_a_sleeping_pair_wakes_with_the_impulse_of_whoever_took_its_slot():
    def build():
        space = scenes.walled_space()
        space.sleep_time_threshold = 99
        _, hopper = (scenes.drop(space, (x, 13), 1) for x in (-150, 150))
        for _ in range(20):
            space.step(scenes.DT)
        hopper.position += (0, 3)
        space.step(scenes.DT)
        hopper.sleep()  # Its arbiter stays in the cache, while the other ball reuses the buffers.
        for _ in range(20):
            space.step(scenes.DT)
        return space

    def landing(space):
        # Changes the impulse that the other ball writes into the hopper's old slot.
        next(iter(space.bodies)).mass *= 3
        for _ in range(8):
            space.step(scenes.DT)
        list(space.bodies)[1].position -= (0, 3)
        return future(space, 10)

    def in_an_unused_slot(arbiters):
        arbiters = arbiters.copy()
        arbiters[arbiters[:, STAMP].argmin(), SLOT] = 300
        return arbiters

    expected, snap, other = landing(build()), save_to_file(build()), scenes.pile(0)
    simsnap.restore(other, snap)
    assert landing(other) == expected
    simsnap.restore(other, edited(snap, "arbiters", in_an_unused_slot))
    assert landing(other) != expected


@pytest.mark.parametrize("table", ["active_constraints", "dynamic_pairs"])
def test_order_is_state(table):
    def started():
        sim = scenes.machine() if table == "active_constraints" else {"space": scenes.pile()}
        future(sim["space"], 40)
        return sim["space"]

    expected, snap = future(started()), save_to_file(started())
    space = started()
    simsnap.restore(space, edited(snap, table, lambda rows: rows))
    assert future(space) == expected
    simsnap.restore(space, edited(snap, table, lambda rows: rows[::-1].copy()))
    assert future(space) != expected


def test_addresses_do_not_reach_the_results():
    """The arbiter cache is keyed by the shapes' addresses."""
    games = scenes.Game(), scenes.Game()
    for t in range(200):
        first, second = (game.step(t) for game in games)
        assert first[0].tobytes() == second[0].tobytes() and first[1] == second[1]
    assert not simsnap.diff(*map(simsnap.save, games))


@both_ways
def test_a_space_made_by_unpickling(save):
    def copied():
        return pickle.loads(pickle.dumps(settled(), protocol=5))

    space = copied()
    snap = save(space)
    expected = future(space)
    assert future(space) != expected
    simsnap.restore(space, snap)
    assert future(space) == expected


@both_ways
def test_objects_outside_any_space(save):
    def look(body, joint):
        (shape,) = body.shapes
        return body.position, body.body_type, shape.get_vertices(), joint.max, joint.b.angle

    body = pymunk.Body(2, 3)
    shape = pymunk.Poly.create_box(body)
    keep_shapes(body, [shape])
    sim = {"body": body, "joint": pymunk.RotaryLimitJoint(body, pymunk.Body(1, 1), 0, 1)}
    before, snap = look(**sim), save(sim)

    body.position, body.body_type = (5, 6), pymunk.Body.KINEMATIC
    sim["joint"].max = sim["joint"].b.angle = 2
    shape.unsafe_set_vertices([(k, k * k) for k in range(9)])
    assert look(**sim) != before
    shape.body = elsewhere = pymunk.Body()
    pymunk.Circle(body, 4)

    simsnap.restore(sim, snap)
    assert look(**sim) == before
    assert shape.body is body or save is save_to_file
    assert (shape in elsewhere.shapes) == (shape.body is elsewhere)


@both_ways
def test_a_body_alone_brings_its_space(save):
    space = settled()
    sim = [next(iter(space.bodies))]
    snap, expected = save(sim), future(settled())
    assert future(space) == expected != future(space)
    simsnap.restore(sim, snap)
    assert future(space) == expected


@both_ways
def test_a_body_that_left_its_shape_behind(save):
    def build():
        space = settled()
        ghost = list(space.bodies)[3]
        space.remove(ghost)
        return {"space": space, "ghost": ghost}

    twin, sim = build(), build()
    snap = save(sim)
    sim["space"].add(sim["ghost"])
    sim["ghost"].body_type = pymunk.Body.STATIC
    expected = future(twin["space"])
    assert future(sim["space"]) != expected
    simsnap.restore(sim, snap)
    assert sim["ghost"].space is None and future(sim["space"]) == expected


@both_ways
def test_what_waits_for_the_end_of_the_next_step(save):
    space = settled()
    space.add_post_step_callback(drop_one, "later", 3)
    snap, expected = save(space), future(space)
    simsnap.restore(space, snap)
    assert len(space.bodies) == 28 and future(space) == expected and len(space.bodies) == 29


def drop_one(space, key, variant):
    scenes.drop(space, (0, 200), variant)


@pymunk_7
@both_ways
def test_a_new_body_is_still_checked_for_its_mass(save):
    space = pymunk.Space()
    space.add(body := pymunk.Body())
    snap = save(space)
    body.mass = body.moment = 1
    space.step(1)
    simsnap.restore(space, snap)
    with pytest.raises(AssertionError, match="mass"):
        space.step(1)


@pymunk_7
@both_ways
def test_order_of_a_bodys_constraints(save):
    def build():
        space = scenes.pile(2)
        joints = [pymunk.SimpleMotor(*space.bodies, rate) for rate in range(4)]
        space.add(joints[3], joints[1])
        return {"space": space, "joints": joints[::-1]}

    sim = build()
    snap = save(sim)
    later = pymunk.PinJoint(*sim["space"].bodies)
    simsnap.restore(sim, snap)
    assert [joint.rate for joint in later.a.constraints] == [0, 1, 2, 3]


def test_users_attributes_may_have_any_name():
    def build():
        space = scenes.pile(4)
        for each in (space, *space.bodies, *space.shapes):
            each.layout = each.stamp = each.idle_time = each.normals = each.arbiters = "mine"
        return space

    snap, other = save_to_file(settled(build)), scenes.pile(1)
    simsnap.restore(other, snap)
    assert future(other) == future(settled(build))
    assert all(shape.normals == "mine" for shape in other.shapes)


class Interchangeable(pymunk.Body):
    def __eq__(self, other):
        return isinstance(other, Interchangeable)

    def __hash__(self):
        return 1


def test_bodies_that_compare_equal_are_told_apart():
    space, first, second = pymunk.Space(), Interchangeable(1, 1), Interchangeable(1, 1)
    space.add(first)
    snap = simsnap.save(space)
    space.remove(first)
    space.add(second)
    simsnap.restore(space, snap)
    assert next(iter(space.bodies)) is first and first.space is space and second.space is None


@pytest.mark.skipif(not HAS_BODY_IDS, reason="bodies have ids from Pymunk 6.6 on")
def test_body_ids_follow_their_bodies_into_another_instance():
    def build():
        space = scenes.pile(3)
        return {"space": space, "player": list(space.bodies)[1].id}

    first, second = build(), build()
    simsnap.restore(second, save_to_file(first))
    assert list(second["space"].bodies)[1].id == second["player"] != first["player"]


def test_a_body_keeps_its_partner_when_earlier_ones_are_gone():
    first, second = scenes.pile(6), scenes.pile(6)
    last = list(second.bodies)[-1]  # Held outside the simulation.
    scenes.take_out(first, next(iter(first.bodies)))
    future(first)
    simsnap.restore(second, save_to_file(first))
    assert last.space is second and last.position == list(first.bodies)[-1].position


@pymunk_7
@both_ways
@pytest.mark.parametrize("made_anew", [False, True])
def test_views_of_a_spaces_and_a_bodys_lists(save, made_anew):
    def build():
        space = settled()
        body = list(space.bodies)[3]
        space.add(*(pymunk.SimpleMotor(body, space.static_body, rate) for rate in (1, 1)))
        return {"space": space, "body": body, "views": views(space, body)}

    def views(space, body):
        return [space.bodies, space.shapes, space.constraints, body.shapes, body.constraints]

    sim = build()
    snap = save(sim)
    scenes.take_out(sim["space"], next(iter(sim["space"].bodies)))
    undone = scenes.drop(sim["space"], (0, 300), 0)
    if made_anew:
        sim.update(space=None, body=None, views=None)
    simsnap.restore(sim, snap)

    space, body = sim["space"], sim["body"]
    assert (undone.space is space) == (undone in space.bodies)  # A file may put it to use.
    assert all(part.space is space for part in (*space.bodies, *space.shapes))
    assert future(space) == future(build()["space"])
    space.add(other := pymunk.Body(1, 1), pymunk.Circle(body, 1), pymunk.PinJoint(body, other))
    assert list(map(list, sim["views"])) == list(map(list, views(space, body)))
