"""Random interleavings of step, create, destroy, save, restore, copy, drop and collect.

Run as a module for a long soak: `python -m tests.engines.box2d.interleaving SEEDS OPERATIONS`.
"""

import gc
import random
import sys
from collections import Counter

import simsnap

from tests.conformance import as_bytes
from tests.engines.box2d.scenes import Game


def apply(game, action):
    kind, seed = action
    rng = random.Random(seed)
    if kind == "create":
        game.spawn(rng)
    elif kind == "destroy" and len(game.crates) > 2:
        game.wreck(rng.choice(game.crates[:-1]))
    return as_bytes(game.step(seed))


def list_members(proxy):
    return [getattr(proxy, name) for name in dir(proxy)]


class Timeline:
    """A game, with what was done to it since it was built and what each action returned."""

    def __init__(self):
        self.game, self.history = Game(), ()

    def act(self, kind, seed):
        action = (kind, seed)
        self.history += ((action, apply(self.game, action)),)

    def matches_replay(self):
        fresh = Game()
        return all(apply(fresh, action) == result for action, result in self.history)


class Interleaving:
    def __init__(self, seed, restore=simsnap.restore):
        self.rng, self._restore = random.Random(seed), restore
        self.timelines = [Timeline(), Timeline()]
        self.snapshots, self.keepsakes = [], []
        self.done = Counter()

    def run(self, count):
        """Whether every timeline equalled a run that was never saved."""
        weights = {
            self.step: 6,
            self.create: 3,
            self.destroy: 3,
            self.save: 4,
            self.restore: 4,
            self.copy: 1,
            self.keep_proxies: 2,
            self.use_keepsakes: 2,
            self.drop: 2,
            self.collect: 1,
        }
        for operation in self.rng.choices(list(weights), list(weights.values()), k=count):
            operation(self.rng.choice(self.timelines))
            if self.rng.random() < 0.02 and not self.replace(self.rng.randrange(2)):
                return False
        return self.replace(0) and self.replace(1)

    def replace(self, index):
        """Checks a game and lets go of it; its snapshots live on."""
        timeline, self.timelines[index] = self.timelines[index], Timeline()
        self.step(timeline)
        return timeline.matches_replay()

    def step(self, timeline):
        for _ in range(self.rng.randint(1, 8)):
            timeline.act("step", self.rng.getrandbits(32))

    def create(self, timeline):
        timeline.act("create", self.rng.getrandbits(32))

    def destroy(self, timeline):
        timeline.act("destroy", self.rng.getrandbits(32))

    def save(self, timeline):
        self.snapshots.append((simsnap.save(timeline.game), timeline.history, id(timeline.game)))

    def restore(self, timeline):
        own = [each for each in self.snapshots if each[2] == id(timeline.game)]
        choices = own if own and self.rng.random() < 0.8 else self.snapshots
        if choices:
            snap, timeline.history, source = self.rng.choice(choices)
            if self.rng.random() < 0.1:
                snap = simsnap.Snapshot(snap.root, snap.origin)  # As from a file.
            self._restore(timeline.game, snap)
            self.done["in place" if source == id(timeline.game) else "into another"] += 1

    def copy(self, timeline):
        timeline.game = simsnap.copy(timeline.game)
        self.done["copies"] += 1

    def keep_proxies(self, timeline):
        world = timeline.game.world
        body = world.bodies[-1]
        fixture = body.fixtures[0]
        parts = [body, fixture, fixture.shape, *world.joints[-1:], *world.contacts[-1:]]
        self.keepsakes += parts

    def use_keepsakes(self, timeline):
        """Those that no longer exist must raise, and leave every world as it is."""
        for proxy in self.keepsakes:
            if type(proxy).__base__.__name__ != type(proxy).__name__:
                continue
            for misuse in (list_members, timeline.game.world.DestroyBody):
                try:
                    misuse(proxy)
                except (simsnap.SnapshotError, TypeError):
                    self.done["refused uses"] += 1
                else:
                    raise AssertionError(f"{proxy!r} could be used")

    def drop(self, timeline):
        for kept in (self.snapshots, self.keepsakes):
            del kept[self.rng.randint(0, len(kept)) :: 3]

    def collect(self, timeline):
        gc.collect(self.rng.choice([0, 1, 1, 1, 2]))


if __name__ == "__main__":
    seeds, count = map(int, sys.argv[1:])
    totals = Counter()
    for seed in range(seeds):
        interleaving = Interleaving(seed)
        if not interleaving.run(count):
            sys.exit(f"seed {seed} differs from its replay")
        totals += interleaving.done
        print(f"{seed + 1} of {seeds} seeds equal their replays: {dict(totals)}", flush=True)
