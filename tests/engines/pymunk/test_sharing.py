"""Consecutive snapshots share what did not change, and each still restores its own state."""

import functools
import gc
import threading
import weakref

import simsnap
from simsnap.engines.pymunk.variant import CLOSURES
from simsnap.model.errors import UnsupportedError
from simsnap.platform.worker_process import call_in_new_process

import pymunk
import pytest

from tests.engines.pymunk import scenes
from tests.engines.pymunk.cycles import allocated_bytes
from tests.engines.pymunk.helpers import settled


class Marked(pymunk.Body):
    pass


def replace_dict(space, body, shape):
    body.__dict__ = {**vars(body), "tag": 3}


def move_shape(space, body, shape):
    space.remove(shape)
    shape.body = list(space.bodies)[9]
    space.add(shape)


def reorder(space, body, shape):
    space.remove(body, shape)
    space.add(body, shape)


EDITS = {
    "new attribute": lambda space, body, shape: setattr(body, "tag", [1]),
    "changed attribute": lambda space, body, shape: setattr(shape, "color", (9, 9, 9, 9)),
    "deleted attribute": lambda space, body, shape: delattr(shape, "color"),
    "contents of an attribute": lambda space, body, shape: shape.hits.append(1),
    "class": lambda space, body, shape: setattr(body, "__class__", Marked),
    "dict": replace_dict,
    "corners": lambda space, body, shape: shape.unsafe_set_vertices([(0, 0), (9, 0), (0, 9)]),
    "shape in no space": lambda space, body, shape: setattr(space, "spare", pymunk.Circle(body, 1)),
    "joint": lambda space, body, shape: space.add(pymunk.PinJoint(body, space.static_body)),
    "moved shape": move_shape,
    "order": reorder,
}


def decorated():
    space = settled(steps=5)
    for shape in space.shapes:
        shape.color, shape.hits = (1, 2, 3, 4), []
    body = next(iter(space.bodies))
    return space, body, next(iter(body.shapes))


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_between_two_saves(edit):
    sim, plain, edited = decorated(), decorated(), decorated()
    before = simsnap.save(sim[0])
    for each in (sim, edited):
        EDITS[edit](*each)
    after = simsnap.save(sim[0])
    # Each of these two is the first snapshot of its space, so it shares nothing.
    cases = [(before, simsnap.save(plain[0])), (after, simsnap.save(edited[0]))]
    assert simsnap.diff(before, after)
    for snap, expected in cases * 2:
        simsnap.restore(sim[0], snap)
        assert not simsnap.diff(simsnap.save(sim[0]), expected)


@pytest.mark.parametrize("bodies_first", [False, True])
def test_bodies_that_the_user_lists_too(bodies_first):
    space = settled(steps=5)
    items = [("space", space), ("bodies", list(space.bodies))]
    sim = dict(items[::-1] if bodies_first else items)
    snaps = []
    for count in range(4):
        sim["bodies"][2].count = count
        snaps.append(simsnap.save(sim))
    for count in (1, 3, 0):
        simsnap.restore(sim, snaps[count])
        path = "/bodies/2.count" if bodies_first else "/space/body 6.count"
        assert sim["bodies"][2].count == snaps[count][path] == count


def test_an_error_below_a_shared_body_has_its_path():
    space, body, _ = decorated()
    body.jobs = []
    simsnap.save(space)
    body.jobs.append(each for each in ())
    with pytest.raises(UnsupportedError, match="/body 4/jobs/0"):
        simsnap.save(space)


def test_what_is_left_alone_on_a_body_stays():
    space, body, _ = decorated()
    snap = simsnap.save(space)
    body.lock = lock = threading.Lock()
    body.count = 1
    simsnap.restore(space, snap)
    assert body.lock is lock and not hasattr(body, "count")


def test_a_dropped_snapshot_does_not_delay_the_freeing_of_its_space():
    space = pymunk.Space()
    space.add(body := pymunk.Body(1, 1), pymunk.Circle(body, 1))
    gc.disable()
    try:
        simsnap.restore(space, simsnap.save(space))
        gone = weakref.ref(space)
        del space
        assert gone() is None
    finally:
        gc.enable()


def test_a_snapshot_does_not_keep_what_comes_and_goes_after_it():
    space = scenes.pile(2)
    snap = simsnap.save(space)
    space.add(shape := pymunk.Circle(space.static_body, 1))
    space.remove(shape)
    shape.body, gone = None, weakref.ref(shape)
    del shape
    space.step(scenes.DT)
    gc.collect()
    assert gone() is None and snap


@pytest.mark.parametrize("build", [scenes.sleepers, scenes.hashed_pile])
def test_each_of_many_kept_snapshots_goes_on_exactly(build):
    space, snaps, seen = build(), [], []
    for t in range(100):
        snaps.append(simsnap.save(space))
        seen.append(scenes.step_sleepers(space, t).tobytes())
    assert len(set(seen)) > 50
    for start in range(0, 96, 3):
        simsnap.restore(space, snaps[start])
        for t in range(start, start + 4):
            assert scenes.step_sleepers(space, t).tobytes() == seen[t]


def bytes_per_snapshot(asleep, moving):
    def drop(x, y):
        body = scenes.drop(space, (x, y), 0)
        vars(body).pop("_kept", None)  # Each snapshot would copy that list.

    space = scenes.walled_space(9000)
    space.sleep_time_threshold, space.idle_speed_threshold = 0.2, 8
    for index in range(asleep):
        drop(50 * (index // 2) - 8900, 12 + 17 * (index % 2))
    for _ in range(150):
        space.step(scenes.DT)
    for index in range(moving):
        drop(50 * index, 5000)
    snaps = [space.step(scenes.DT) or simsnap.save(space) for _ in range(30)]
    before = allocated_bytes()
    snaps += [space.step(scenes.DT) or simsnap.save(space) for _ in range(100)]
    return (allocated_bytes() - before) / 100


@pytest.mark.slow
@pytest.mark.skipif(CLOSURES, reason="up to Pymunk 6.2, each body saves its own C callbacks")
def test_memory_grows_with_what_moves_and_not_with_what_sleeps():
    # In new processes, since buffers that earlier tests dropped would be used again.
    per_snapshot = functools.partial(call_in_new_process, bytes_per_snapshot)
    few_moving = per_snapshot(300, 5)
    assert few_moving < 2 * per_snapshot(20, 5)
    assert few_moving < per_snapshot(20, 100) / 3
