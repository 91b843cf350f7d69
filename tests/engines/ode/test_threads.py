"""Threads with worlds of their own, through raw handles."""

import ctypes
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import simsnap
from simsnap.formats import dumps, loads

import pytest

from tests import conformance
from tests.engines.ode import scenes
from tests.engines.ode.rig import ode, odepy, step
from tests.engines.ode.threads import history, together

pytestmark = pytest.mark.slow


def threaded_pile():
    """ODE's default way to run a step is one per process, and only for one thread at a time."""
    rig = scenes.pile(quick=False)
    library = odepy.loadOde.args[0]
    allocate, functions = (
        library[name]
        for name in (
            "dThreadingAllocateSelfThreadedImplementation",
            "dThreadingImplementationGetFunctions",
        )
    )
    allocate.restype = functions.restype = ctypes.c_void_p
    own = allocate()
    ode.WorldSetStepThreadingImplementation(rig.world, functions(ctypes.c_void_p(own)), own)
    return rig


def step_churning(rig, t):
    if t % 5 == 4:
        rig.destroy(0)
        rig.body((0.01 * (t % 7), 0, 1.2))
    return step(rig, t)


def check_threads():
    run = partial(history, threaded_pile, step_churning)
    assert together(partial(run, saving=True)) == [run(saving=False)] * 4


def test_from_the_first_use_on():
    program = f"import {__name__} as tests; tests.check_threads()"
    subprocess.run([sys.executable, "-c", program], cwd=conformance.ROOT, check=True, timeout=200)


def steps(rig, start=0):
    return conformance.as_bytes([step(rig, t) for t in range(start, start + 15)])


@pytest.fixture
def elsewhere():
    """Calls a function in one other thread, which lives on."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda *call: pool.submit(*call).result()


@pytest.mark.parametrize("way", ["memory", "file", "file into a new build"])
def test_a_restore_leaves_the_seed_to_the_thread_that_draws_on_it(way, elsewhere):
    def their_run(between):
        mine, new, theirs = scenes.pile(quick=False), scenes.pile(quick=False), scenes.pile()
        steps(mine)
        snap = simsnap.save(mine)
        elsewhere(steps, theirs)
        between(new if "new" in way else mine, snap if way == "memory" else loads(dumps(snap)))
        return elsewhere(steps, theirs, 15)

    undisturbed = their_run(lambda *_: None)
    assert their_run(simsnap.restore) == undisturbed
    assert their_run(lambda *_: ode.RandSetSeed(0)) != undisturbed


@pytest.mark.parametrize("into_new_build", [False, True])
def test_a_world_that_draws_on_the_seed_still_gets_it(into_new_build, elsewhere):
    mine, new, theirs = scenes.pile(), scenes.pile(), scenes.pile()
    steps(mine)
    snap = simsnap.save(mine)
    expected = steps(mine, 15)
    elsewhere(steps, theirs)
    target = new if into_new_build else mine
    simsnap.restore(target, snap)
    assert not simsnap.diff(snap, simsnap.save(target))
    assert steps(target, 15) == expected


def test_a_seed_that_the_user_sets_after_a_restore_stands(elsewhere):
    mine, new, theirs = scenes.pile(), scenes.pile(), scenes.pile()
    steps(mine)
    snap = simsnap.save(mine)
    ode.RandSetSeed(5)
    expected = steps(mine, 15)
    elsewhere(steps, theirs)
    simsnap.restore(new, snap)
    ode.RandSetSeed(5)
    assert steps(new, 15) == expected
