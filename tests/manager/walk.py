"""A random walk whose position tells every step and push that led to it. Also a run's target."""

import numpy as np


def build():
    return {"random": np.random.default_rng(1), "position": np.zeros(300), "steps": 0}


def step(sim, t, push=0.0):
    sim["position"] += sim["random"].normal(size=300) + np.sin(t) + push
    sim["steps"] += 1


def state(sim):
    return sim["position"].tobytes(), sim["steps"], sim["random"].bit_generator.state


def state_after(steps):
    sim = build()
    for t in range(steps):
        step(sim, t)
    return state(sim)


def run(manager, sim, start, end, push=0.0):
    for t in range(start, end):
        step(sim, t, push)
        manager.save(t + 1)
