"""Simulations made of plain Python, with state in every kind of place."""

import array
import collections
import ctypes
import dataclasses
import enum
import functools
import itertools
import logging
import random
import threading
import weakref

import numpy as np

WAYPOINTS = [np.array([1.0, 0.0]), np.array([0.0, 1.0]), np.array([-1.0, -1.0])]
GAINS = np.array([[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]])


class Phase(enum.Enum):
    SEEK = 1
    REST = 2


Reading = collections.namedtuple("Reading", "time value")


@dataclasses.dataclass(frozen=True)
class Cell:
    row: int
    column: int


class Particle:
    __slots__ = ("__weakref__", "age", "neighbour", "position", "trail")

    def __init__(self, position):
        self.position = position
        self.age = 0


class Sensor(ctypes.Structure):
    _fields_ = (("total", ctypes.c_double), ("count", ctypes.c_int))


def spawned(rng):
    """`rng.spawn(1)[0]`, which NumPy has only from 1.25 on."""
    bits = rng.bit_generator
    return np.random.Generator(type(bits)(bits._seed_seq.spawn(1)[0]))


def low_pass(weight):
    level = 0.0

    def update(value):
        nonlocal level
        level += weight * (value - level)
        return level

    return update


class Swarm:
    def __init__(self):
        self.rng = np.random.default_rng(1)
        self.legacy = np.random.RandomState(2)
        self.dice = random.Random(3)
        self.positions = self.rng.normal(size=(40, 2))
        self.xs = self.positions[:, 0]
        self.mixing = np.asfortranarray(self.rng.normal(size=(2, 2)))
        self.particles = [Particle(row) for row in self.positions[:3]]
        self.leader = self.particles[0]
        self.goal, self.gain = WAYPOINTS[0], GAINS[0]
        self.phase = Phase.SEEK
        self.recent = collections.deque(maxlen=5)
        self.visits = collections.defaultdict(int)
        self.order = collections.OrderedDict((name, 0.0) for name in "abc")
        self.open_rows = set(range(0, 400, 8))
        self.ids = itertools.count()
        self.filter = low_pass(0.3)
        self.draw = functools.partial(self.dice.gauss, 0.0)
        self.sensor = Sensor()
        self.packed = array.array("d")
        self.lock, self.log = threading.Lock(), logging.getLogger(__name__)

    def step(self, t):
        self._move(t)
        self._breed(t)
        self._keep_books(t)
        return self._observe()

    def _move(self, t):
        self.positions += 0.01 * self.rng.normal(size=(40, 2)) @ self.mixing + 1e-6 * t
        self.xs *= 0.99
        self.leader.position += self.gain * (self.goal - self.leader.position)
        if t % 7 == 0:
            self.goal, self.gain = WAYPOINTS[t // 7 % 3], GAINS[t // 7 % 3]
            self.phase = Phase.REST if self.phase is Phase.SEEK else Phase.SEEK
            self.leader = self.dice.choice(self.particles)
        if t % 31 == 30:
            self.filter = low_pass(self.dice.random())
            self.rng = spawned(self.rng)

    def _breed(self, t):
        if t % 5 == 0:
            child = Particle(self.positions[next(self.ids) % 40])
            child.neighbour = weakref.ref(self.leader)
            child.trail = [self, self.leader]
            self.particles.append(child)
        if len(self.particles) > 6:
            del self.particles[0]
        for particle in self.particles:
            particle.age += 1

    def _keep_books(self, t):
        self.recent.append(Reading(t, self.filter(self.draw(1.0) + self.legacy.randn())))
        self.visits[Cell(t % 3, self.dice.randrange(3))] += 1
        self.order.move_to_end(self.dice.choice("abc"))
        self.open_rows.add(self.dice.randrange(1000))
        self.sensor.total += self.open_rows.pop()
        self.packed.append(self.sensor.total)
        if t % 11 < 5:
            self.bonus = t
        elif hasattr(self, "bonus"):
            del self.bonus

    def _observe(self):
        return (
            self.positions.copy(),
            [(particle.age, particle.position.copy()) for particle in self.particles],
            self.phase.name,
            list(self.recent),
            [(cell.row, cell.column, count) for cell, count in self.visits.items()],
            list(self.order),
            self.packed.tobytes(),
            getattr(self, "bonus", None),
        )


def build_on_global_generators():
    random.seed(4)
    np.random.seed(5)
    return {"random": random, "numpy": np.random, "x": 0.0}


def step_on_global_generators(sim, t):
    sim["x"] += random.gauss(0, 1) + np.random.randn()
    return sim["x"]


class Tally:
    """Its state is in a generator object, which only its hooks can rebuild."""

    def __init__(self):
        self.load_internal_state({"start": 0})

    def _count(self, start):
        for self._next in itertools.count(start + 1):
            yield (self._next - 1) ** 2

    def save_internal_state(self):
        return {"start": self._next}

    def load_internal_state(self, state):
        self._next = state["start"]
        self._squares = self._count(state["start"])

    def step(self, t):
        return next(self._squares)
