import gc
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import simsnap

import pymunk
import pytest

from tests.conformance import ROOT
from tests.engines.pymunk import scenes
from tests.engines.pymunk.any_version import allow_wildcards, on_collision
from tests.engines.pymunk.cycles import growth
from tests.engines.pymunk.helpers import both_ways, future, save_to_file, settled
from tests.engines.pymunk.interleaving import interleave


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_interleaving_agrees_with_a_replay(seed):
    assert interleave(seed, 200)


def test_interleaving_notices_a_restore_that_does_nothing():
    assert not interleave(0, 200, restore=lambda world, snapshot: None)


def test_collection_at_any_moment():
    thresholds = gc.get_threshold()
    gc.freeze()  # Or each full collection would go through all of pytest.
    gc.set_threshold(1, 2, 2)
    try:
        assert interleave(100, 80)
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


@both_ways
def test_two_spaces_on_one_anchor_leave_each_other_alone(save):
    def pair():
        anchor = pymunk.Body(body_type=pymunk.Body.STATIC)
        spaces = settled(), settled(scenes.hashed_pile)
        for space in spaces * 2:
            space.add(pymunk.SlideJoint(list(space.bodies)[-1], anchor, (0, 0), (0, 99), 0, 50))
        return spaces

    (first, second), (first_twin, second_twin) = pair(), pair()
    snap = save(first)
    scenes.rearrange(first)
    assert future(second) == future(second_twin)
    simsnap.restore(first, snap)
    assert future(first) == future(first_twin)
    for space in (second, second_twin):
        space.remove(next(iter(space.constraints)))
    assert future(second) == future(second_twin)


def test_a_body_is_taken_back_from_a_space_outside_the_snapshot():
    home, abroad, calls = settled(), settled(lambda: allow_wildcards(scenes.pile())), []
    snap = simsnap.save(home)
    body = next(iter(home.bodies))
    scenes.take_out(home, body)
    abroad.add(body, *body.shapes, pymunk.PinJoint(body, abroad.static_body))
    future(abroad, 5)
    on_collision(abroad, separate=lambda *_: calls.append(1))

    simsnap.restore(home, snap)
    assert not calls and not abroad.constraints
    assert body.space is home and body not in abroad.bodies and len(abroad.shapes) == 39
    future(abroad)
    assert future(home) == future(settled())


@pytest.mark.slow
@both_ways
def test_undone_objects_can_be_used_added_again_and_collected(save):
    space = settled()
    snap = save(space)
    body, other = (scenes.drop(space, (0, 30), variant) for variant in (2, 3))
    space.add(joint := pymunk.PinJoint(body, next(iter(space.bodies))))
    future(space, 5)
    simsnap.restore(space, snap)

    orphan = next(iter(other.shapes))
    del other
    gc.collect()
    assert orphan.space is None and orphan.cache_bb().center().x == pytest.approx(0, abs=50)
    orphan.mass = 5
    assert body.space is None and joint not in joint.b.constraints
    body.each_arbiter(pytest.fail)
    body.apply_impulse_at_local_point((1, 1))
    space.add(body, *body.shapes, joint)
    assert future(space) != future(settled())

    simsnap.restore(space, snap)
    gone = weakref.ref(body), weakref.ref(orphan)
    del body, joint, orphan
    gc.collect()
    assert future(space) == future(settled())
    assert [each() for each in gone] == [None, None]


@pytest.mark.slow
@both_ways
def test_a_space_that_is_reset_by_its_own_constructor(save):
    space = settled()
    snap = save(space)
    space.__init__()
    scenes.drop(space, (0, 0), 0)
    gc.collect()
    simsnap.restore(space, snap)
    assert future(space) == future(settled())


@pytest.mark.slow
def test_a_snapshot_outlives_its_space_and_then_frees_it():
    space = settled()
    snap = space.kept = simsnap.save(space)  # A cycle, through the native state.
    alive = weakref.ref(space)
    del space
    gc.collect()
    other = scenes.pile()
    simsnap.restore(other, snap)
    assert future(other) == future(settled())
    del snap
    gc.collect()
    assert alive() is None


@pytest.mark.slow
def test_threads():
    snap, expected = simsnap.save(settled()), future(settled(), 20)

    def branch(_):
        space = scenes.pile()
        simsnap.restore(space, snap)
        own, futures = simsnap.save(space), set()
        for _ in range(10):
            futures.add(future(space, 20))
            simsnap.restore(space, own)
        return futures

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(branch, range(4))) == [{expected}] * 4


@pytest.mark.slow
def test_threads_that_create_and_destroy_while_others_save_and_restore():
    def play(rewinds):
        game, seen = scenes.Game(), []
        for t in range(30):
            if rewinds and t % 6 == 0:
                snap = (save_to_file if t % 12 else simsnap.save)(game)
                game.step(1000 + t)
                scenes.new_episode(game)
                simsnap.restore(game, snap)
            seen.append(game.step(t)[0].tobytes())
        return seen

    expected, interval = play(False), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(play, [True, False, True, True])) == [expected] * 4
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.slow
def test_threads_whose_first_saves_come_at_once():
    program = """
import threading, pymunk, simsnap
from concurrent.futures import ThreadPoolExecutor
start = threading.Barrier(4)
def rewind(x):
    space = pymunk.Space()
    space.gravity = x, 0
    start.wait()
    snap = simsnap.save(space)
    space.gravity = -1, -1
    simsnap.restore(space, snap)
    return space.gravity.x
print(*ThreadPoolExecutor(4).map(rewind, range(4)))
"""
    child = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert child.stdout == "0.0 1.0 2.0 3.0\n", child.stderr


def test_saving_a_space_that_another_thread_steps():
    space, snaps = settled(), []
    with ThreadPoolExecutor(1) as pool:
        stepping = pool.submit(lambda: [space.step(scenes.DT) for _ in range(400)])
        while not (stepping.done() and snaps):
            try:
                snaps = [*snaps[:3], simsnap.save(space)]
            except simsnap.SnapshotError as error:
                assert "middle of a step" in str(error)
    expected = scenes.observe(space).tobytes()
    for snap in snaps:
        simsnap.restore(space, snap)
        for _ in range(440 - snap["/.stamp"]):
            space.step(scenes.DT)
        assert scenes.observe(space).tobytes() == expected


def test_fork():
    space = settled()
    snap, expected = simsnap.save(space), future(space)
    if (child := os.fork()) == 0:
        status = 1
        try:
            simsnap.restore(space, snap)
            status = int(future(space) != expected)
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert future(space) != expected


@pytest.mark.slow
def test_import_order_and_importing_at_all_change_nothing():
    program = """
import sys, pymunk
space = pymunk.Space()
space.gravity = 0, -9
space.add(pymunk.Segment(space.static_body, (-99, 0), (99, 0), 1))
for k in range(20):
    body = pymunk.Body(1, 1)
    body.position = k / 9, 2 * k + 2
    space.add(body, pymunk.Circle(body, 1))
def run():
    for _ in range(100):
        space.step(0.02)
run()
if sys.argv[1] == "late":
    import simsnap
    snap = simsnap.save(space)
    run()
    simsnap.restore(space, snap)
run()
print([tuple(body.position) for body in space.bodies])
"""

    def output(prelude, mode):
        command = [sys.executable, "-c", prelude + program, mode]
        return subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout

    assert output("", "never") == output("import simsnap", "never") == output("", "late")


@pytest.mark.slow
def test_cycles_do_not_grow_memory():
    assert growth(2000) < 100_000
    assert growth(200, kept=[]) > 1_000_000
