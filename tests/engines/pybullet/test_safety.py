"""Heap capture must not reach beyond its own connection, crash, or leak."""

import ctypes
import gc
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import simsnap
from simsnap.engines.pybullet import _native

import numpy as np
import pybullet as p
import pytest

from tests.conformance import diverges_at, run, started
from tests.engines.pybullet import interleaving, scenes
from tests.engines.pybullet.programs import run_program

PILE = scenes.SCENES[0]
BY_ID = next(scene for scene in scenes.SCENES if scene.name == "module-with-id")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_interleaving_equals_a_replay(seed):
    assert interleaving.interleave(seed, 120)


@pytest.mark.slow
def test_interleaving_notices_a_restore_that_does_nothing():
    assert not interleaving.interleave(0, 120, restore=lambda sim, snap: None)


@pytest.mark.parametrize("scene", [PILE, BY_ID], ids=lambda scene: scene.name)
def test_a_restore_leaves_other_simulations_alone(scene):
    first, second = scene.build(), scene.build()
    snap = simsnap.save(first)
    for t in range(scene.save_at):
        scene.step(first, t + 500)
        scene.step(second, t)
        simsnap.restore(first, snap)
    assert diverges_at(scene, second, scene.save_at) is None


@pytest.mark.slow
def test_process_wide_settings_reach_all_but_are_restored_for_one():
    said = run_program("""
        from tests.engines.pybullet.test_safety import *
        first, second = started(PILE), started(PILE)
        expected = run(PILE, started(PILE), 40, 50)
        snap = simsnap.save(first)
        first["client"].setPhysicsEngineParameter(contactBreakingThreshold=0.5)
        simsnap.restore(first, snap)
        say(run(PILE, first, 40, 50) == expected, run(PILE, second, 40, 50) == expected)
    """)
    assert said == "True False"


def test_the_id_of_an_undone_body_is_an_error():
    sim = started(PILE)
    snap = simsnap.save(sim)
    undone = scenes.add_cube(sim["client"], 9)
    simsnap.restore(sim, snap)
    with pytest.raises(p.error):
        sim["client"].getBasePositionAndOrientation(undone)
    assert scenes.add_cube(sim["client"], 9) == undone


@pytest.mark.slow
def test_a_snapshot_outlives_its_connection():
    sim = started(PILE)
    snap = simsnap.save(sim)
    position = sim["client"].getBasePositionAndOrientation(1)[0]
    sim["client"].disconnect()
    other = PILE.build()  # Takes the freed id.
    with pytest.raises(simsnap.SnapshotError):
        simsnap.restore(sim, snap)
    del sim
    gc.collect()
    assert tuple(snap["/client/world/body1.position"]) == position
    simsnap.restore(other, snap)
    assert diverges_at(PILE, other, PILE.save_at) is None


@pytest.mark.slow
def test_threads_and_the_collector_at_any_moment():
    shared = started(PILE)
    old_snapshots = [simsnap.save(shared) for _ in range(10)]

    def rewind_often(_):
        sim = started(PILE)
        snap = simsnap.save(sim)
        for t in range(30):
            cycle = [scenes.new_client()] if t % 10 == 0 else []
            cycle.append(cycle)  # Its client disconnects whenever the collector runs.
            run(PILE, sim, t, 2)
            simsnap.restore(sim, snap)
        return diverges_at(PILE, sim, PILE.save_at)

    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(1e-5)
    gc.set_threshold(20, 2, 1000)
    try:
        with ThreadPoolExecutor(4) as pool:
            heights = pool.map(lambda s: s["/client/world/body1.position"][2], old_snapshots)
            rewound = pool.map(rewind_often, range(3))
            assert diverges_at(PILE, shared, PILE.save_at) is None
            assert len(set(heights)) == 1
            assert list(rewound) == [None] * 3
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(*thresholds)


def test_a_restore_during_a_call_is_refused():
    sim = started(PILE)
    snap = simsnap.save(sim)
    errors = []

    def restore():
        with pytest.raises(simsnap.SnapshotError, match="still running") as error:
            simsnap.restore(sim, snap)
        errors.append(error)

    class Interrupting:
        def __float__(self):
            thread = threading.Thread(target=restore)
            thread.start()
            thread.join()
            return 0.0

    sim["client"].resetBaseVelocity(1, (Interrupting(), 0, 0))
    assert errors


@pytest.mark.slow
def test_parent_and_forked_child_both_restore():
    sim = started(PILE)
    snap = simsnap.save(sim)
    run(PILE, sim, 500, 5)
    child = os.fork()
    exact = False
    try:
        run(PILE, sim, 900 if child else 700, 20)
        simsnap.restore(sim, snap)
        exact = diverges_at(PILE, sim, PILE.save_at) is None
    finally:
        if child == 0:
            os._exit(not exact)
    assert exact
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.slow
def test_exact_where_pages_cannot_be_tracked(monkeypatch):
    monkeypatch.setenv("SIMSNAP_COMPARE_PAGES", "1")
    assert interleaving.interleave(7, 60)


def test_ray_threads_from_before_the_save():
    def cast(sim):
        return sim["client"].rayTestBatch([(0.5, 0, 1)] * 64, [(0.5, 0, -1)] * 64, numThreads=0)

    sim = started(PILE)
    hits = cast(sim)
    snap = simsnap.save(sim)
    run(PILE, sim, 500, 20)
    assert cast(sim) != hits
    simsnap.restore(sim, snap)
    assert cast(sim) == hits
    sim["client"].disconnect()


@pytest.mark.slow
def test_cycles_do_not_grow_memory():
    said = run_program("""
        from tests.engines.pybullet.test_safety import *
        def resident():
            return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        def cycles(count):
            for t in range(count):
                snap = simsnap.save(sim)
                sim["client"].stepSimulation()
                simsnap.restore(sim, snap)
        sim = scenes.pile(1)
        cycles(500)
        before = resident()
        cycles(10_000)
        say(resident() - before)
    """)
    assert int(said) < 300_000


@pytest.mark.slow
def test_no_global_points_into_a_heap():
    """A global that does would dangle after a restore; those that we know of are swapped out."""
    sims = [started(scene) for scene in scenes.SCENES]
    for action in interleaving.ACTIONS:
        action(sims[0], 0)
    gc.collect()
    heaps = _native.connections()

    def pointers_into_heaps():
        """By offset from the library's .data."""
        lines = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
        data = next(line for line in lines if line[-1] == p.__file__ and "w" in line[1])
        size = 0x165000  # .data and .bss of the PyPI wheel
        words = np.frombuffer(ctypes.string_at(int(data[0].split("-")[0], 16), size), np.uint64)
        # A constant from the file, such as a piece of the embedded font, may look like an address.
        on_disk = np.fromfile(p.__file__, np.uint64, len(words), offset=int(data[2], 16))
        return [
            8 * index
            for index in np.flatnonzero((words >> 40 != 0) & (words != on_disk)).tolist()
            if any(heap.holds(int(words[index])) for heap in heaps)
        ]

    # Each client's handle is in PyBullet's table. The active one has its caches in place too.
    sims[0]["client"].stepSimulation()
    assert len(pointers_into_heaps()) > len(heaps)
    p.disconnect(p.connect(p.DIRECT))
    found = pointers_into_heaps()
    assert len(found) == len(heaps), str(found)
