import collections
import ctypes
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import gc
import io
import itertools
import math
import operator
import pathlib
import re
import subprocess
import sys
import time
import types
import weakref

import simsnap

import numpy as np
import pytest

from tests.capture import scenes


class Box:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def grow(self):
        self.size += 1


class Crate(Box):
    pass


class Mask(enum.IntFlag):
    A, B = 1, 2


class Metres(float):
    pass


@dataclasses.dataclass(frozen=True)
class Mode:
    gain: float


STRINGS = "T" if hasattr(np, "strings") else object
SLOW, FAST, UNSET = Mode(1.0), Mode(9.0), object()


def test_references_held_at_the_save_are_valid_again():
    body, array = Box(size=1), np.zeros(3)
    sim = {"bodies": [body], "state": array, "alias": array}
    bodies = sim["bodies"]
    snap = simsnap.save(sim)
    body.size, array[:] = 2, 1
    bodies[:] = [Box(), Box()]
    sim.update(state=np.ones(5), bodies=[])
    simsnap.restore(sim, snap)
    assert sim["bodies"] is bodies and bodies == [body] and body.size == 1
    assert sim["state"] is sim["alias"] is array and not array.any()


def test_attributes_and_keys_come_and_go_in_their_order(save):
    sim = Box(a=1, b=2, table={"x": 1, 2: "y", (1, None): 3}, part=scenes.Particle(0))
    snap = save(sim)
    del sim.a, sim.table["x"], sim.part.age
    sim.c = sim.table["x"] = sim.part.trail = 9
    simsnap.restore(sim, snap)
    assert list(vars(sim)) == ["a", "b", "table", "part"]
    assert list(sim.table.items()) == [("x", 1), (2, "y"), ((1, None), 3)]
    assert sim.part.age == 0 and not hasattr(sim.part, "trail")


def test_a_container_written_out_again_restores_into_the_same_objects():
    box = Box(parts=[])
    parts = box.parts
    snap = simsnap.save([box, 1])
    box.parts = [1]
    simsnap.restore([box, 1], snap)
    assert box.parts is parts


@pytest.mark.slow
@pytest.mark.parametrize(
    "value",
    [
        *(Mask.A | Mask.B, scenes.Phase.REST, Metres(2.5), 10**40, -0.0, 1j, np.float32(0.1)),
        *(range(1, 9, 2), slice(1, None), ..., np.dtype("f4"), np.dtype([("a", "i2", (2,))])),
        *(decimal.Decimal("0.10"), fractions.Fraction(1, 3), datetime.timedelta(1, 2, 3)),
        *(datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc), datetime.date(2020, 1, 2)),
        *(
            pathlib.Path("a/b"),
            re.compile("a+"),
            time.gmtime(0),
            datetime.timezone.utc,
            scenes.Reading(1, [2]),
        ),
        *(frozenset({scenes.Cell(1, 2)}), {scenes.Cell(1, 2): 3}, {1, "a"}, bytearray(b"ab")),
        *(collections.Counter("aab"), collections.deque([[1]], 3), types.SimpleNamespace(a=1)),
        *(collections.OrderedDict({2: 1}), collections.defaultdict(list, a=[1])),
        *(types.MappingProxyType({"a": 1}), Box, Box.grow, np.tanh, math.sin, math, max),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_comes_back_where_there_was_none(value, save):
    sim = {"value": value}
    snap = save(sim)
    sim["value"] = None
    simsnap.restore(sim, snap)
    assert type(sim["value"]) is type(value) and sim["value"] == value


def test_callables_are_bound_to_the_restored_objects(save):
    box, log = Box(size=0), []
    sim = {"box": box, "log": log, "filter": scenes.low_pass(0.5)}
    sim["calls"] = [box.grow, functools.partial(log.append, 7), operator.attrgetter("size")]
    sim["filter"](8.0)
    snap = save(sim)
    sim.update(box=None, log=None, filter=None, calls=None)
    simsnap.restore(sim, snap)
    sim["calls"][0](), sim["calls"][1]()
    assert sim["calls"][2](sim["box"]) == 1 and sim["log"] == [7] and sim["filter"](0.0) == 2.0


@pytest.mark.slow
@pytest.mark.parametrize("taken", [0, 2, 5])
@pytest.mark.parametrize("replaced", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        *(functools.partial(iter, each) for each in ([1, 2, 3], (1, 2, 3), "abc", range(9, 0, -3))),
        lambda: itertools.cycle([1, 2, 3]),
        *(functools.partial(iter, each) for each in (b"abc", {1: 2, 3: 4, 5: 6}, {7, 8, 9})),
        *(functools.partial(reversed, each) for each in ([1, 2, 3], (1, 2, 3), range(3))),
        lambda: iter({1: 2, 3: 4, 5: 6}.items()),
        lambda: iter({1: 2, 3: 4, 5: 6}.values()),
        lambda: iter(np.arange(3.0)),
        lambda: enumerate("abc", 4),
        lambda: zip("abc", itertools.count(), strict=False),
        lambda: map(operator.add, [1, 2, 3], (4, 5, 6)),
        lambda: filter(None, [0, 1, 0, 2, 3]),
        lambda: itertools.count(-1),
        lambda: itertools.count(0.5, 0.1),
        lambda: itertools.count(1, 3),
        lambda: itertools.count(10**30),
        lambda: itertools.cycle(np.arange(3.0)),
        lambda: itertools.repeat(None, 4),
        lambda: itertools.chain("ab", [1], range(2)),
        lambda: itertools.islice(range(20), 1, 9, 2),
        lambda: itertools.accumulate([1, 2, 3], initial=5),
        lambda: itertools.pairwise("abcd"),
        lambda: itertools.compress("abcd", [1, 0, 1, 1]),
        lambda: itertools.starmap(max, [(1, 2), (4, 3), (5, 6)]),
        lambda: itertools.takewhile(bool, [1, 2, 3, 0, 4]),
        lambda: itertools.dropwhile(bool, [1, 0, 2, 3]),
        lambda: itertools.filterfalse(bool, [0, 1, "", None]),
    ],
)
def test_iterators_are_rewound_even_after_running_out(make, taken, replaced, save):
    sim = {"items": make()}
    list(itertools.islice(sim["items"], taken))
    snap = save(sim)
    expected = list(itertools.islice(make(), taken, taken + 7))
    assert list(itertools.islice(sim["items"], 7)) == expected
    if replaced:
        sim["items"] = None
    simsnap.restore(sim, snap)
    assert list(itertools.islice(sim["items"], 7)) == expected


@pytest.mark.parametrize("bits", ["PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"])
def test_every_bit_generator_goes_on_from_half_a_word(bits, save):
    def draw(rng):
        return [*rng.integers(1000, size=3, dtype=np.uint32), scenes.spawned(rng).random()]

    sim = {"rng": np.random.Generator(getattr(np.random, bits)(1))}
    draw(sim["rng"])
    snap = save(sim)
    expected = draw(sim["rng"])
    assert draw(sim["rng"]) != expected
    fresh = {"rng": None}
    for target in (sim, fresh):
        simsnap.restore(target, snap)
        assert draw(target["rng"]) == expected


def test_pygame_s_values_are_state_and_its_clocks_are_not(save):
    import pygame

    sim = Box(rect=pygame.Rect(1, 2, 3, 4), speed=pygame.Vector2(0.1, 2))
    sim.colour, sim.clock = pygame.Color(1, 2, 3), pygame.time.Clock()
    snap = save(sim)
    sim.rect.move_ip(5, 5)
    sim.speed = sim.colour = None
    simsnap.restore(sim, snap)
    assert [*sim.rect, *sim.speed, *sim.colour] == [1, 2, 3, 4, 0.1, 2, 1, 2, 3, 255]
    assert list(snap.left_alone) == ["/.clock"]


def test_views_made_after_the_build_are_views_again(save):
    base, hidden = np.arange(12.0).reshape(3, 4), np.arange(6)
    sim = {"column": base[::-1, 1], "base": base, "left": hidden[:4], "right": hidden[2:]}
    sim |= {"fortran": np.asfortranarray(base), "wide": np.broadcast_to(base[0], (2, 4))}
    snap = save(sim)
    sim.update(dict.fromkeys(sim))
    simsnap.restore(sim, snap)
    sim["base"] += 100
    sim["left"] += 10
    assert sim["column"].tolist() == [109, 105, 101] and sim["wide"][1, 0] == 100
    assert sim["right"].tolist() == [12, 13, 4, 5]
    assert np.isfortran(sim["fortran"]) and not sim["wide"].flags.writeable


def test_array_subclasses_and_arrays_of_objects(save):
    box = Box(size=1)
    sim = {"masked": np.ma.array([1.0, 2.0], mask=[0, 1]), "box": box}
    sim |= {"objects": np.array([[box, None]]), "names": np.array(["a", "bc"], STRINGS)}
    snap = save(sim)
    sim["masked"][1], sim["objects"][0, 0], sim["names"] = 5, 0, None
    simsnap.restore(sim, snap)
    assert sim["masked"].tolist() == [1.0, None] and sim["objects"][0, 0] is box
    assert sim["names"].tolist() == ["a", "bc"]


def test_a_large_array_is_restored_from_each_snapshot_that_shares_its_pages():
    array, snaps = np.zeros(100_000), []
    for index in range(3):
        array[index * 40_000] = index + 1
        snaps.append(simsnap.save(array))
    for index in (0, 2, 1):
        simsnap.restore(array, snaps[index])
        assert array[array != 0].tolist() == [1, 2, 3][: index + 1]


def test_an_array_resized_in_place_gets_its_shape_back():
    sim = {"a": np.arange(6.0).reshape(2, 3).copy()}
    snap = simsnap.save(sim)
    sim["a"].resize((50,), refcheck=False)
    simsnap.restore(sim, snap)
    assert sim["a"].tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("save", ["memory", "file"], indirect=True)
def test_constants_are_pointed_at_and_never_overwritten(save):
    sim = {"goal": scenes.WAYPOINTS[1], "gain": scenes.GAINS[2], "mode": FAST, "mark": UNSET}
    sim["own"] = np.array([5.0, 5.0])
    snap = save(sim)
    sim.update(goal=scenes.WAYPOINTS[0], gain=scenes.GAINS[0], mode=SLOW, mark=None)
    sim["own"] = scenes.WAYPOINTS[2]
    simsnap.restore(sim, snap)
    assert sim["goal"] is scenes.WAYPOINTS[1] and sim["mode"] is FAST and sim["mark"] is UNSET
    assert sim["gain"].tolist() == [0.5, 0.6] and sim["own"].tolist() == [5, 5]
    assert np.array(scenes.WAYPOINTS).tolist() == [[1, 0], [0, 1], [-1, -1]]
    assert scenes.GAINS[0].tolist() == [0.1, 0.2] and SLOW.gain == 1


def test_objects_keep_their_place_in_a_list_when_a_pointer_to_them_moved(save):
    first, second = Box(size=1), Box(size=2)
    sim = Box(current=second, agents=[first, second])
    snap = save(sim)
    sim.current = first
    simsnap.restore(sim, snap)
    assert sim.agents == [first, second] and sim.current is second and first.size == 1


def test_a_state_machine_may_change_class(save):
    sim = Box(state=Box(size=1))
    snap = save(sim)
    sim.state.__class__ = Crate
    simsnap.restore(sim, snap)
    assert type(sim.state) is Box and sim.state.size == 1


def test_a_chain_far_deeper_than_the_recursion_limit(save):
    sim = Box(next=None)
    for size in range(3000):
        sim.next = Box(size=size, next=sim.next)
    snap = save(sim)
    sim.next = None
    simsnap.restore(sim, snap)
    sizes = []
    while sim := sim.next:
        sizes.append(sim.size)
    assert sizes == list(range(2999, -1, -1))


def test_ids_and_weak_references_follow_their_objects(save):
    box = Box(size=1)
    sim = {"box": box, "by_id": {id(box): "x"}, "set": weakref.WeakSet([box])}
    sim |= {"proxy": weakref.proxy(box), "values": weakref.WeakValueDictionary(a=box)}
    snap = save(sim)
    sim.update(dict.fromkeys(sim))
    simsnap.restore(sim, snap)
    sim["box"].size = 2
    assert sim["by_id"] == {id(sim["box"]): "x"} and sim["proxy"].size == 2
    assert list(sim["set"]) == [sim["box"]] and sim["values"]["a"] is sim["box"]


def test_ctypes_objects_and_pointers_into_them(save):
    values = (ctypes.c_double * 3)(1, 2, 3)
    second = ctypes.cast(ctypes.addressof(values) + 8, ctypes.POINTER(ctypes.c_double))
    sim = {"values": values, "second": second, "text": io.StringIO("abc")}
    snap = save(sim)
    values[1], _ = 0, sim["text"].read()
    sim.update(values=None, second=None)
    simsnap.restore(sim, snap)
    assert list(sim["values"]) == [1, 2, 3] and sim["text"].read() == "abc"
    sim["values"][1] = 7
    assert sim["second"][0] == 7


def test_a_simulation_that_holds_its_own_snapshot_is_collected():
    sim = Box()
    sim.snap = simsnap.save(sim)
    alive = weakref.ref(sim)
    del sim
    gc.collect()
    assert alive() is None


def test_the_tree_reads_as_it_was_at_the_save():
    sim = {"agent": Box(w=np.ones(2), steps=[1, 2]), "t": 3, "a.b": 4}
    sim["same"] = sim["agent"]
    snap = simsnap.save(sim)
    sim["agent"].w += 1
    assert snap["/agent.w"].tolist() == [1, 1] and not snap["/agent.w"].flags.writeable
    assert (snap["/.t"], snap["/t"], snap["/a.b"], snap["/agent.steps"]) == (3, 3, 4, (1, 2))
    assert [(link.name, link.value) for link in snap.root.links] == [("same", "/agent")]
    with pytest.raises(simsnap.SnapshotError, match="it has w, steps"):
        snap["/agent.x"]


SCRIPT = """
import multiprocessing, sys, numpy as np, simsnap
stops, lanes, weights = [np.zeros(2), np.ones(2)], np.eye(2), np.zeros(2)
sim = {"stop": stops[0], "lane": lanes[0], "weights": weights}
if sys.argv[1] == "save":
    sim.update(stop=stops[1], lane=lanes[1])
    weights += 3
    simsnap.save(sim).write("run.simsnap")
else:
    simsnap.restore(sim, simsnap.read("run.simsnap"))
    print(*np.concatenate([sim["stop"], sim["lane"], stops[0], lanes[0], weights]).astype(int))
"""


def test_a_script_s_tables_are_spared_and_its_own_arrays_restored_in_place(tmp_path):
    for mode in ("save", "restore"):
        output = subprocess.check_output([sys.executable, "-c", SCRIPT, mode], cwd=tmp_path)
    assert output.split() == b"1 1  0 1  0 0  1 0  3 3".split()
