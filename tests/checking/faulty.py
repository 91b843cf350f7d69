"""Simulations that each hide state in one way."""

import ctypes
import ctypes.util
import random
import time

import numpy as np

ticks = 0
calls = []  # Changes too, but nothing reads it.
libm = ctypes.CDLL(ctypes.util.find_library("m"))
TO_NEAREST, DOWNWARD = 0, 0x400


def build():
    return {"x": np.ones(3), "history": []}


def step(sim, t):
    sim["x"] = np.sin(sim["x"] * 3.7 + t) / 3
    return sim["x"]


def build_resetting_global():
    global ticks
    ticks = 0
    return build()


def step_with_global(sim, t):
    global ticks
    ticks += 1
    calls.append(t)
    return step(sim, ticks)


class Engine:
    cycles = 0

    def __init__(self):
        Engine.cycles = 0
        self.sim = build()

    def step(self, t):
        Engine.cycles += 1
        return step(self.sim, Engine.cycles)


def build_seeding_globals():
    random.seed(1)
    np.random.seed(1)
    return build()


def step_with_random(sim, t):
    return step(sim, random.random())


def step_with_numpy_random(sim, t):
    return step(sim, np.random.rand())


def build_unseeded():
    return build() | {"rng": np.random.default_rng()}


def build_unseeded_twister():
    return build() | {"rng": random.Random()}


def step_with_own_generator(sim, t):
    return step(sim, sim["rng"].random())


def step_with_clock(sim, t):
    return step(sim, time.perf_counter())


def step_over_set(sim, t):
    return [step(sim, len(name)) for name in {"a" * length for length in range(1, 12)}]


def step_reading_history(sim, t):
    sim["history"].append(t)
    return step(sim, len(sim["history"]))


def step_changing_rounding(sim, t):
    if t == 30:
        libm.fesetround(DOWNWARD)
    return step(sim, t)


def step_one_ulp_off_after_restore(sim, t):
    calls.append(t)
    sim["x"] = np.array([1.0, np.nextafter(2.0, 3.0) if calls.count(t) > 1 else 2.0, t])
    return sim["x"]


def build_clearing_calls():
    calls.clear()
    return build()


class Touchy:
    """Its hook draws from its own generator."""

    def __init__(self):
        self.rng = random.Random(1)

    def save_internal_state(self):
        return self.rng.random()

    def load_internal_state(self, state):
        pass

    def step(self, t):
        return self.rng.random()
