import multiprocessing
import os
import signal
import threading

import simsnap

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from tests.branching import scenes


@pytest.fixture(scope="module")
def pool():
    with simsnap.Pool(lambda: {"x": 0}, workers=2) as pool:
        yield pool


def add(pool, x, count=6):
    return pool.branch(simsnap.save({"x": x}), lambda sim, n: sim["x"] + n, range(count))


def pids(pool, folder):
    """Of both workers, since each waits for the other."""
    folder.mkdir()
    snap = simsnap.save({"x": 0})
    return set(pool.branch(snap, lambda sim, n: scenes.meet(folder) or os.getpid(), [1, 2]))


@pytest.mark.slow
def test_each_control_step_gives_the_bytes_of_a_loop():
    env, seen = scenes.build(), set()
    with simsnap.Pool(scenes.build, workers=2) as pool:
        for step in range(4):
            snap = simsnap.save(env)
            for seeds in (range(8), range(8, 12)):
                results = pool.branch(snap, scenes.rollout, seeds)
                assert results == scenes.one_after_another(env, snap, seeds)
                seen.update(results)
            scenes.rollout(env, 100 + step)
    assert len(seen) == 4 * 12


def test_the_same_workers_serve_after_errors(pool, tmp_path):
    before = pids(pool, tmp_path / "before")
    with pytest.raises(simsnap.RolloutError, match="ZeroDivisionError"):
        pool.branch(simsnap.save({"x": 1}), lambda sim, n: 1 / n, range(-9, 99))
    with pytest.raises(simsnap.MismatchError):
        pool.branch(simsnap.save([1]), print, range(4))
    with pytest.raises(simsnap.SnapshotError, match="cannot send"):
        pool.branch(simsnap.save({"x": 1}), print, [1, 2, threading.Lock()])
    assert add(pool, 10) == [10, 11, 12, 13, 14, 15]
    assert pids(pool, tmp_path / "after") == before
    assert len(before) == 2


@pytest.mark.slow
def test_a_rollout_that_hangs_is_stopped_and_named(pool, tmp_path):
    def rollout(sim, n):
        if n == 3:
            (tmp_path / "pid").write_text(str(os.getpid()))
            signal.pause()

    with pytest.raises(simsnap.RolloutError, match=r"inputs\[3\] = 3 timed out") as caught:
        pool.branch(simsnap.save({"x": 0}), rollout, range(9), timeout=2)
    assert isinstance(caught.value.__cause__, TimeoutError)
    assert not os.path.exists(f"/proc/{(tmp_path / 'pid').read_text()}")
    assert add(pool, 1) == [1, 2, 3, 4, 5, 6]


def test_a_worker_that_dies_between_calls_is_replaced(pool, tmp_path):
    before = pids(pool, tmp_path / "before")
    os.kill(min(before), signal.SIGKILL)
    assert before & pids(pool, tmp_path / "after") == {max(before)}


def test_workers_follow_the_callers_thread_counts(pool):
    snap, sums = simsnap.save({"x": 0}), set()
    for count in (1, 2):
        with threadpool_limits(count):
            here = scenes.long_sum()
            assert pool.branch(snap, scenes.long_sum, range(4)) == [here] * 4
        sums.add(here)
    assert len(sums) == 2


@pytest.mark.slow
def test_closing_ends_the_workers_in_good_order_beside_a_forked_child(tmp_path):
    def build():
        import atexit

        atexit.register((tmp_path / "cleaned up").touch)
        return {"x": np.zeros(1)}

    pool = simsnap.Pool(build, workers=1)
    # It has a copy of our end of the worker's pipe.
    child = multiprocessing.get_context("fork").Process(target=signal.pause)
    child.start()
    pool.close()
    pool.close()
    child.kill()
    assert (tmp_path / "cleaned up").exists()
    with pytest.raises(simsnap.SnapshotError, match="pool is closed"):
        add(pool, 0)
