"""Copies of Numba's jitclass instances."""

import simsnap

import numba
import numpy as np
from numba.experimental import jitclass


@jitclass([("total", numba.float64[:]), ("gain", numba.float64)])
class Integrator:
    def __init__(self, gain):
        self.total, self.gain = np.zeros(2), gain

    def step(self, error):
        self.total += error
        self.gain *= 1.01
        return self.gain * self.total.sum()


@jitclass([("inner", Integrator.class_type.instance_type)])
class Controller:
    def __init__(self, inner):
        self.inner = inner

    def step(self, error):
        return self.inner.step(error)


def future_of(sim):
    sim["total"][0] += 1
    return [sim["outer"].step(0.1 * t) + sim["inner"].step(0.3) for t in range(5)]


def test_a_copy_is_independent_and_shares_within_itself_what_the_original_does():
    inner = Integrator(0.5)
    sim = {"outer": Controller(inner), "inner": inner, "total": inner.total}
    future_of(sim)
    twin = simsnap.copy(sim)
    expected = future_of(sim)
    assert future_of(sim) != expected
    del sim, inner
    assert future_of(twin) == expected
