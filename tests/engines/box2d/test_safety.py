import gc
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import simsnap

import Box2D
import pytest

from tests.conformance import ROOT, as_bytes
from tests.engines.box2d import environments, scenes
from tests.engines.box2d.interleaving import Interleaving


def trace(world, start=0, count=40):
    return as_bytes([scenes.step_poked(world, t) for t in range(start, start + count)])


def run_python(program):
    child = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True
    )
    assert (child.returncode, child.stderr) == (0, "")
    return child.stdout


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_interleavings_equal_a_replay(seed):
    interleaving = Interleaving(seed)
    assert interleaving.run(150)
    assert {"in place", "refused uses"} <= interleaving.done.keys()


def test_interleavings_notice_a_restore_that_does_nothing():
    assert not Interleaving(0, restore=lambda sim, snap: None).run(150)


def test_two_worlds_leave_each_other_alone():
    first, second, control = scenes.pyramid(), scenes.pyramid(), scenes.pyramid()
    snap = simsnap.save(first)
    simsnap.save(second)
    for start in (0, 40):
        scenes.vandalize(first)
        assert trace(second, start) == trace(control, start)
        simsnap.restore(first, snap)
    assert trace(second, 80) == trace(control, 80)
    assert trace(first) == trace(scenes.pyramid())


@pytest.mark.parametrize("reuse_address", [False, True])
def test_undone_parts_raise_until_they_are_restored(reuse_address):
    world = scenes.pyramid()
    before = simsnap.save(world)
    if reuse_address:
        world.DestroyBody(world.bodies[-1])
    body = scenes.ball(world, 7, 8)
    joint = world.CreateRevoluteJoint(bodyA=world.bodies[0], bodyB=body, anchor=(7, 8))
    fixture, position, members = body.fixtures[0], body.position, {body}
    after = simsnap.save(world)

    simsnap.restore(world, before)
    uses = [
        lambda: body.ApplyTorque(1, True),
        lambda: setattr(body, "position", (0, 0)),
        lambda: fixture.shape,
        lambda: joint.bodyA,
        lambda: position.x,
    ]
    for use in uses:
        with pytest.raises(simsnap.SnapshotError, match="no longer exists"):
            use()
    for destroy, part in ((world.DestroyBody, body), (world.DestroyJoint, joint)):
        with pytest.raises(TypeError):
            destroy(part)
    assert body in members and body not in world.bodies
    assert trace(world) == trace(scenes.pyramid())

    simsnap.restore(world, after)
    assert body == world.bodies[-1] == joint.bodyB == fixture.body
    assert tuple(position) == (7, 8)


def test_a_new_body_does_not_revive_an_undone_one():
    world = scenes.pyramid()
    snap = simsnap.save(world)
    undone = scenes.ball(world, 7, 8)
    simsnap.restore(world, snap)
    successor = scenes.ball(world, 9, 9)
    assert hash(successor) == hash(undone)
    simsnap.restore(world, simsnap.save(world))
    assert successor.position == (9, 9)
    with pytest.raises(simsnap.SnapshotError):
        undone.position  # noqa: B018


def test_a_proxy_made_later_for_an_old_body_stays_good():
    world = scenes.pyramid()
    snap = simsnap.save(world)
    top = world.bodies[-1]
    start = tuple(top.position)
    world.DestroyBody(top)
    scenes.ball(world, 7, 8)
    simsnap.save(world)
    fresh = world.bodies[1]
    simsnap.restore(world, snap)
    assert fresh == world.bodies[1]
    assert tuple(world.bodies[-1].position) == start


def test_proxies_outlive_a_world_that_a_restore_dropped():
    env = environments.make("LunarLander-v3")
    snap = simsnap.save(env)
    env.reset()
    lander, later_world = env.unwrapped.lander, weakref.ref(env.unwrapped.world)
    position = lander.position
    last = tuple(position)
    simsnap.restore(env, snap)
    gc.collect()
    assert later_world() is None
    assert tuple(position) == last
    with pytest.raises(simsnap.SnapshotError, match="no longer exists"):
        lander.angle  # noqa: B018


def test_a_snapshot_outlives_its_simulation():
    world = scenes.joints()
    trace(world)
    snap, expected = simsnap.save(world), trace(world, 40)
    del world
    gc.collect()
    other = scenes.joints()
    simsnap.restore(other, snap)
    assert trace(other, 40) == expected


def test_a_dropped_snapshot_lets_go_of_its_world():
    world = scenes.pyramid()
    world.contactListener = scenes.Referee(game=world)
    world.snap = simsnap.save(world)
    gone = weakref.ref(world)
    del world
    gc.collect()
    assert gone() is None


def test_user_data_is_counted_once_per_part():
    world, old, new = scenes.pyramid(), scenes.Crate(1), scenes.Crate(2)
    world.bodies[1].userData = old
    snap = simsnap.save(world)
    counts = sys.getrefcount(old), sys.getrefcount(new)
    for _ in range(3):
        world.DestroyBody(world.bodies[1])
        scenes.ball(world, 7, 8).userData = new
        simsnap.restore(world, snap)
    assert world.bodies[1].userData is old
    assert (sys.getrefcount(old), sys.getrefcount(new)) == counts


class Meddler(Box2D.b2ContactListener):
    def __init__(self, act):
        super().__init__()
        self.act = act

    def BeginContact(self, contact):
        self.act()

    EndContact = BeginContact


def test_saving_and_restoring_inside_callbacks_is_refused():
    world, refusals = scenes.pyramid(), []
    snap = simsnap.save(world)

    def attempt():
        for call in (lambda: simsnap.save(world), lambda: simsnap.restore(world, snap)):
            with pytest.raises(simsnap.SnapshotError, match="middle of a step"):
                call()
            refusals.append(call)

    def attempt_in_a_thread():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(attempt).result()

    for act in (attempt, attempt_in_a_thread):
        simsnap.restore(world, snap)
        world.contactListener = Meddler(act)
        assert trace(world) == trace(scenes.pyramid())
        assert refusals
        refusals.clear()
        world.DestroyBody(world.bodies[1])
        assert refusals


@pytest.mark.parametrize("source", ["itself", "another"])
@pytest.mark.parametrize("callback", ["BeginContact", "PostSolve"])
def test_a_restore_recovers_from_an_exception_in_a_callback(source, callback):
    world = scenes.pyramid()
    simsnap.save(world)
    snap = simsnap.save(world if source == "itself" else scenes.pyramid())
    faulty = type("Faulty", (Box2D.b2ContactListener,), {callback: lambda *_: 1 / 0})
    world.contactListener = faulty()
    with pytest.raises(ZeroDivisionError):
        trace(world)
    assert world.locked
    simsnap.restore(world, snap)
    assert not world.locked
    assert trace(world) == trace(scenes.pyramid())


def play(rewind):
    game, results = scenes.Game(), []
    for t in range(60):
        if rewind:
            snap = simsnap.save(game)
            game.step(t + 1000)
            simsnap.restore(game, snap)
        results.append(as_bytes(game.step(t)))
    return results


@pytest.mark.slow
def test_threads_with_a_game_each():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(play, [True] * 4)) == [play(False)] * 4
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.slow
def test_saving_while_another_thread_steps():
    game, stop = scenes.Game(), threading.Event()

    def save_until_stopped():
        while not stop.is_set():
            try:
                simsnap.save(game.world)
            except simsnap.SnapshotError as error:
                assert "middle of a step" in str(error)

    simsnap.save(game)
    with ThreadPoolExecutor(1) as pool:
        saver = pool.submit(save_until_stopped)
        results = [as_bytes(game.step(t)) for t in range(60)]
        stop.set()
        saver.result()
    assert results == play(False)


@pytest.mark.slow
def test_collection_at_every_allocation():
    thresholds = gc.get_threshold()
    gc.set_threshold(1, 1, 10_000)
    try:
        assert Interleaving(7).run(60)
    finally:
        gc.set_threshold(*thresholds)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork():
    world = scenes.pyramid()
    snap, expected = simsnap.save(world), trace(world)
    if (child := os.fork()) == 0:
        exact = False
        try:
            scenes.vandalize(world)
            simsnap.restore(world, snap)
            exact = trace(world) == expected
        finally:
            os._exit(0 if exact else 1)
    assert os.waitpid(child, 0)[1] == 0
    simsnap.restore(world, snap)
    assert trace(world) == expected


@pytest.mark.slow
def test_an_engine_used_before_simsnap_is_imported():
    program = """
from tests.engines.box2d.scenes import Game
game = Game()
for t in range(100): game.step(t)
import simsnap
snap = simsnap.save(game)
expected = [game.step(t)[0].tobytes() for t in range(100, 200)]
simsnap.restore(game, snap)
print([game.step(t)[0].tobytes() for t in range(100, 200)] == expected)
"""
    assert run_python(program) == "True\n"


@pytest.mark.slow
def test_an_engine_that_is_never_saved_is_not_touched():
    program = """
import hashlib, sys
{}
from tests.engines.box2d.scenes import Game
game = Game()
print(hashlib.sha1(b"".join(game.step(t)[0].tobytes() for t in range(200))).hexdigest())
print([name for name in sys.modules if name.startswith("simsnap.engines.box2d")])
"""
    assert run_python(program.format("import simsnap")) == run_python(program.format(""))


@pytest.mark.slow
def test_drawing_on_the_c_generator_warns_once():
    program = """
import warnings, simsnap
from Box2D import b2Random, b2World
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always", simsnap.InexactWarning)
    simsnap.save(b2World())
    assert 2 <= b2Random(2, 3) <= 3 and b2Random() <= 1
print([str(each.message)[:8] for each in caught if each.category is simsnap.InexactWarning])
"""
    assert run_python(program) == "['b2Random']\n"


@pytest.mark.slow
def test_cycles_do_not_grow_memory():
    program = """
import simsnap
from tests.engines.box2d import scenes
world, shape = scenes.pyramid(2), scenes.Box2D.b2CircleShape(radius=1)
scenes.hills(world, 30)
definition = scenes.Box2D.b2FixtureDef(shape=shape)
def resident_after(cycles):
    for cycle in range(cycles):
        snap = simsnap.save(world)
        body = world.CreateDynamicBody(position=(0, 1))
        body.userData = [body.CreateFixture(definition), body]
        world.Step(1 / 60, 1, 1)
        simsnap.restore(world, snap)
    return int(open("/proc/self/statm").read().split()[1]) * 4096
print(-resident_after(2000) + resident_after(100_000))
"""
    assert int(run_python(program)) < 500_000


@pytest.mark.slow
def test_a_snapshot_takes_memory_for_what_moved():
    program = """
import simsnap
from benchmarks.rows.box2d import resting_target
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * 4096
kept = []
for moving in (8, 80):
    target = resting_target(800, moving)
    sim = target.build()
    kept.append(simsnap.save(sim["world"]))
    before = resident()
    for t in range(200):
        target.step(sim, t)
        kept.append(simsnap.save(sim["world"]))
    print((resident() - before) // 200)
"""
    few, many = map(int, run_python(program).split())
    assert few < 20_000 and 3 * few < many < 120_000


@pytest.mark.slow
@pytest.mark.parametrize("first_save", ["before", "after"])
def test_each_world_keeps_its_own_listener(first_save):
    """box2d-py keeps the listeners of all worlds in one place."""
    program = f"""
import weakref, Box2D, simsnap
if {first_save == "before"}:
    simsnap.save(Box2D.b2World())
kept = Box2D.b2ContactListener()
first = Box2D.b2World(contactListener=kept)
second = Box2D.b2World(contactListener=Box2D.b2ContactListener())
other = weakref.ref(second.contactListener)
snap = simsnap.save(first)
first.contactListener = None
simsnap.restore(first, snap)
print(first.contactListener is kept, second.contactListener is other() is not None)
"""
    assert run_python(program) == "True True\n"
