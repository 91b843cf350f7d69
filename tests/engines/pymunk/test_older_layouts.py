"""What only some versions have. Each test says which; the matrix runs them there."""

import gc

import simsnap
from simsnap.engines.pymunk.compat import GATE

import pymunk
import pytest

from tests.conformance import ROOT
from tests.engines.pymunk import scenes
from tests.engines.pymunk.any_version import CHIPMUNK, allow_wildcards, number, on_collision
from tests.engines.pymunk.damage import edited
from tests.engines.pymunk.helpers import both_ways, future, save_to_file, settled

pymunk_6 = pytest.mark.skipif(not CHIPMUNK, reason="only Pymunk 6 has this")
STORED = ROOT / f"tests/stored/pymunk-1-on-{GATE.version}.simsnap"
FIRST_WILDCARD = 10  # A column of the table of arbiters.


def test_separations_come_in_the_same_order_after_a_restore_in_memory():
    """Before Pymunk 7.4, the shapes' addresses and the cache's size decide that order."""
    space, order = settled(lambda: allow_wildcards(scenes.pile())), []
    on_collision(
        space, separate=lambda arbiter, *_: order.append(sorted(map(number, arbiter.shapes)))
    )

    def scattered():
        for index, body in enumerate(space.bodies):
            body.position = 50 * index, 2000
        space.step(scenes.DT)
        return list(order)

    snap, expected = simsnap.save(space), scattered()
    assert len(expected) > 30 and expected != sorted(expected)
    for index in range(40):
        scenes.drop(space, (index / 9, 50), index)
    space.step(scenes.DT)
    simsnap.restore(space, snap)
    assert scattered() == expected


@pymunk_6
@both_ways
def test_a_handler_that_the_user_holds(save):
    def build():
        space = settled()
        handler = space.add_collision_handler(scenes.BALL, scenes.CRATE)
        return space, handler

    (space, handler), (twin, twins_handler) = build(), build()
    snap = save([handler])  # It brings its space along.
    handler.pre_solve = scenes.pass_through
    undone = space.add_collision_handler(scenes.CRATE, scenes.CRATE)
    future(space, 5)
    simsnap.restore([handler], snap)
    undone.pre_solve = scenes.pass_through
    assert space.add_collision_handler(scenes.CRATE, scenes.BALL) is handler
    assert future(space, 5) == future(twin, 5)
    handler.pre_solve = twins_handler.pre_solve = scenes.pass_through
    assert future(space) == future(twin) != future(settled(steps=45))


@pymunk_6
@both_ways
def test_wildcard_handlers_come_and_go(save):
    def build(wildcard):
        space = scenes.pile()
        if wildcard:
            on_collision(space, scenes.BALL, pre_solve=scenes.pass_through)
        future(space, 9)
        return space

    assert future(build(True)) != future(build(False))
    for wildcard in (True, False):
        space = build(not wildcard)
        simsnap.restore(space, save(build(wildcard)))
        assert future(space) == future(build(wildcard))


@pymunk_6
def test_a_handler_that_would_call_itself_is_refused():
    def misplaced(arbiters):
        arbiters = arbiters.copy()
        arbiters[:, FIRST_WILDCARD] = 0
        return arbiters

    space = settled(lambda: allow_wildcards(scenes.pile()))
    with pytest.raises(simsnap.SnapshotError, match="handler is misplaced"):
        simsnap.restore(space, edited(simsnap.save(space), "arbiters", misplaced))


@pymunk_6
def test_a_removed_shape_stays_with_its_body_until_the_next_step():
    def build():
        space, body = pymunk.Space(), pymunk.Body(1, 1)
        space.add(body, pymunk.Circle(body, 1))
        return space

    saved, fresh = build(), pymunk.Space()
    saved.remove(*saved.shapes)
    simsnap.restore(fresh, save_to_file(saved))
    gc.collect()
    assert len(fresh.bodies[0].shapes) == 1
    fresh.step(1)
    assert not fresh.bodies[0].shapes


@pytest.mark.skipif(not STORED.exists(), reason="one version of each older layout has a file")
def test_a_stored_file_restores_whole():
    stored, space = simsnap.read(STORED), scenes.pile(0)
    assert simsnap.diff(stored, simsnap.save(space))
    simsnap.restore(space, stored)
    assert not simsnap.diff(stored, simsnap.save(space))
