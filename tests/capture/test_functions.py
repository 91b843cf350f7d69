"""Two functions, or two classes, are never taken for one."""

import gc
import importlib
import sys

import simsnap
from simsnap.formats import dumps, loads

import pytest

LIBRARY = """
import functools

DENSE = lambda x: -x
SPARSE = lambda x: float(x < 1)
IN_SET, IN_OTHER_SET = lambda x: x in {1, 5}, lambda x: x in {1, 2}
SCALED = [lambda x, k=k: k * x for k in (2, 3)]

def plain(x): return x + 100
def other(x): return x + 200

def times(k, function):
    @functools.wraps(function)
    def wrapper(x): return k * function(x)
    return wrapper

DOUBLE, TRIPLE = times(2, plain), times(3, plain)

def branch(flag):
    if flag:
        def reward(x): return x + 1
    else:
        def reward(x): return x + 2
    return reward

def shaped(k):
    class Shaping:
        def __call__(self, x): return k * x
    return Shaping

class Task:
    def __init__(self, reward): self.reward = reward
"""
PAIRS = [
    "DENSE, SPARSE",
    "IN_SET, IN_OTHER_SET",
    "SCALED",
    "plain, other",
    "plain, DOUBLE",
    "DOUBLE, plain",
    "DOUBLE, TRIPLE",
    "times(4, plain), times(5, other)",
    "branch(True), branch(False)",
    "shaped(2)(), shaped(3)()",
]


@pytest.fixture(params=["site-packages", "project"])
def library(request, tmp_path, monkeypatch):
    folder = tmp_path / request.param
    folder.mkdir()
    name = f"rewards_{tmp_path.name}"
    (folder / f"{name}.py").write_text(LIBRARY)
    monkeypatch.syspath_prepend(folder)
    yield importlib.import_module(name)
    del sys.modules[name]


@pytest.mark.slow
@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("built_with_one", [True, False])
def test_the_saved_function_comes_back_and_the_other_is_unharmed(library, pair, built_with_one):
    saved, built = eval(pair, vars(library))
    expected = saved(5), built(5)
    assert expected[0] != expected[1]
    sim = library.Task(built if built_with_one else None)
    simsnap.restore(sim, loads(dumps(simsnap.save(library.Task(saved)))))
    assert (sim.reward(5), saved(5)) == (expected[0],) * 2
    # What the build alone made is the simulation's own, and takes the saved state.
    assert "(" in pair or (sim.reward is saved and built(5) == expected[1])


@pytest.mark.slow
def test_an_edited_lambda_is_refused_where_there_are_several(library):
    snap = loads(dumps(simsnap.save(library.Task(library.SPARSE))))
    edited = LIBRARY.replace("float(x < 1)", "float(x < 2)")
    with open(library.__file__, "w") as file:
        file.write(f"# Edited.\n{edited}")
    del library.SPARSE
    sim = importlib.reload(library).Task(library.DENSE)
    gc.collect()
    with pytest.raises(simsnap.SnapshotError, match=r"^/reward: .*source must have changed"):
        simsnap.restore(sim, snap)
    assert sim.reward is library.DENSE
