"""`simsnap.copy`, by the native transfer and through the tree."""

import collections
import csv
import ctypes
import dataclasses
import functools
import gc
import hashlib
import logging
import queue
import random
import threading
import weakref

import simsnap

import numpy as np
import pytest


class Mode:
    def __init__(self, name):
        self.name = name


class Counter:
    def __init__(self):
        self.count = 0

    def add(self):
        self.count += 1
        return self.count


@dataclasses.dataclass
class Settings:
    gravity: float = 9.8


IDLE, MISSING, HOME, SETTINGS, COUNTER = Mode("idle"), object(), np.zeros(3), Settings(), Counter()


def top_level(history=[]):  # noqa: B006
    return history


@pytest.fixture(params=["native", "tree"])
def copy(request):
    """The native transfer knows no ctypes object, so one of those sends a copy through the tree."""
    extra = ctypes.c_int(1) if request.param == "tree" else None
    return lambda sim, exclude=(): simsnap.copy({**sim, "extra": extra}, exclude)


def test_aliases_views_and_ids_lead_into_the_copy(copy):
    block, counter = np.arange(12.0).reshape(3, 4), Counter()
    sim = {"block": block, "column": block[::-1, 1], "both": (counter, counter)}
    sim |= {"by id": {id(counter): 1}, "set": {counter}, "weak": weakref.ref(counter)}
    twin = copy(sim)
    own = twin["both"][0]
    assert own is twin["both"][1] is twin["weak"]() and own is not counter
    assert twin["by id"] == {id(own): 1} and twin["set"] == {own}
    twin["column"][0] = -1
    assert twin["block"][2, 1] == -1 and block[2, 1] == 9


def test_views_of_an_array_that_is_not_held_still_overlap(copy):
    hidden = np.arange(6)
    twin = copy({"low": hidden[:4], "high": hidden[2:]})
    twin["low"][3] = -1
    assert twin["high"].tolist() == [2, -1, 4, 5] and hidden[3] == 3


def test_functions_and_methods_act_on_the_copy(copy):
    counter, log = Counter(), []
    sim = {"counter": counter, "log": log, "append": log.append, "top": top_level}
    sim["calls"] = [counter.add, lambda: counter.add(), lambda c=counter: c.add()]
    sim["calls"].append(functools.partial(Counter.add, counter))
    defaults = top_level()
    twin = copy(sim)
    assert [call() for call in twin["calls"]] == [1, 2, 3, 4]
    twin["append"](1)
    assert (counter.count, log, twin["log"]) == (0, [], [1])
    assert twin["top"] is top_level and top_level() is defaults
    assert [call() for call in sim["calls"]] == [1, 2, 3, 4]


def test_generators_and_containers_go_on_alike(copy):
    items = [1, 2, 3, 4]
    sim = {"python": random.Random(1), "new": np.random.default_rng(2), "at": iter(items)}
    sim |= {"old": np.random.RandomState(3), "recent": collections.deque([[1]], 2)}
    sim |= {"ordered": collections.OrderedDict(a=[1]), "bytes": bytearray(b"ab")}

    def step(each):
        each["recent"][0].append(next(each["at"]))
        each["ordered"]["a"].append(each["python"].gauss(0, 1))
        each["bytes"][0] += 1
        draws = each["new"].random(), each["old"].normal()
        return repr((draws, each["recent"], each["ordered"], each["bytes"]))

    first = step(sim)
    twin = copy(sim)
    assert [step(twin), step(twin)] == [step(sim), step(sim)] != [first, first]


def test_markers_are_shared_and_other_constants_are_not(copy):
    twin = copy({"mode": IDLE, "none": MISSING, "at": HOME, "part": HOME[1:], "own": Mode("own")})
    assert twin["mode"] is IDLE and twin["none"] is MISSING
    twin |= copy({"settings": SETTINGS, "counter": COUNTER, "row": HOME[1:]})
    twin["at"][:] = twin["row"][:] = twin["settings"].gravity = twin["counter"].add()
    assert not HOME.any() and SETTINGS.gravity == 9.8 and COUNTER.count == 0


def test_files_locks_and_loggers(copy, tmp_path):
    (tmp_path / "inputs").write_text("a\nb\n")
    with open(tmp_path / "log", "w") as log, open(tmp_path / "inputs") as inputs:
        inputs.readline()
        sim = {"log": log, "rows": csv.writer(log), "inputs": inputs, "lock": threading.Lock()}
        sim |= {"logger": logging.getLogger("run"), "queue": queue.Queue()}
        twin = copy(sim)
        print("from the copy", file=twin["log"], flush=True)
        twin["rows"].writerow([1])
        with twin["inputs"]:
            assert twin["inputs"].readline() == inputs.readline() == "b\n"
    assert (tmp_path / "log").read_text() == ""
    assert twin["logger"] is sim["logger"] and twin["lock"].acquire() and not sim["lock"].locked()
    twin["queue"].put(1)
    assert sim["queue"].empty() and twin["queue"].not_empty._lock is twin["queue"].mutex


def test_what_is_excluded_is_shared(copy):
    sim = {"replay": [1], "counter": Counter(), "own": [2], "native": hashlib.md5()}
    twin = copy(sim, ["/replay", Counter, "/native"])
    assert [twin[name] is sim[name] for name in sim] == [True, True, False, True]


@pytest.mark.parametrize("module", [random, np.random])
def test_a_global_generator_is_refused_by_name(module):
    with pytest.raises(simsnap.UnsupportedError, match=r"^/generator: this is global"):
        simsnap.copy({"generator": module})


class Checksum:
    def __init__(self):
        self.seen, self.native = b"a", hashlib.md5(b"a")

    def save_internal_state(self):
        return self.seen

    def load_internal_state(self, state):
        self.native = hashlib.md5(state)


class Appending(Checksum):
    def load_internal_state(self, state):
        self.seen = state


def test_a_native_object_that_hooks_answer_for_is_never_shared(copy):
    sim = {"sum": Checksum()}
    twin = copy(sim)
    twin["sum"].native.update(b"b")
    assert twin["sum"].native.digest() == hashlib.md5(b"ab").digest() != sim["sum"].native.digest()
    with pytest.raises(simsnap.UnsupportedError, match=r"^/sum/native: a copy needs a _hashlib"):
        copy({"sum": Appending()})


def test_the_copy_does_not_keep_the_original_alive(copy):
    sim = {"counter": Counter(), "rng": np.random.default_rng(0)}
    gone, twin = weakref.ref(sim["counter"]), copy(sim)
    del sim
    gc.collect()
    assert gone() is None and twin["counter"].add() == 1


def test_a_chain_far_deeper_than_the_recursion_limit():
    chain = None
    for number in range(5000):
        chain = [number, chain]
    twin = simsnap.copy(chain)
    while chain:
        assert twin is not chain and twin[0] == chain[0]
        twin, chain = twin[1], chain[1]


def counter_with_its_own_class():
    cells = [0]

    class Base:
        def step(self):
            cells[0] += 1

    class Counter(Base):
        __slots__ = ()

        def step(self):
            super().step()

        @property
        def count(self):
            return cells[0]

    return {"cells": cells, "counter": Counter()}


def test_a_class_that_holds_parts_of_the_simulation_is_made_anew():
    sim = counter_with_its_own_class()
    twin = simsnap.copy(sim)
    twin["counter"].step()
    assert (sim["counter"].count, twin["counter"].count, twin["cells"][0]) == (0, 1, 1)


@pytest.mark.parametrize("make", [simsnap.copy, lambda sim: counter_with_its_own_class()])
def test_another_instance_keeps_its_own_such_class(make):
    sim = counter_with_its_own_class()
    other = make(sim)
    sim["counter"].step()
    simsnap.restore(other, simsnap.save(sim))
    other["counter"].step()
    assert (sim["cells"][0], other["cells"][0], other["counter"].count) == (1, 2, 2)


def test_such_a_class_is_refused_where_the_copy_would_make_more_of_it():
    sim = counter_with_its_own_class()
    sim["make"] = type(sim["counter"])
    with pytest.raises(simsnap.UnsupportedError, match="Counter holds parts of the original"):
        simsnap.copy(sim)


def test_a_local_class_with_only_constants_is_shared():
    class Walker:
        SPEEDS = [1, 2]  # noqa: RUF012

    walker = Walker()
    walker.speeds = Walker.SPEEDS
    assert type(simsnap.copy(walker)) is Walker
