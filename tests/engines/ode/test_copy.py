"""Copies and fresh seeds, beyond what the conformance suite asks of every engine."""

import ctypes
import gc
import weakref

import simsnap
from simsnap.engines.ode import _native

import pytest

from tests import conformance
from tests.engines.ode import pyode_scenes, scenes
from tests.engines.ode.rig import address, ode, odepy, step

BINDINGS = pytest.mark.parametrize(
    ("build", "step"), [(scenes.pile, step), (pyode_scenes.pile, pyode_scenes.step)]
)


def future_of(sim, step=step, start=40, count=20):
    return conformance.as_bytes([step(sim, t) for t in range(start, start + count)])


def started(build, step=step):
    sim = build()
    future_of(sim, step, 0, 40)
    return sim


@pytest.mark.slow
@BINDINGS
def test_copies_and_their_original_do_not_draw_on_each_others_seed(build, step):
    expected = future_of(started(build, step), step)
    sim = started(build, step)
    first = simsnap.copy(sim)
    future_of(simsnap.copy(first), step, 1000)
    second = simsnap.copy(first)
    assert [future_of(each, step) for each in (first, sim, second)] == [expected] * 3
    assert future_of(started(build, step), step) == expected


def test_a_copy_goes_by_a_seed_that_its_code_sets():
    def seeded_step(rig, t):
        ode.RandSetSeed(t)
        return step(rig, t)

    sim = started(scenes.pile)
    twin, plain = simsnap.copy(sim), simsnap.copy(sim)
    assert future_of(sim, seeded_step) == future_of(twin, seeded_step) != future_of(plain)


@pytest.mark.slow
@BINDINGS
def test_a_seed_gives_another_future_and_the_same_seed_the_same(build, step):
    sim = started(build, step)
    snap, twin, futures = simsnap.save(sim), simsnap.copy(sim), []
    for target, seed in ((sim, None), (sim, 1), (sim, 2), (twin, 1)):
        simsnap.restore(target, snap, seed=seed)
        futures.append(future_of(target, step))
    assert len(set(futures)) == 3 and futures[1] == futures[3]


@pytest.mark.parametrize("binding", ["pointers", "integers"])
def test_the_handles_of_a_copy_lead_into_it(binding):
    rig = scenes.pile("sweep", binding)
    twin = simsnap.copy(rig)
    assert ode.GeomGetSpace(twin.geoms[0]) == address(twin.space) != address(rig.space)
    assert ode.GeomGetBody(twin.geoms[0]) == address(twin.bodies[0]) != address(rig.bodies[0])
    assert address(twin.ode.contact_groups[0]) == address(twin.contacts) != address(rig.contacts)


def test_a_copy_calls_its_own_callback():
    class Counter:
        moves = 0

        def count(self, body):
            self.moves += 1

    rig = scenes.pile()
    rig.counter = Counter()
    rig.callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(rig.counter.count)
    ode.BodySetMovedCallback(rig.bodies[0], rig.callback)
    twin = simsnap.copy(rig)
    future_of(twin, count=3)
    assert (rig.counter.moves, twin.counter.moves) == (0, 3)


def test_a_pointer_that_a_copy_would_share_is_refused():
    rig, feedback = scenes.pile(), odepy.dJointFeedback()
    ode.JointSetFeedback(rig.joint("Ball", *rig.bodies[:2]), ctypes.byref(feedback))
    with pytest.raises(simsnap.UnsupportedError, match="feedback of ball/0"):
        simsnap.copy(rig)


def test_a_dropped_copy_is_destroyed_unless_new_handles_name_it():
    rig = scenes.meshes()
    dropped, renamed = simsnap.copy(rig), simsnap.copy(rig)
    handles = (dropped.world, dropped.space, dropped.contacts, dropped.data, dropped.bodies[0])
    births = {address(each): _native.birth_of(address(each)) for each in handles}
    renamed.named()
    del dropped
    gc.collect()
    twin = simsnap.copy(rig)
    assert all(_native.birth_of(at) != birth for at, birth in births.items())
    assert future_of(renamed) == future_of(twin)


@pytest.mark.slow
def test_a_dropped_pyode_copy_is_freed_with_the_bodies_that_it_did_not_hold():
    class World(pyode_scenes.ode.World):
        pass

    world = World()
    outside = pyode_scenes.ode.Body(world)
    twin = weakref.ref(simsnap.copy([world])[0])
    gc.collect()
    simsnap.copy([world])
    assert twin() is None and outside.isEnabled()


@pytest.mark.slow
def test_pyode_worlds_in_one_space_are_copied_between_the_collision_and_the_step():
    def build():
        first = pyode_scenes.touching()
        second = first | {"world": pyode_scenes.ode.World(), "things": []}
        second["things"].append(pyode_scenes.Thing(second, (3, 3, 2)))
        first["heights"] = heights = pyode_scenes.ode.HeightfieldData()
        heights.build_callback(0.05, lambda data, x, z: data * x, 4, 4, 3, 3, 1, 0, 1, False)
        heights.setBounds(0, 1)
        first["ground"] = pyode_scenes.ode.GeomHeightfield(heights, True, first["space"])
        first["ground"].setQuaternion((0.5**0.5, 0.5**0.5, 0, 0))
        return [first, second]

    def step_both(sims, t):
        sims[1]["things"][0].body.addForce((0, 0, t / 100))
        sims[1]["world"].quickStep(0.01)
        return pyode_scenes.step_between(sims[0], t), pyode_scenes.observe(sims[1])

    sims = started(build, step_both)
    twins = simsnap.copy(sims)
    assert twins[0]["space"] is twins[1]["space"] is not sims[0]["space"]
    expected = future_of(sims, step_both)
    del sims
    gc.collect()
    assert future_of(twins, step_both) == expected


def test_a_mesh_whose_array_is_held_only_in_part_is_refused():
    rig = scenes.meshes()
    whole, rig.vertices = rig.vertices, rig.vertices[:5]
    with pytest.raises(simsnap.UnsupportedError, match="keep the whole array"):
        simsnap.copy(rig)
    rig.vertices = whole
    assert simsnap.copy(rig).vertices is not whole
