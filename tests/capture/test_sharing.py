"""What is shared in memory is shared after a file, and what is not the simulation's is spared."""

import array
import collections
import ctypes
import dataclasses
import functools
import random

import simsnap
from simsnap.formats import dumps, loads

import numpy as np
import pytest

from tests.capture.test_in_place import Box

pytestmark = pytest.mark.filterwarnings("error::simsnap.InexactWarning")
REPLACED = pytest.mark.parametrize("replaced", [False, True])


def filed(sim):
    return loads(dumps(simsnap.save(sim)))


class AttrDict(dict):
    def __init__(self, **items):
        super().__init__(**items)
        self.__dict__ = self


@REPLACED
def test_a_shared_dict_of_attributes(replaced, save):
    sim = {"own": AttrDict(a=1), "box": Box(a=1), "first": Box(a=1), "second": Box()}
    sim["vars"], sim["second"].__dict__ = vars(sim["box"]), vars(sim["first"])
    snap = save(sim)
    sim["box"].__dict__, sim["first"].__dict__ = {"a": 7}, vars(sim["own"])
    if replaced:
        sim.update(dict.fromkeys(sim))
    simsnap.restore(sim, snap)
    sim["own"].a, sim["box"].a, sim["first"].a = 2, 3, 4
    assert (sim["own"]["a"], sim["vars"]["a"], sim["second"].a) == (2, 3, 4)


@REPLACED
@pytest.mark.parametrize(
    "make", [lambda: bytearray(8), lambda: array.array("B", bytes(8)), ctypes.c_uint8 * 8]
)
def test_views_of_buffers(make, replaced, save):
    buffer = make()
    sim = {"view": np.frombuffer(buffer, "u1")[2:], "buffer": buffer, "memory": memoryview(buffer)}
    buffer[2] = 1
    snap = save(sim)
    buffer[2] = 2
    if replaced:
        sim.update(dict.fromkeys(sim))
    simsnap.restore(sim, snap)
    sim["view"][1] = 5
    assert list(sim["buffer"])[2:4] == list(sim["memory"].tobytes()[2:4]) == [1, 5]


@REPLACED
def test_views_of_an_array_of_objects(replaced, save):
    grid = np.full((2, 3), None)
    sim = {"column": grid[::-1, 1], "grid": grid}
    snap = save(sim)
    grid[:] = 1
    if replaced:
        sim.update(dict.fromkeys(sim))
    simsnap.restore(sim, snap)
    sim["column"][0] = "x"
    assert sim["grid"].tolist() == [[None] * 3, [None, "x", None]]


def test_arrays_over_memory_that_cannot_be_written():
    snap = filed(Box(frame=np.frombuffer(b"abcd", "u1")[1:]))
    sim = Box(frame=np.frombuffer(bytes(4), "u1")[1:])
    simsnap.restore(sim, snap)
    assert sim.frame.tobytes() == b"bcd" and not sim.frame.flags.writeable


class Trace:
    def __init__(self):
        self.samples, self.frame = array.array("d", [1]), b"ab"

    def save_internal_state(self):
        return {"samples": np.asarray(self.samples), "frame": np.asarray(memoryview(self.frame))}

    def load_internal_state(self, state):
        self.samples[:] = array.array("d", state["samples"])
        self.frame = state["frame"].tobytes()


def test_hooks_may_return_arrays_over_live_memory(save):
    sim = Trace()
    snap = save(sim)
    sim.samples.append(2)
    sim.frame = b"cd"
    simsnap.restore(sim, snap)
    assert (list(sim.samples), sim.frame) == ([1], b"ab")


def test_the_global_generators_stay_the_global_ones():
    snap = filed({"draw": np.random.rand, "dice": random.random.__self__, "own": random.Random(1)})
    expected = np.random.rand(), random.random()
    sim = {"draw": np.random.RandomState(0).rand, "dice": None, "own": random.random.__self__}
    simsnap.restore(sim, snap)
    assert (np.random.rand(), random.random()) == expected
    assert sim["own"].random() == random.Random(1).random()


@dataclasses.dataclass
class Pose:
    position: np.ndarray


@functools.cache
def cached_goal(level):
    return np.full(2, float(level))


class Env:
    """It hands out all kinds of things that it goes on holding."""

    def __init__(self):
        self.t, self.weights = 0, np.ones(2)
        self.state, self.frames = np.zeros(2), collections.deque(maxlen=2)
        self.step()

    def step(self):
        self.t += 1
        self.weights[0] += 1
        self.state = self.state + 1
        self.head = self.state[:1]
        self.info = {"t": self.t, "speed": np.full(1, self.t)}
        self.pose = Pose(self.state * 2)
        self.goal = cached_goal(self.t)
        self.frames.append(self.state * 3)
        return self.head, self.info, self.pose, self.frames[-1]


def test_what_a_step_handed_out_is_never_written_to():
    env = Env()
    env.step()
    snap, expected = filed(env), repr(vars(env))
    log = [env.step() for _ in range(3)]
    last, optimizer, before = env.state, [env.weights], repr(log)
    simsnap.restore(env, snap)
    assert repr(vars(env)) == expected
    assert repr(log) == before and last[0] == cached_goal(5)[0] == 5
    assert optimizer[0] is env.weights and np.shares_memory(env.head, env.state)


class Recorder:
    def point_at(self, replay, t):
        self.row = replay[t]


def test_a_row_of_a_buffer_outside_is_never_written_to():
    replay, sim = np.arange(6.0).reshape(3, 2), Recorder()
    sim.point_at(replay, 0)
    snap = filed(sim)
    sim.point_at(replay, 2)
    simsnap.restore(sim, snap)
    assert sim.row.tolist() == [0, 1] and replay[2].tolist() == [4, 5]


def test_what_the_user_passes_in_is_filled():
    agent, table = Box(weights=np.ones(2), history=[1]), [np.ones(2)]
    sim = Box(own=np.ones(2))
    snap = filed({"w": agent.weights, "h": agent.history, "first": table[0], "sim": sim})
    own = sim.own
    agent.weights[0] = agent.history[0] = table[0][0] = own[0] = 5
    simsnap.restore({"w": agent.weights, "h": agent.history, "first": table[0], "sim": sim}, snap)
    assert agent.weights[0] == agent.history[0] == table[0][0] == own[0] == 1


@pytest.mark.slow
@pytest.mark.parametrize("make", [np.array, list])
def test_where_a_log_cannot_be_told_from_a_live_part_a_warning_names_the_path(make):
    sim = {"state": make([0.0])}
    snap = filed(sim)
    sim["state"] = make([1.0])
    log = [sim["state"]]
    with pytest.warns(simsnap.InexactWarning, match=r"^/\.state: the program also holds this"):
        simsnap.restore(sim, snap)
    assert (sim["state"][0], log[0][0]) == (0, 1)


class Controller:
    def act(self, action):
        self.last = action


def test_an_input_that_a_variable_still_holds_is_named():
    sim = Controller()
    sim.act(np.zeros(1))
    snap, action = filed(sim), np.ones(1)
    sim.act(action)
    with pytest.warns(simsnap.InexactWarning, match=r"^/\.last: .* restored in place"):
        simsnap.restore(sim, snap)
    assert sim.last.tolist() == [0]


class Destroyed:
    def __repr__(self):
        raise AssertionError("an engine's handle would read freed memory here")


def test_looking_for_changes_runs_no_method_of_a_live_object():
    sim = Box(bodies=[1])
    snap, bodies = filed(sim), sim.bodies
    bodies[0] = Destroyed()
    simsnap.restore(sim, snap)
    assert bodies == [1]


def test_snapshots_and_garbage_do_not_count_as_holders():
    sim = Box(parts={"a": np.zeros(2)})
    snap, array_id = filed(sim), id(sim.parts["a"])
    kept = [simsnap.save(sim) for _ in range(3)]
    for _ in kept:
        sim.parts["a"] += 1
        cycle = [sim.parts["a"]]
        cycle.append(cycle)
        del cycle
        simsnap.restore(sim, snap)
        assert id(sim.parts["a"]) == array_id
        assert sim.parts["a"].tolist() == [0, 0]


LEVELS = [Box(size=1, walls=np.zeros(2)), Box(size=2, walls=np.ones(2))]


def test_the_parts_of_a_constant_are_constants_too():
    snap, walls = filed(Box(level=LEVELS[1])), LEVELS[1].walls
    sim = Box(level=LEVELS[0])
    simsnap.restore(sim, snap)
    assert sim.level is LEVELS[1] and sim.level.walls is walls and not LEVELS[0].walls.any()


HISTORY, ROWS = [], np.zeros((3, 2))


def test_a_log_at_the_top_of_a_module_is_never_written_to():
    env = Env()
    HISTORY[:] = [env.step()[1], env.state]
    sim = Box(env=env, recorder=Recorder())
    sim.recorder.point_at(ROWS, 0)
    snap = filed(sim)
    env.step(), env.step()
    HISTORY[:], ROWS[:] = [env.step()[1], env.state], 9
    env.step()
    sim.recorder.point_at(ROWS, 1)
    simsnap.restore(sim, snap)
    assert (env.info["t"], env.state[0], sim.recorder.row[0]) == (2, 2, 0)
    assert (HISTORY[0]["t"], HISTORY[1][0], ROWS.min()) == (5, 5, 9)
