"""Threads with worlds of their own, through PyODE."""

import gc
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial

import simsnap

import pytest

from tests import conformance
from tests.engines.ode import pyode_scenes as scenes
from tests.engines.ode.pyode_scenes import Thing, ode
from tests.engines.ode.threads import history, together

pytestmark = pytest.mark.slow


def step_raining(sim, t):
    """Without quickStep, whose seed the threads would share. It saves with contacts made."""
    sim["world"].step(scenes.DT)
    sim["contacts"].empty()
    if t % 3 == 2:
        del sim["things"][0]
        sim["things"].append(Thing(sim, (0.01 * (t % 7), 0, 0.3)))
        sim["things"][-1].body.setMovedCallback(scenes.count_move)
    sim["space"].collide(sim, scenes.near)
    return scenes.observe(sim), len(sim["space"])


def check_threads():
    run = partial(history, scenes.pile, step_raining)
    assert together(partial(run, saving=True)) == [run(saving=False)] * 4


@pytest.mark.parametrize("hooked_at_import", [True, False])
def test_from_the_first_use_on(hooked_at_import):
    # A build that needs a self-check is hooked at the first save.
    late = "import simsnap.engines.ode as package; package.on_import = lambda module: None; "
    program = f"{'' if hooked_at_import else late}import {__name__} as t; t.check_threads()"
    subprocess.run([sys.executable, "-c", program], cwd=conformance.ROOT, check=True, timeout=200)


@contextmanager
def another_thread_inside(call):
    """`call(wait)` runs in another thread, and stays in `wait` while the block runs."""
    inside, done = threading.Event(), threading.Event()
    thread = threading.Thread(target=call, args=[lambda *_: (inside.set(), done.wait())])
    thread.start()
    assert inside.wait(60)
    try:
        yield
    finally:
        done.set()
        thread.join()


def colliding(sim, wait):
    sim["space"].collide(None, wait)


def stepping(sim, wait):
    sim["things"][0].body.setMovedCallback(wait)
    sim["world"].step(scenes.DT)


def overlapping():
    sim = scenes.pile()
    sim["things"].append(Thing(sim, (0, 0, 0.1)))
    return sim


@pytest.mark.parametrize("busy", [colliding, stepping])
def test_a_dropped_body_leaves_while_another_thread_is_in_a_callback(busy):
    mine, theirs = overlapping(), overlapping()
    snap = simsnap.save(mine)
    with another_thread_inside(partial(busy, theirs)):
        del mine["things"][0]
        assert len(mine["space"]) == 5
    simsnap.restore(mine, snap)
    assert len(mine["space"]) == 6


@pytest.mark.parametrize("busy", [colliding, stepping])
def test_nothing_is_taken_out_of_a_world_that_another_thread_is_using(busy):
    mine, theirs = overlapping(), overlapping()
    snap = simsnap.save(theirs)
    with another_thread_inside(partial(busy, theirs)):
        del theirs["things"][3]
        scenes.step(mine, 0)
        gc.collect()
        assert len(theirs["space"]) == 6 or busy is stepping
    assert len(theirs["space"]) == 5
    del snap


def test_a_dropped_body_leaves_inside_another_world_s_callback():
    inner, outer, sizes = overlapping(), overlapping(), []
    snap = simsnap.save(inner)
    del inner["things"][0]
    outer["space"].collide(None, lambda *_: sizes.append(len(inner["space"])))
    assert set(sizes) == {5}
    del snap


def test_another_world_s_step_does_not_use_up_the_collection_after_a_tree():
    class Interrupter(simsnap.Adapter):
        def describe(self, obj, state, writer):
            scenes.step(other, 0)
            return super().describe(obj, state, writer)

    class Pause:
        pass

    simsnap.register(Pause, Interrupter)
    sim, other = scenes.pile() | {"pause": Pause()}, scenes.pile()
    snap = simsnap.save(sim)
    assert snap.root is not None
    del sim["things"][0]
    assert len(sim["space"]) == 4


def test_a_tree_of_one_world_keeps_nothing_in_another(monkeypatch):
    sim, other = scenes.pile(), scenes.pile()
    monkeypatch.setattr(scenes, "GEOMS", [ode.GeomSphere(other["space"], 1)], raising=False)
    simsnap.restore(scenes.pile(), simsnap.save(sim))
    scenes.GEOMS.clear()
    assert len(other["space"]) == 5


def test_one_dropped_geom_in_each_of_two_sweep_and_prune_spaces_is_no_warning(recwarn):
    sims = [scenes.pile(scenes.sweep) for _ in range(2)]
    snaps = [simsnap.save(sim) for sim in sims]
    for sim in sims:
        del sim["things"][0]
    assert [len(sim["space"]) for sim in sims] == [4, 4]
    assert not recwarn
    del snaps


@pytest.mark.parametrize("with_contacts", [False, True])
def test_a_simulation_in_a_cycle_is_freed_in_silence(with_contacts, monkeypatch, capfd):
    errors = []
    monkeypatch.setattr(sys, "unraisablehook", errors.append)
    saved, sim = overlapping(), overlapping()
    saved["joint"] = ode.BallJoint(saved["world"])
    saved["joint"].setFeedback(True)
    if with_contacts:
        saved["space"].collide(saved, scenes.near)
    simsnap.restore(sim, simsnap.save(saved))
    sim["itself"] = sim
    del sim, saved
    gc.collect()
    assert (errors, capfd.readouterr().err) == ([], "")
