"""Small Pymunk simulations. Each step takes its inputs from `t` alone."""

import math
import random

from simsnap.targets import Recipe

import numpy as np
import pymunk

from tests.engines.pymunk.any_version import (
    HAS_SPRING_FUNCTIONS,
    SOLVER_MODE,
    keep_shapes,
    mix_separation,
    number,
    on_collision,
    process,
    shapes_of,
)

DT = 1 / 60
CRATE, BALL, PICKUP = 1, 2, 3


class Crate(pymunk.Body):
    """A user's subclass, with a constructor and attributes of its own."""

    __slots__ = ("born",)

    def __init__(self, born, position):
        super().__init__()
        self.born = born
        self.hits = []
        self.position = position


def walled_space(width=200, **options):
    space = pymunk.Space(**options)
    space.gravity = 0, -400
    corners = [(-width, 900), (-width, 0), (0, -10), (width, 0), (width, 900)]
    for index in range(4):
        wall = pymunk.Segment(space.static_body, corners[index], corners[index + 1], 4)
        wall.set_neighbors(corners[max(index - 1, 0)], corners[min(index + 2, 4)])
        wall.friction = 0.9
        space.add(wall)
    return space


def shapes_for(body, variant):
    """A box, a circle, a polygon too large for the engine's inline storage, or a compound."""
    octagon = [(11 * math.cos(k * math.pi / 4), 9 * math.sin(k * math.pi / 4)) for k in range(8)]
    makers = [
        lambda: [pymunk.Poly.create_box(body, (22, 16), 0.5)],
        lambda: [pymunk.Circle(body, 10)],
        lambda: [pymunk.Poly(body, octagon)],
        lambda: [pymunk.Circle(body, 7, (5, 0)), pymunk.Segment(body, (-9, 0), (4, 0), 4)],
    ]
    shapes = makers[variant % 4]()
    for shape in shapes:
        shape.density, shape.friction, shape.elasticity = 0.01, 0.7, 0.1
        shape.collision_type = BALL if variant % 4 == 1 else CRATE
    keep_shapes(body, shapes)
    return shapes


def drop(space, position, variant, body=None):
    body = body or pymunk.Body()
    body.position = position
    space.add(body, *shapes_for(body, variant))
    return body


def take_out(space, body):
    joints = [each for each in space.constraints if body in (each.a, each.b)]
    space.remove(*joints, *(shape for shape in shapes_of(body) if shape.space is space), body)


def observe(space):
    """Everything that moves, and each body's contacts in the engine's order."""
    values = []

    def note(arbiter):
        values.extend((*arbiter.total_impulse, number(arbiter.shapes[1])))

    for body in space.bodies:
        values += (*body.position, *body.velocity, body.angle, body.angular_velocity)
        values.append(body.is_sleeping)
        body.each_arbiter(note)
    values += (joint.impulse for joint in space.constraints)
    return np.array(values, float)


def nudge(space, t, every=7):
    if t % every == 0:
        rng = random.Random(t)
        body = rng.choice([each for each in space.bodies if each.body_type == each.DYNAMIC])
        body.apply_impulse_at_local_point((rng.uniform(-200, 200), rng.uniform(0, 300)), (1, 2))


def step_space(space, t):
    nudge(space, t)
    space.step(DT)
    return observe(space)


def pile(count=28, **options):
    space = walled_space(90, **options)
    for index in range(count):
        drop(space, (-70 + 23 * (index % 7) + index / 9, 14 + 23 * (index // 7)), index)
    return space


def hashed_pile():
    space = pile()
    space.use_spatial_hash(25, 200)
    return space


def simd_pile():
    space = pile()
    space.solver_mode = SOLVER_MODE.AUTO
    return space


def threaded_pile():
    return pile(threaded=True)


def rearrange(space):
    """Change all that a restore has to undo."""
    for body in list(space.bodies)[:8:3]:
        take_out(space, body)
    for index in range(4):
        drop(space, (20 * index - 30, 200), index)
    for shape in space.shapes:
        shape.friction = 0.2
        if isinstance(shape, pymunk.Poly):
            corners = 9 if len(shape.get_vertices()) < 7 else 3
            turns = (2 * math.pi * k / corners for k in range(corners))
            shape.unsafe_set_vertices([(9 * math.cos(turn), 9 * math.sin(turn)) for turn in turns])
    space.gravity, space.iterations, space.collision_persistence = (30, -300), 4, 5
    on_collision(space, CRATE, CRATE, pre_solve=pass_through)
    space.use_spatial_hash(40, 50)
    if SOLVER_MODE and not space.threaded:
        is_auto = space.solver_mode is SOLVER_MODE.AUTO
        space.solver_mode = SOLVER_MODE.BASELINE if is_auto else SOLVER_MODE.AUTO


def pass_through(arbiter, space, data):
    return process(arbiter, False)


def sleepers():
    space = walled_space(300)
    space.sleep_time_threshold, space.idle_speed_threshold = 0.2, 8
    for stack in range(5):
        bodies = [drop(space, (110 * stack - 220, 8 + 17 * level), 0) for level in range(3)]
        space.add(pymunk.SlideJoint(bodies[0], bodies[1], (0, 0), (0, 0), 0, 40))
    # A group put to sleep in mid-air, which falls when any one of them is touched.
    group = [drop(space, (60 * index - 90, 160), index) for index in range(4)]
    group[0].sleep()
    for body in group[1:]:
        body.sleep_with_group(group[0])
    return space


def step_sleepers(space, t):
    nudge(space, t + 1, every=45)
    space.step(DT)
    return observe(space)


def stiffening_force(spring, distance):
    return (spring.rest_length - distance) ** 3 * 0.02


def wobbling_torque(spring, angle):
    return 3000 * math.sin(angle - spring.rest_angle)


def record_load(joint, space):
    joint.peak = max(getattr(joint, "peak", 0.0), joint.impulse)


def machine():
    space = walled_space(300)
    # Neither the anchor nor the hand is ever added to the space.
    anchor = pymunk.Body(body_type=pymunk.Body.STATIC)
    hand = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
    anchor.position, hand.position = (-150, 120), (130, 100)
    a = [drop(space, (28 * index - 130, 100), index) for index in range(10)]
    spring = pymunk.DampedSpring(a[3], a[4], (0, 0), (2, 0), 24, 40, 1)
    torsion = pymunk.DampedRotarySpring(a[4], a[5], 0.3, 900, 20)
    if HAS_SPRING_FUNCTIONS:
        spring.force_func, torsion.torque_func = stiffening_force, wobbling_torque
    motor = pymunk.SimpleMotor(a[9], space.static_body, 2)
    motor.max_force = 1e5
    pin = pymunk.PinJoint(a[0], anchor)
    pin.post_solve, pin.collide_bodies = record_load, False
    space.add(
        *(pin, spring, torsion, motor),
        pymunk.SlideJoint(a[0], a[1], (3, 0), (0, 0), 20, 30),
        pymunk.PivotJoint(a[1], a[2], (-88, 100)),
        pymunk.GrooveJoint(a[2], a[3], (20, 0), (40, 0), (0, 0)),
        pymunk.DampedSpring(a[5], a[6], (0, 0), (0, 0), 30, 50, 2),
        pymunk.DampedRotarySpring(a[5], a[6], 0, 500, 10),
        pymunk.RotaryLimitJoint(a[6], a[7], -0.2, 0.2),
        pymunk.RatchetJoint(a[7], a[8], 0, 0.3),
        pymunk.GearJoint(a[8], a[9], 0, 2),
        pymunk.SlideJoint(hand, a[9], (0, 0), (0, 0), 0, 30),
    )
    paddle = drop(space, (0, 30), 3, pymunk.Body(body_type=pymunk.Body.KINEMATIC))
    paddle.angular_velocity = 3
    return {"space": space, "hand": hand, "motor": motor, "pin": pin}


def step_machine(sim, t):
    sim["hand"].position += (math.sin(t / 9), math.cos(t / 13))
    if t % 30 == 0:
        sim["motor"].rate = math.sin(t) * 5
    return step_space(sim["space"], t), sim["pin"].peak


def dismantle(sim):
    space = sim["space"]
    space.remove(*list(space.constraints)[1::3])
    first, *_, last = space.bodies
    space.add(pymunk.PinJoint(first, last))
    for joint in space.constraints:
        joint.max_bias, joint.post_solve = 5, None
        if HAS_SPRING_FUNCTIONS and isinstance(joint, pymunk.DampedSpring):
            joint.force_func = pymunk.DampedSpring.spring_force
    if sim["hand"].space is None:
        space.add(sim["hand"])


def buoyant(body, gravity, damping, dt):
    pymunk.Body.update_velocity(body, gravity * (body.position.y - 40) / 60, 0.99, dt)


def drifting(body, dt):
    pymunk.Body.update_position(body, dt * 0.9)


class Game:
    """Callbacks that keep score, and that add and remove objects in the middle of a step."""

    def __init__(self):
        self.space = walled_space(90)
        self.space.sleep_time_threshold = 0.3
        self.score = {"begin": 0, "separate": 0, "energy": 0.0}
        self.crates = []
        # Outside the space until they are fired, and again once they are spent.
        self.magazine = [pymunk.Body(1, 40) for _ in range(4)]
        for bullet in self.magazine:
            shape = pymunk.Circle(bullet, 5)
            shape.collision_type = BALL
            keep_shapes(bullet, [shape])
        self.fired = []
        for index in range(12):
            self.spawn(index, (26 * (index % 6) - 65, 15 + 25 * (index // 6)))
        on_collision(self.space, BALL, CRATE, begin=self.hit, post_solve=self.tally, data="ball")
        on_collision(self.space, PICKUP, begin=self.collect)
        on_collision(self.space, separate=self.part)

    def spawn(self, t, position):
        crate = drop(self.space, position, t, Crate(t, position))
        if t % 3 == 0:
            crate.velocity_func = buoyant
        if t % 5 == 0:
            crate.position_func = drifting
        self.crates.append(crate)

    def hit(self, arbiter, space, data):
        self.score["begin"] += len(data)
        arbiter.shapes[1].body.hits.append(self.score["begin"])
        return process(arbiter, self.score["begin"] % 5 != 0)

    def tally(self, arbiter, space, data):
        self.score["energy"] += arbiter.total_ke

    def part(self, arbiter, space, data):
        self.score["separate"] = mix_separation(self.score["separate"], arbiter.shapes[0])

    def collect(self, arbiter, space, data):
        space.remove(arbiter.shapes[0])
        space.add_post_step_callback(self.reward, "reward")
        return True

    def reward(self, space, key):
        self.spawn(self.score["separate"], (0, 150))

    def step(self, t):
        rng = random.Random(t)
        if t % 9 == 0:
            self.spawn(t, (rng.uniform(-60, 60), 130))
        if t % 4 == 0 and len(self.crates) > 14:
            take_out(self.space, self.crates.pop(rng.randrange(len(self.crates))))
        if t % 23 == 0:
            pickup = pymunk.Circle(self.space.static_body, 6, (rng.uniform(-60, 60), 90))
            pickup.sensor, pickup.collision_type = True, PICKUP
            self.space.add(pickup)
        if t % 11 == 0:
            self.fire(rng)
        self.space.step(DT)
        crates = [(crate.born, crate.hits) for crate in self.crates]
        return observe(self.space), self.score, crates, [each.velocity for each in self.magazine]

    def fire(self, rng):
        if len(self.fired) == 2:
            self.magazine.append(self.fired.pop(0))
            take_out(self.space, self.magazine[-1])
        bullet = self.magazine.pop(0)
        bullet.position = rng.uniform(-60, 60), 140
        bullet.velocity += (0, -100)
        self.fired.append(bullet)
        self.space.add(bullet, *shapes_of(bullet))


def hashed_game():
    game = Game()
    game.space.use_spatial_hash(30, 100)
    return game


def new_episode(game):
    game.__init__()


def space_of(sim):
    if isinstance(sim, pymunk.Space):
        return sim
    return sim["space"] if isinstance(sim, dict) else sim.space


def _save_poses(sim):
    bodies = space_of(sim).bodies
    return [(b, b.position, b.angle, b.velocity, b.angular_velocity) for b in bodies]


def _restore_poses(sim, poses):
    for body, *pose in poses:
        body.position, body.angle, body.velocity, body.angular_velocity = pose


POSES = Recipe("positions and velocities", _save_poses, _restore_poses)
