import os
import random
import signal
import subprocess
import sys
import threading

import simsnap
from simsnap.branching import RolloutError

import numpy as np
import pytest

from tests.branching import scenes


def build():
    return {"x": np.zeros(2), "random": random.Random(1)}


def walk(sim, length):
    sim["x"] += length * sim["random"].random()
    return sim["x"]


@pytest.fixture
def snap():
    return simsnap.save(build())


@pytest.mark.slow
def test_same_bytes_as_one_after_another_though_a_worker_dies(tmp_path, caplog):
    def rollout(env, seed):
        result = scenes.rollout(env, seed)
        if seed == 25:
            scenes.die_once(tmp_path / "died")
        return result

    env, snap = scenes.midway()
    results = simsnap.branch(scenes.build, snap, rollout, range(60), workers=2)
    assert results == scenes.one_after_another(env, snap, range(60))
    assert "replacing a worker" in caplog.text
    assert results[0] != scenes.rollout(scenes.build(), 0)


def test_each_worker_builds_once_and_is_gone_afterwards(snap, tmp_path):
    def logged_build():
        with (tmp_path / "builds").open("a") as file:
            print(os.getpid(), file=file)
        return build()

    results = simsnap.branch(logged_build, snap, walk, (n for n in range(3000)), workers=2)
    # `walk` returns a view of the state, which the next rollout overwrites.
    assert [x[0] for x in results] == [n * random.Random(1).random() for n in range(3000)]
    builders = (tmp_path / "builds").read_text().split()
    assert len(builders) == len(set(builders)) <= 2
    assert not any(os.path.exists(f"/proc/{pid}") for pid in builders)


def test_an_exception_comes_back_with_its_input(snap):
    with pytest.raises(RolloutError, match=r"inputs\[50\] = 0 raised ZeroDivisionError") as caught:
        simsnap.branch(build, snap, lambda sim, n: 1 / n, range(-50, 50), workers=1)
    assert (caught.value.index, caught.value.input) == (50, 0)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.slow
def test_an_input_that_always_kills_is_singled_out(snap):
    def rollout(sim, n):
        if n == 30:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(RolloutError, match=r"inputs\[30\] = 30 killed 3 workers.*signal 9"):
        simsnap.branch(build, snap, rollout, range(100), workers=1)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"build": lambda: os._exit(3)}, "keep dying in `build`.*status 3"),
        ({"build": lambda: {}["x"]}, "KeyError"),
        ({"build": list}, "dict.*list|list.*dict"),
        ({"build": {}}, "`build` must be a function"),
        ({"rollout": lambda sim, n: threading.Lock()}, r"inputs\[0\].*cannot send"),
        ({"snap": "run.simsnap"}, "not a str"),
        ({"workers": 0}, "1 or more"),
        ({"timeout": 0}, "more than 0 seconds"),
        ({"backend": "ray"}, r"ray\.init"),
        ({"backend": "dask"}, "'local' or 'ray'"),
    ],
)
@pytest.mark.slow
def test_mistakes_are_named(snap, changed, message):
    arguments = {"build": build, "snap": snap, "rollout": walk, "inputs": [1], **changed}
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.branch(**arguments)


def test_no_inputs(snap):
    assert simsnap.branch(build, snap, walk, []) == []


def test_excluded_paths_stay_excluded():
    def build_with_generator():
        return {**build(), "feed": (n for n in range(9))}

    snap = simsnap.save(build_with_generator(), exclude=["/feed"])
    results = simsnap.branch(build_with_generator, snap, lambda sim, n: next(sim["feed"]), "ab", 1)
    assert results == [0, 1]


@pytest.mark.slow
def test_a_script_without_a_main_guard_shows_progress(tmp_path):
    script = tmp_path / "plan.py"
    script.write_text(
        "import dataclasses, simsnap\n"
        "@dataclasses.dataclass\n"
        "class Move:\n"
        "    length: int\n"
        "class Walker:\n"
        "    def __init__(self): self.moves = []\n"
        "sim = Walker()\n"
        "sim.moves.append(Move(5))\n"
        "def rollout(sim, n): return sim.moves + [Move(n)]\n"
        "results = simsnap.branch(Walker, simsnap.save(sim), rollout, [1, 2], progress=True)\n"
        "print(results == [[Move(5), Move(1)], [Move(5), Move(2)]])\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.stdout == "True\n", done.stderr
    assert "2/2" in done.stderr
