"""A real engine to branch, and rollouts that misbehave."""

import os
import signal

import simsnap

import gymnasium
import numpy as np


def build():
    env = gymnasium.make("Hopper-v5")
    env.reset(seed=0)
    return env


def rollout(env, seed):
    actions = np.random.default_rng(seed).uniform(-1, 1, (20, 3))
    return b"".join(env.step(action)[0].tobytes() for action in actions)


def midway():
    """A snapshot that a newly built simulation is not at."""
    env = build()
    rollout(env, 999)
    return env, simsnap.save(env)


def one_after_another(env, snap, inputs):
    results = []
    for each in inputs:
        simsnap.restore(env, snap)
        results.append(rollout(env, each))
    return results


def die_once(marker):
    """Kills the first worker to get here."""
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


def meet(folder):
    """Blocks until a second process calls it too."""
    try:
        os.mkfifo(folder / "meeting")
    except FileExistsError:
        (folder / "meeting").write_bytes(b"")
    else:
        (folder / "meeting").read_bytes()


def long_sum(*unused):
    """BLAS splits it among its threads, so the last bits depend on how many there are."""
    a, b = np.random.default_rng(0).normal(size=(2, 200_000))
    return (a @ b).hex()
