"""Box2D: pyramids, boxes at rest, and Gymnasium's LunarLander."""

from functools import partial

from simsnap.targets import Recipe, Target
from simsnap.targets.box2d.baseline import restore_bodies, save_bodies

import Box2D
import gymnasium

from benchmarks.row import Row


def pyramids(bodies, rows=20):
    """Side by side, as many as `bodies` boxes make."""
    world = Box2D.b2World()
    world.CreateStaticBody(shapes=Box2D.b2EdgeShape(vertices=[(-10, 0), (10 + bodies, 0)]))
    places = [(column + row / 2, row) for row in range(rows) for column in range(rows - row)]
    boxes = []
    for index in range(bodies):
        pyramid, place = divmod(index, len(places))
        x, y = places[place]
        box = world.CreateDynamicBody(
            position=(1.125 * (x + pyramid * (rows + 2)), 0.51 + 1.01 * y), allowSleep=False
        )
        box.CreatePolygonFixture(box=(0.5, 0.5), density=1, friction=0.5)
        boxes.append(box)
    return {"world": world, "bodies": boxes}


def step_pyramids(sim, t):
    box = sim["bodies"][t % len(sim["bodies"])]
    box.ApplyForceToCenter((t % 7 - 3, 0), True)
    sim["world"].Step(1 / 60, 8, 3)
    return tuple(box.position)


_BODIES_RECIPE = Recipe(
    "positions and velocities",
    lambda sim: save_bodies(sim["bodies"]),
    lambda sim, saved: restore_bodies(saved),
)


def pyramid_target(bodies):
    name = f"Box2D, {bodies:,} bodies"
    return Target(name, partial(pyramids, bodies), step_pyramids, _BODIES_RECIPE)


def resting(bodies):
    """Boxes in a row on the ground, all asleep."""
    world = Box2D.b2World()
    world.CreateStaticBody(shapes=Box2D.b2EdgeShape(vertices=[(-10, 0), (4 * bodies, 0)]))
    boxes = [world.CreateDynamicBody(position=(4 * index, 0.51)) for index in range(bodies)]
    for box in boxes:
        box.CreatePolygonFixture(box=(0.5, 0.5), density=1, friction=0.5)
    while any(box.awake for box in boxes):
        world.Step(1 / 60, 8, 3)
    return {"world": world, "bodies": boxes}


def step_resting(moving, sim, t):
    """The boxes that move are spread evenly, so that they share as few pages as can be."""
    boxes = sim["bodies"][:: len(sim["bodies"]) // moving]
    for box in boxes:
        box.linearVelocity = (1 if t % 20 < 10 else -1, 0)
    sim["world"].Step(1 / 60, 8, 3)
    return tuple(boxes[0].position)


def resting_target(bodies, moving):
    name = f"Box2D, {moving} of {bodies} bodies moving"
    return Target(name, partial(resting, bodies), partial(step_resting, moving), _BODIES_RECIPE)


def lander():
    env = gymnasium.make("LunarLander-v3")
    env.reset(seed=0)
    return env


def step_lander(env, t):
    observation, _, terminated, truncated, _ = env.step(t * 7 % 11 % 4)
    return env.reset()[0] if terminated or truncated else observation


def save_lander(env):
    inner = env.unwrapped
    contacts = [leg.ground_contact for leg in inner.legs]
    counters = env._elapsed_steps, inner.game_over, inner.prev_shaping
    random_state = inner.np_random.bit_generator.state
    return save_bodies([inner.lander, *inner.legs]), contacts, counters, random_state


def restore_lander(env, saved):
    inner = env.unwrapped
    bodies, contacts, counters, random_state = saved
    if bodies[0][0] is not inner.lander:
        return  # A reset has destroyed the saved bodies, and the recipe has no answer to that.
    inner.np_random.bit_generator.state = random_state
    env._elapsed_steps, inner.game_over, inner.prev_shaping = counters
    for leg, touching in zip(inner.legs, contacts, strict=True):
        leg.ground_contact = touching
    restore_bodies(bodies)


_LANDER_RECIPE = Recipe("positions and velocities", save_lander, restore_lander)

ROWS = [
    Row(
        Target("LunarLander", lander, step_lander, _LANDER_RECIPE),
        charted=True,
        warm_up=30,
        snapshots_per_gigabyte=10_000,
    ),
    Row(pyramid_target(210), charted=True),
    *(
        Row(resting_target(800, moving), warm_up=20, snapshots_per_gigabyte=2_000)
        for moving in (8, 80)
    ),
    *(Row(pyramid_target(bodies), warm_up=20) for bodies in (100, 1_000, 10_000)),
]
