"""A model that never changes, a buffer that fills row by row, and a little state that moves."""

import numpy as np
import xxhash


def build():
    random = np.random.default_rng(2)
    return {
        "mesh": random.random(100_000),
        "table": random.random(5000),
        "buffer": np.zeros((32, 8192)),
        "random": random,
        "steps": 0,
    }


def step(sim, t):
    sim["buffer"][t % 32] = sim["random"].random(8192)
    sim["steps"] += 1


def state(sim):
    arrays = [xxhash.xxh3_64_digest(sim[name]) for name in ("mesh", "table", "buffer")]
    return arrays, sim["steps"], sim["random"].bit_generator.state


def state_after(steps):
    sim = build()
    for t in range(steps):
        step(sim, t)
    return state(sim)


def run(manager, sim, start, end):
    for t in range(start, end):
        step(sim, t)
        manager.save(t + 1)
