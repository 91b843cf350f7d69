"""Random edits, steps, saves, restores, copies and collections, against a replay of the edits.

`python -m tests.engines.pymunk.interleaving FIRST_SEED SEEDS ACTIONS` runs it for longer.
"""

import gc
import math
import random
import sys

import simsnap
from simsnap import formats

import pymunk

from tests.engines.pymunk import scenes
from tests.engines.pymunk.any_version import (
    NO_CALLBACK,
    SOLVER_MODES,
    allow_wildcards,
    mix_separation,
    number,
    on_collision,
    shapes_of,
)

Body = pymunk.Body


def new_space():
    return allow_wildcards(scenes.walled_space(60))


class World:
    """Two spaces, between which bodies move, and a shelf of bodies in neither."""

    def __init__(self):
        self.spaces = [new_space() for _ in range(2)]
        self.shelf = []
        self.anchor = Body(body_type=Body.STATIC)
        self.events = 0
        for space in self.spaces:
            space.sleep_time_threshold, space.idle_speed_threshold = 0.1, 25
            for index in range(6):
                scenes.drop(space, (index % 3 * 30 - 30, 12 + index // 3 * 22), index)

    def act(self, seed):
        rng = random.Random(seed)
        space = rng.choice(self.spaces)
        edit = rng.choice(EDITS)
        if edit is World.create or len(space.bodies) < 3:
            self.create(space, None, rng)
        else:
            edit(self, space, rng.choice(list(space.bodies)), rng)

    def observe(self):
        shelf = [(body.position, body.velocity, len(body.shapes)) for body in self.shelf]
        return [scenes.observe(space).tobytes() for space in self.spaces], repr(shelf), self.events

    def step(self, space, body, rng):
        for _ in range(rng.randrange(1, 25)):
            space.step(rng.choice((1 / 60, 1 / 90)))

    def create(self, space, body, rng):
        scenes.drop(space, (rng.uniform(-40, 40), rng.uniform(20, 120)), rng.randrange(4))

    def destroy(self, space, body, rng):
        scenes.take_out(space, body)
        if rng.random() < 0.5:
            self.shelf.append(body)

    def unshelve(self, space, body, rng):
        if self.shelf:
            body = self.shelf.pop(0)
            space.add(body, *shapes_of(body))

    def join(self, space, body, rng):
        others = [each for each in space.bodies if each.body_type == Body.DYNAMIC]
        other = rng.choice([*others, self.anchor])
        if other is not body and body.body_type == Body.DYNAMIC:
            joint = rng.choice(
                [
                    pymunk.SlideJoint(body, other, (0, 0), (0, 0), 0, 90),
                    pymunk.DampedSpring(other, body, (0, 0), (1, 0), 30, 5, 1),
                ]
            )
            joint.collide_bodies = rng.random() < 0.5
            space.add(joint)

    def unjoin(self, space, body, rng):
        space.remove(*list(space.constraints)[:1])

    def push(self, space, body, rng):
        body.apply_impulse_at_local_point((rng.uniform(-200, 200), 100))
        body.force = 0, 500

    def freeze(self, space, body, rng):
        # The engine mishandles a change of type on a body that sleeps or is slept on.
        for each in space.bodies:
            each.activate()
        if not any(body in (joint.a, joint.b) for joint in space.constraints):
            frozen = rng.choice((Body.STATIC, Body.STATIC, Body.KINEMATIC))
            body.body_type = frozen if body.body_type == Body.DYNAMIC else Body.DYNAMIC

    def lull(self, space, body, rng):
        # Nor does the engine survive a sleeping body that touches one that moves.
        if any(each.body_type == Body.KINEMATIC for each in space.bodies):
            return
        awake = [b for b in space.bodies if b.body_type == Body.DYNAMIC and not b.is_sleeping]
        if awake and space.sleep_time_threshold < math.inf:
            awake[0].sleep()
            for each in awake[1:]:
                each.sleep_with_group(awake[0])

    def query(self, space, body, rng):
        box = pymunk.BB.newForCircle(body.position, rng.choice((5, 50)))
        for shape in space.bb_query(box, pymunk.ShapeFilter()):
            self.events = (31 * self.events + number(shape) + 1) % 10**9

    def listen(self, space, body, rng):
        types = rng.choice([(), (scenes.BALL,), (scenes.BALL, scenes.CRATE), (0, scenes.CRATE)])
        callback = rng.choice([self.count, NO_CALLBACK])
        on_collision(space, *types, **{rng.choice(["begin", "post_solve", "separate"]): callback})

    def count(self, arbiter, space, data):
        # A space that is being collected reports its last separations, at no fixed time.
        if any(space is each for each in self.spaces):
            self.events = mix_separation(self.events, arbiter.shapes[0])
        return True

    def tune(self, space, body, rng):
        choice = rng.randrange(12)
        if choice == 0:
            space.use_spatial_hash(rng.choice((15, 40)), rng.choice((20, 300)))
        elif choice == 1:
            self.spaces[self.spaces.index(space)] = new_space()
            space.remove(*space.constraints)
        elif choice < 5 and SOLVER_MODES:
            space.solver_mode = rng.choice(SOLVER_MODES)
        elif choice < 8:
            space.collision_persistence = rng.randrange(1, 6)
        elif choice == 8:
            space.reindex_static()
        else:
            space.reindex_shapes_for_body(body)


EDITS = [
    *[World.step] * 6,
    *[World.create] * 2,
    *(World.destroy, World.unshelve, World.join, World.unjoin, World.push),
    *(World.freeze, World.lull, World.query, World.listen, World.tune),
]


def replay(history):
    world = World()
    for seed in history:
        world.act(seed)
    return world


def has_no_space(part):
    try:
        return part.space is None
    except ReferenceError:  # Pymunk 6, once the space is gone.
        return True


def use(part):
    """What a user may do with an object that a restore undid."""
    if isinstance(part, pymunk.Shape):
        part.cache_bb()
        part.point_query((0, 0))
    else:
        part.activate()
        part.each_arbiter(print)


def interleave(seed, actions, restore=simsnap.restore):
    """Whether the world agreed with a replay of its surviving edits at every comparison."""
    rng = random.Random(seed)
    world, history, snapshots, kept = World(), (), [], []
    for _ in range(actions):
        choice = rng.random()
        if choice < 0.66:
            history += (rng.getrandbits(32),)
            world.act(history[-1])
        elif choice < 0.78:
            snapshots.append((simsnap.save(world), history))
            simsnap.save(world)  # Later saves make a kept snapshot share its memory.
        elif choice < 0.9 and snapshots:
            space = rng.choice(world.spaces)
            kept = [*list(space.shapes)[-2:], *list(space.bodies)[-1:]]
            snapshot, history = rng.choice(snapshots)
            if rng.random() < 0.3:
                snapshot = formats.loads(formats.dumps(snapshot))
            restore(world, snapshot)
            gc.collect(0)
            for part in kept:
                if has_no_space(part):
                    use(part)
        elif choice < 0.94 and snapshots:
            snapshots.pop(rng.randrange(len(snapshots)))
        elif choice < 0.955:
            world = simsnap.copy(world)  # The snapshots so far are now of another instance.
        elif choice < 0.97:
            gc.collect()
        elif world.observe() != replay(history).observe():
            return False
    twin = replay(history)
    return world.observe() == twin.observe() and not simsnap.diff(
        simsnap.save(world), simsnap.save(twin)
    )


if __name__ == "__main__":
    first, seeds, actions = map(int, sys.argv[1:])
    failed = [seed for seed in range(first, first + seeds) if not interleave(seed, actions)]
    print(f"{seeds} runs of {actions} actions; diverged: {failed or 'none'}")
    sys.exit(bool(failed))
