"""Random steps, edits, saves, restores, drops and collections, against a plain replay."""

import gc
import random
import sys

import simsnap
from simsnap.formats import dumps, loads

import pybullet as p

from tests.conformance import as_bytes
from tests.engines.pybullet import scenes


def advance(sim, n):
    for t in range(n, n + 1 + n % 5):
        scenes.step(sim, t)


def create(sim, n):
    client = sim["client"]
    if n % 3 == 0:
        shape = client.createCollisionShape(p.GEOM_SPHERE, radius=0.02 + n % 4 / 100)
        body = client.createMultiBody(0.1, shape, basePosition=(0.5, 0, 0.4))
    elif n % 7 == 0:
        body = client.loadURDF("duck_vhacd.urdf", (0.5, 0, 0.3))
    else:
        body = scenes.add_cube(client, n)
    sim["bodies"].append(body)
    client.addUserData(body, "made by", str(n))


def destroy(sim, n):
    if len(sim["bodies"]) > 1:
        sim["client"].removeBody(sim["bodies"].pop(n % len(sim["bodies"])))


def edit(sim, n):
    client, body = sim["client"], sim["bodies"][n % len(sim["bodies"])]
    client.changeDynamics(body, -1, lateralFriction=n % 9 / 9, mass=0.1 + n % 3)
    if n % 4 == 0:
        scenes.tether(sim)
    if n % 5 == 0:
        state = client.saveState()
        advance(sim, n)
        client.restoreState(state)
        client.removeState(state)


def query(sim, n):
    client = sim["client"]
    client.rayTestBatch([(0.5, 0, 1)] * 40, [(0.5, 0, -1)] * 40, numThreads=n % 3)
    client.getClosestPoints(0, sim["bodies"][0], 1.0)
    client.getOverlappingObjects((0, 0, 0), (1, 1, 1))
    client.getVisualShapeData(sim["bodies"][0])
    client.getCameraImage(4, 4)


def reset(sim, n):
    scenes.reset(sim)


ACTIONS = [advance] * 8 + [create] * 3 + [destroy] * 3 + [edit] * 2 + [query, reset]


def outcome(sim):
    create(sim, 1)
    return as_bytes([sim["bodies"], [scenes.step(sim, t) for t in range(5)]])


def replayed(actions):
    sim = scenes.pile(2)
    for action, n in actions:
        action(sim, n)
    return sim


def interleave(seed, rounds, restore=simsnap.restore):
    """Whether two simulations that share snapshots each end as a plain replay of their past."""
    rng = random.Random(seed)
    sims, pasts = [scenes.pile(2), scenes.pile(2)], [(), ()]
    snapshots = []
    for _ in range(rounds):
        which, roll = rng.randrange(2), rng.random()
        if roll < 0.55:
            action, n = rng.choice(ACTIONS), rng.randrange(1000)
            action(sims[which], n)
            pasts[which] += ((action, n),)
        elif roll < 0.7 or not snapshots:
            snapshots.append((simsnap.save(sims[which]), pasts[which], which))
        elif roll < 0.87:
            snap, past, owner = rng.choice(snapshots)
            which = which if rng.random() < 0.15 else owner
            restore(sims[which], loads(dumps(snap)) if rng.random() < 0.1 else snap)
            pasts[which] = past
        elif roll < 0.94:
            snapshots.pop(rng.randrange(len(snapshots)))
        elif roll < 0.96:
            assert "/client/world/body0" in rng.choice(snapshots)[0]
        elif roll < 0.97:
            sims[which], pasts[which] = scenes.pile(2), ()
        else:
            gc.collect()
    return all(
        outcome(sim) == outcome(replayed(past)) for sim, past in zip(sims, pasts, strict=True)
    )


if __name__ == "__main__":
    seeds, rounds = map(int, sys.argv[1:])
    for seed in range(seeds):
        assert interleave(seed, rounds), f"seed {seed} diverged"
        print(f"seed {seed}: exact", file=sys.stderr)
